/* Runs random command graphs and compares every byte with a sequential model.
 *
 *     model SEED COMMANDS
 *
 * The threads share the queues and the root buffers. Each has its own window of every root, which it sees
 * through overlapping sub-buffers, and its own host memory. A command waits only for the earlier commands that
 * it conflicts with, so any order that the runtime adds or forgets shows in the bytes. */
#include "common.h"
#include <pthread.h>

enum { THREADS = 3, ROOTS = 3, HOST = ROOTS, SPACES, VIEWS = 3, QUEUES = 4, ROUND = 48 };
/* The large transfers are too large to be staged inside a batch. */
enum { WINDOW = 320 << 10, HOT = 4096, VIEW_STEP = 256 };

static const char *SOURCE = "kernel void k(global uchar *to, uint to_at, global const uchar *from, uint from_at, uchar salt) {\n"
                            "    size_t i = get_global_id(0);\n"
                            "    to[to_at + i] = to[to_at + i] * 3 + from[from_at + i] + salt;\n"
                            "}";

static cl_command_queue queues[QUEUES];
static cl_mem roots[ROOTS];
static cl_program program;
static long commands_each;

/* A box of bytes in one of a thread's spaces. */
typedef struct {
    int space;
    size_t start, end, row, slice;
    cl_mem view;
    size_t origin[3];
} Box;

typedef struct {
    Box read, written;
    int queue;
    cl_event event;
} Command;

typedef struct {
    int index;
    unsigned long long random;
    cl_kernel kernel;
    cl_mem views[ROOTS][VIEWS];
    unsigned char model[SPACES][WINDOW], host[WINDOW], found[WINDOW];
    Command commands[ROUND];
    int count;
    cl_event gate;
} Thread;

static int in_order(int queue) { return queue < QUEUES / 2; }

static size_t below(Thread *t, size_t limit) {
    t->random = t->random * 6364136223846793005ull + 1442695040888963407ull;
    return (t->random >> 33) % limit;
}

/* A box with this region, whose start is a multiple of `align`. Most lie near each other. */
static Box pick_box(Thread *t, int space, const size_t region[3], size_t align) {
    Box box = {.space = space, .row = region[0]};
    if (region[1] * region[2] > 1) box.row += below(t, 9);
    box.slice = box.row * (region[1] + below(t, 2));
    box.start = below(t, HOT) / align * align;
    box.end = box.start + (region[2] - 1) * box.slice + (region[1] - 1) * box.row + region[0];
    box.origin[0] = box.start;
    if (space != HOST) {
        size_t view = below(t, VIEWS);
        if (view * VIEW_STEP > box.start) view = 0;
        box.view = t->views[space][view];
        box.origin[0] -= view * VIEW_STEP;
    }
    return box;
}

static int meet(const Box *a, const Box *b) { return a->space == b->space && a->start < b->end && b->start < a->end; }

static void model_copy(Thread *t, const Box *to, const Box *from, const size_t region[3]) {
    for (size_t z = 0; z < region[2]; z++)
        for (size_t y = 0; y < region[1]; y++)
            memcpy(t->model[to->space] + to->start + z * to->slice + y * to->row,
                   t->model[from->space] + from->start + z * from->slice + y * from->row, region[0]);
}

static void open_gate(Thread *t) {
    if (!t->gate) return;
    OK(clSetUserEventStatus(t->gate, CL_COMPLETE));
    OK(clReleaseEvent(t->gate));
    t->gate = NULL;
}

/* The events that a command needs beyond the order of its queue. */
static cl_uint wait_list(Thread *t, const Command *next, cl_event *list) {
    cl_uint count = 0;
    for (const Command *old = t->commands; old < next; old++) {
        int conflict = meet(&old->written, &next->written) || meet(&old->written, &next->read) || meet(&old->read, &next->written);
        if (conflict && !(old->queue == next->queue && in_order(next->queue))) list[count++] = old->event;
    }
    if (below(t, 40) == 0) {
        if (!t->gate) t->gate = MAKE(clCreateUserEvent, context);
        list[count++] = t->gate;
    }
    return count;
}

enum { WRITE, READ, COPY, FILL, KERNEL, WRITE_FROM_MAPPING, READ_INTO_MAPPING, MARKER, BARRIER, MIGRATE, KINDS };

