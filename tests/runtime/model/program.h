/* A test program, as data: a list of steps. An object is named by the number of the step that makes it.
 *
 * Any part of a program is a program too, since a step that the rules do not allow at its turn is passed
 * over. */
#pragma once
#include "../check.h"

enum { NONE = 0, MAX_STEPS = 512, MAX_RECORDED = 6, MAX_THREADS = 3, EVERY_THREAD = -1 };

/* The first two queues are in order. With two devices, the odd ones are the second device's. */
enum { QUEUES = 4, PROFILED_QUEUE = 1 };

/* What a program's live objects may take of a device. A device of 32 MiB has room for printf and scratch
 * beside. */
enum { ROOM = 24 * MIB };

typedef enum {
    /* Memory objects. `to` is all of the new object, and `from` its place in another. */
    HOST_ARRAY,
    BUFFER,
    SUB_BUFFER,
    IMAGE,
    SVM,
    MAP,
    /* Other objects. A gate is a user event, which holds commands back until it is opened. */
    GATE,
    COMMAND_BUFFER,
    /* Commands. A copy is a read, a write or a copy of any kind, as its two objects require. */
    COPY,
    FILL,
    KERNEL,
    CLOCK,
    UNMAP,
    REPLAY,
    MIGRATE,
    MARKER,
    BARRIER,
    SEMAPHORE,
    FREE_SVM,
    /* What the host does itself. */
    HOST_WRITE,
    HOST_CHECK,
    OPEN_GATE,
    RELEASE,
    FLUSH,
    FINISH,
    WAIT,
    KINDS
} Kind;

/* The first four compute `to = to * 3 + from + salt` on bytes, so one that runs twice or out of turn shows.
 * The last two copy texels. */
typedef enum { PLAIN, LOOPING, PRINTING, SCRATCH, LOAD_IMAGE, STORE_IMAGE, KERNELS } KernelName;

/* Where a region lies in an object. The first coordinate counts bytes, in images too. */
typedef struct {
    int object;
    size_t origin[3], row_pitch, slice_pitch;
} Box;

typedef struct {
    Kind kind;
    int thread;
    bool is_omitted, in_callback;

    Box to, from;
    size_t region[3];
    /* The gate or command-buffer that the step opens or replays, or the object that it releases. */
    int subject;
    /* For the bytes that the step writes. */
    unsigned seed;

    /* Memory flags, or map flags. */
    cl_bitfield flags;
    cl_mem_object_type image_type;
    /* The size of a texel, or of a fill's pattern. */
    size_t unit;
    KernelName kernel;
    bool is_unaligned;
    /* The gate is given an error. */
    bool fails;
    /* A destructor callback, the function of clEnqueueSVMFree, or a callback on the command's event. */
    bool has_callback;

    int queue, gate, times;
    /* The command-buffer that records the command. */
    int recorder;
    /* A command whose call cannot block is waited for after it. */
    bool blocks, has_event;
} Step;

typedef struct {
    unsigned long seed;
    int threads;
    /* Steps are numbered from 1 to `length`. */
    int length;
    Step steps[MAX_STEPS + 1];
} Program;

/* A stretch of an object that lies in no other. */
typedef struct {
    int root;
    size_t start, end;
} Span;

static inline size_t volume(const size_t region[3]) { return region[0] * region[1] * region[2]; }
static inline bool is_in_order(int queue) { return queue < QUEUES / 2; }
static inline bool is_memory(const Step *step) { return step->kind <= MAP; }
static inline bool is_buffer(const Step *step) { return step->kind == BUFFER || step->kind == SUB_BUFFER; }
static inline bool is_memory_object(const Step *step) { return is_buffer(step) || step->kind == IMAGE; }
static inline bool is_command(const Step *step) {
    return step->kind == MAP || (step->kind >= COPY && step->kind <= FREE_SVM);
}
static inline bool is_write_map(const Step *step) { return step->kind == MAP && step->flags != CL_MAP_READ; }
static inline bool is_read_map(const Step *step) { return step->kind == MAP && !is_write_map(step); }
static inline int number_of(const Program *program, const Step *step) { return step - program->steps; }

size_t box_offset(const Box *box);
size_t box_length(const Box *box, const size_t region[3]);
Span span_of(const Program *program, const Box *box, const size_t region[3]);
/* All of a memory object. */
Span object_span(const Program *program, int object);
bool spans_meet(Span a, Span b);
/* Whether the object is an image, or a mapping of one. */
bool has_texels(const Program *program, int object);

/* print.c */
void print_step(FILE *file, const Program *program, const Step *step);
void print_program(FILE *file, const Program *program);

/* SplitMix64. */
static inline uint64_t next_random(uint64_t *state) {
    uint64_t bits = *state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}
