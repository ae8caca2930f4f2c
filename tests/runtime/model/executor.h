/* Runs a program on OpenCL and on a sequential model of its memory, and compares the two.
 *
 * A command waits only for the earlier commands that it conflicts with, so any order that the runtime forgets
 * shows in the bytes. The model takes a command's effect once it is known how the command ended. */
#pragma once
#include "../extensions.h"
#include "../intel.h"
#include "rules.h"
#include "supervise.h"
#include <semaphore.h>

/* session.c: what all programs of a process share, so that each kernel is compiled once. */

typedef struct {
    cl_context context;
    cl_device_id devices[2];
    cl_uint device_count;
    /* After a program's queues come one for each device that only signals semaphores. */
    cl_command_queue queues[QUEUES + 2];
    cl_kernel kernels[MAX_THREADS][KERNELS];
    /* PLAIN, with the addresses of shared memory as numbers. */
    cl_kernel secretive_kernels[MAX_THREADS];
    cl_kernel clock_kernels[MAX_THREADS];
    Extensions khr;
    Intel intel;
    bool has_images, has_svm, has_fine_grained_svm, has_host_usm, has_clock;
    /* The most texels along a side of a 2D image, and of a 3D one. */
    size_t plane_side, volume_side;
    /* What VULCL_FAULT allows: that calls and commands fail, that some are left half done, and that it
     * recurs. */
    bool has_faults, has_failing_batches, has_recurring_faults;
} Session;

extern Session session;

void open_session(void);
/* Whether an injected fault may give this error. */
bool is_injected(cl_int error);
/* The lines that kernels have printed since the last call. */
long take_printed_lines(void);

/* expected.c: the model's memory. */

/* Each byte has a value, and a mask of the bits in it that are known. A byte that a command may or may not
 * have written keeps the bits that its old and new values share. */
typedef struct {
    uint8_t *values, *known;
} Bytes;

typedef enum { UNDECIDED, SUCCEEDED, FAILED, EITHER } Outcome;

/* What a kernel read from the device's clock. */
typedef struct {
    bool is_taken;
    cl_uint ticks;
    /* Two times of the host's, in seconds, between which the kernel ran. */
    double enqueued, settled;
    /* The step of the reading whose event it waited for, or NONE. */
    int awaited;
} Reading;

typedef struct {
    cl_mem memory;
    cl_event gate;
    CommandBuffer command_buffer;
    /* That of a command-buffer's last command, or zero. */
    cl_uint sync_point;
    /* A host array, shared memory or a mapping. A mapped image has pitches of the runtime's choice. */
    uint8_t *pointer;
    size_t row_pitch, slice_pitch;
    /* An object that lies in no other has its contents here, and a write mapping those that it began with. */
    Bytes bytes;
    /* How a mapping's command ended. */
    Outcome mapped;
    /* Of shared memory: whether it is unified shared memory, and whether the host needs no map. */
    bool is_unified, is_fine_grained;
    atomic_bool is_freed;
    Reading reading;
} Object;

/* One run of a program. */
typedef struct {
    const Program *program;
    Object objects[MAX_STEPS + 1];
    atomic_long awaited_callbacks, fewest_lines, most_lines;
} Run;

/* A command whose effect the model has not taken yet. */
typedef struct {
    const Step *step;
    Accesses accesses;
    int queue;
    cl_event event;
    /* For a command with no event, that of a later marker which stands in for it. */
    cl_event marker;
    bool marker_may_fail;
    /* The newest command's event in its wait list, until that command is settled. */
    cl_event awaited;
    /* It waits for an event that fails, or it may be dragged down by a command that does. */
    bool must_fail, may_fail;
    Outcome outcome;
    bool is_settled;
} Command;

enum { MAX_PENDING = 1024 };

typedef struct {
    Run *run;
    int index;
    State state;
    const Step *step;
    Command pending[MAX_PENDING];
    int pending_count;
    /* Something has failed since all queues were last finished, and may have taken commands with no event
     * along. */
    bool has_seen_failure;
    /* The device memory of live objects, and of released ones that commands may still hold. */
    size_t held_bytes;
    sem_t callbacks_done;
} Thread;

void random_bytes(uint8_t *bytes, size_t size, unsigned seed);
void fill_pattern(uint8_t pattern[128], const Step *step);
void new_bytes(Bytes *bytes, size_t size, const uint8_t *contents);
void free_bytes(Bytes *bytes);
void apply(Thread *thread, const Step *step, Outcome outcome);
/* Where the host has a box of a host array, shared memory or a mapping. The result's origin is not used. */
uint8_t *host_address(const Run *run, const Box *box, Box *layout);
void write_on_host(Thread *thread, const Step *step);
/* `found` is the box's first byte, and has the pitches of `layout`. */
void compare(Thread *thread, const Box *box, const size_t region[3], const uint8_t *found, const Box *layout);

/* objects.c */

bool device_supports(const Step *step);
cl_int create_object(Thread *thread, const Step *step);
void release_object(Thread *thread, int object);
void release_leftovers(Thread *thread);

/* calls.c: the OpenCL call for each command. */

typedef struct {
    cl_command_queue queue;
    cl_uint wait_count;
    cl_event waits[MAX_PENDING + 1];
    cl_event *event;
} Call;

bool blocks_in_call(const Program *program, const Step *step);
/* `call` is null for a step that is recorded in a command-buffer. */
cl_int issue(Thread *thread, const Step *step, const Call *call);

/* clocks.c */

cl_int enqueue_clock(Thread *thread, const Step *step, const Call *call);
void apply_clock(Reading *reading, Outcome outcome);
/* Compares the thread's readings, once all its commands have ended. */
void check_clocks(Thread *thread);

/* order.c: enqueues a command after those that it conflicts with. */

cl_int enqueue(Thread *thread, const Step *step);

/* settle.c: finds how commands ended, and gives the model their effects. */

void open_gate(Thread *thread, int gate);
void open_all_gates(Thread *thread);
cl_int observed_status(Thread *thread, cl_event event);
/* Fails the test unless a fault, or a failed user event if `may_fail`, explains the error. */
void excuse(Thread *thread, cl_int error, bool may_fail);
bool queue_may_fail(const Thread *thread, int queue);
bool uses_mapping_of(const Program *program, const Accesses *accesses, const Command *command);
void settle(Thread *thread, Command *command);
void settle_before_host_access(Thread *thread, const Step *step);
void settle_queue(Thread *thread, int queue);
void settle_all(Thread *thread);
void forget_settled(Thread *thread);
Command *newest_with_event(Thread *thread);

/* execute.c */

/* Whether to print each step as it begins, and how each command ended. */
extern bool is_tracing;

void execute(const Program *program);
void CL_CALLBACK count_event_callback(cl_event event, cl_int status, void *thread);
_Noreturn void fail(const Thread *thread, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* objects.c: frees shared memory of either sort. */
void free_shared(const Object *object);