static void enqueue_one(Thread *t) {
    int kind = below(t, 3) ? below(t, MARKER) : below(t, KINDS);
    size_t region[3] = {1 + below(t, 700), 1, 1}, pattern_size = kind == FILL ? 1 << below(t, 8) : 1;
    int rectangle = kind <= COPY && below(t, 3) == 0;
    if (rectangle) region[0] = 1 + below(t, 40), region[1] = 1 + below(t, 6), region[2] = 1 + below(t, 3);
    else if (below(t, 50) == 0) region[0] = WINDOW - HOT - below(t, 100000);
    size_t size = region[0] = (region[0] + pattern_size - 1) / pattern_size * pattern_size;

    Command *c = &t->commands[t->count];
    *c = (Command){.queue = below(t, 4) && t->count ? c[-1].queue : (int)below(t, QUEUES)};
    Box *to = &c->written, *from = &c->read;
    while (kind < MARKER && (!to->end || meet(to, from) || (to->view == from->view && rectangle))) {
        *to = pick_box(t, kind == READ ? HOST : below(t, ROOTS), region, pattern_size);
        if (kind != FILL) *from = pick_box(t, kind == WRITE ? HOST : below(t, ROOTS), region, 1);
    }
    cl_bool blocking = kind <= READ && below(t, 16) == 0;
    cl_event list[ROUND + 1], mapped, moved;
    cl_uint waits = wait_list(t, c, list);
    const cl_event *after = waits ? list : NULL;
    cl_command_queue q = queues[c->queue];
    /* A gate that stayed shut would keep this call from returning. */
    if (blocking && t->gate) {
        OK(clRetainEvent(t->gate));
        cl_event gate = t->gate;
        open_gate(t);
        if (waits && list[waits - 1] == gate && --waits == 0) after = NULL;
        OK(clReleaseEvent(gate));
    }

    unsigned char pattern[128], salt = below(t, 256), *pointer;
    switch (kind) {
    case WRITE:
        OK(rectangle ? clEnqueueWriteBufferRect(q, to->view, blocking, to->origin, from->origin, region, to->row, to->slice,
                                                from->row, from->slice, t->host, waits, after, &c->event)
                     : clEnqueueWriteBuffer(q, to->view, blocking, to->origin[0], size, t->host + from->start, waits, after, &c->event));
        break;
    case READ:
        OK(rectangle ? clEnqueueReadBufferRect(q, from->view, blocking, from->origin, to->origin, region, from->row,
                                               from->slice, to->row, to->slice, t->host, waits, after, &c->event)
                     : clEnqueueReadBuffer(q, from->view, blocking, from->origin[0], size, t->host + to->start, waits, after, &c->event));
        break;
    case COPY:
        OK(rectangle ? clEnqueueCopyBufferRect(q, from->view, to->view, from->origin, to->origin, region, from->row,
                                               from->slice, to->row, to->slice, waits, after, &c->event)
                     : clEnqueueCopyBuffer(q, from->view, to->view, from->origin[0], to->origin[0], size, waits, after, &c->event));
        break;
    case FILL:
        for (size_t i = 0; i < pattern_size; i++) pattern[i] = salt % 4 ? below(t, 256) : salt;
        for (size_t i = 0; i < size; i++) t->model[to->space][to->start + i] = pattern[i % pattern_size];
        OK(clEnqueueFillBuffer(q, to->view, pattern, pattern_size, to->origin[0], size, waits, after, &c->event));
        break;
    case KERNEL:
        SET(t->kernel, 0, to->view);
        SET(t->kernel, 1, (cl_uint){to->origin[0]});
        SET(t->kernel, 2, from->view);
        SET(t->kernel, 3, (cl_uint){from->origin[0]});
        SET(t->kernel, 4, salt);
        OK(clEnqueueNDRangeKernel(q, t->kernel, 1, NULL, &size, NULL, waits, after, &c->event));
        pointer = t->model[to->space] + to->start;
        for (size_t i = 0; i < size; i++) pointer[i] = pointer[i] * 3 + t->model[from->space][from->start + i] + salt;
        break;
    case WRITE_FROM_MAPPING:
        pointer = MAKE(clEnqueueMapBuffer, q, from->view, CL_FALSE, CL_MAP_READ, from->origin[0], size, waits, after, &mapped);
        OK(clEnqueueWriteBuffer(q, to->view, CL_FALSE, to->origin[0], size, pointer, 1, &mapped, &moved));
        OK(clEnqueueUnmapMemObject(q, from->view, pointer, 1, &moved, &c->event));
        break;
    case READ_INTO_MAPPING:
        pointer = MAKE(clEnqueueMapBuffer, q, to->view, CL_FALSE, salt % 2 ? CL_MAP_WRITE : CL_MAP_WRITE_INVALIDATE_REGION,
                       to->origin[0], size, waits, after, &mapped);
        OK(clEnqueueReadBuffer(q, from->view, CL_FALSE, from->origin[0], size, pointer, 1, &mapped, &moved));
        OK(clEnqueueUnmapMemObject(q, to->view, pointer, 1, &moved, &c->event));
        break;
    case MARKER: OK(clEnqueueMarkerWithWaitList(q, waits, after, &c->event)); break;
    case BARRIER: OK(clEnqueueBarrierWithWaitList(q, waits, after, &c->event)); break;
    case MIGRATE: OK(clEnqueueMigrateMemObjects(q, 1, t->views[below(t, ROOTS)], 0, waits, after, &c->event)); break;
    }
    if (kind == WRITE_FROM_MAPPING || kind == READ_INTO_MAPPING) {
        OK(clReleaseEvent(mapped));
        OK(clReleaseEvent(moved));
    }
    if (kind < MARKER && kind != FILL && kind != KERNEL) model_copy(t, to, from, region);
    t->count++;
    if (below(t, 12) == 0) open_gate(t);
    if (below(t, 30) == 0) OK(clFlush(q));
}

static void end_round(Thread *t) {
    open_gate(t);
    for (int i = t->count - 1; i >= 0; i--) {
        OK(clWaitForEvents(1, &t->commands[i].event));
        for (int j = 0; j < i && in_order(t->commands[i].queue); j++)
            if (t->commands[j].queue == t->commands[i].queue) EQUAL(status_of(t->commands[j].event), CL_COMPLETE);
        OK(clReleaseEvent(t->commands[i].event));
    }
    t->count = 0;
    CHECK(!memcmp(t->host, t->model[HOST], WINDOW));
    for (int root = 0; root < ROOTS; root++) {
        OK(clEnqueueReadBuffer(queues[below(t, QUEUES)], t->views[root][0], CL_TRUE, 0, WINDOW, t->found, 0, NULL, NULL));
        CHECK(!memcmp(t->found, t->model[root], WINDOW));
    }
    /* Fills and copies wear the variety of the bytes down. */
    for (int i = 0; i < HOT; i++) t->host[i] = t->model[HOST][i] = below(t, 256);
}

static void *run(void *argument) {
    Thread *t = argument;
    t->kernel = MAKE(clCreateKernel, program, "k");
    for (int space = 0; space < SPACES; space++)
        for (int i = 0; i < WINDOW; i++) t->model[space][i] = below(t, 256);
    memcpy(t->host, t->model[HOST], WINDOW);
    for (int root = 0; root < ROOTS; root++) {
        for (int view = 0; view < VIEWS; view++) {
            cl_buffer_region region = {t->index * WINDOW + view * VIEW_STEP, WINDOW - view * VIEW_STEP};
            t->views[root][view] = MAKE(clCreateSubBuffer, roots[root], 0, CL_BUFFER_CREATE_TYPE_REGION, &region);
        }
        OK(clEnqueueWriteBuffer(queue, t->views[root][0], CL_TRUE, 0, WINDOW, t->model[root], 0, NULL, NULL));
    }
    for (long done = 1; done <= commands_each; done++) {
        enqueue_one(t);
        if (t->count == ROUND || done == commands_each) end_round(t);
    }
    return NULL;
}

int main(int argc, char **argv) {
    EQUAL(argc, 3);
    commands_each = (atol(argv[2]) + THREADS - 1) / THREADS;
    open_devices();
    program = build(SOURCE);
    for (int i = 0; i < QUEUES; i++) {
        cl_command_queue_properties order = in_order(i) ? 0 : CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
        queues[i] = make_queue(devices[i % device_count], order | (i == 1 ? CL_QUEUE_PROFILING_ENABLE : 0));
    }
    roots[0] = MAKE(clCreateBuffer, context, 0, THREADS * WINDOW, NULL);
    roots[1] = MAKE(clCreateBuffer, context, CL_MEM_ALLOC_HOST_PTR, THREADS * WINDOW, NULL);
    roots[2] = MAKE(clCreateBuffer, context, CL_MEM_USE_HOST_PTR, THREADS * WINDOW, aligned_alloc(128, THREADS * WINDOW));

    static Thread states[THREADS];
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        states[i].index = i;
        states[i].random = atoll(argv[1]) * THREADS + i;
        EQUAL(pthread_create(&threads[i], NULL, run, &states[i]), 0);
    }
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    printf("%ld commands on %u devices matched the model\n", commands_each * THREADS, device_count);
}
