/* Command-buffers: `replay NAME`. `replay cost` also prints what a replay saves the host. */
#include "common.h"

enum { ITEMS = 256, BYTES = ITEMS * sizeof(int) };
enum { FLAGS = 0x1293, SIMULTANEOUS_USE = 1, MUTABLE = 2 };
/* The first and the last parameters of a recording call. */
#define INTO(commands) commands, NULL, NULL
#define UNORDERED 0, NULL, NULL, NULL

typedef struct {
    cl_uint index;
    size_t size;
    const void *value;
} Argument;

typedef struct {
    void *command;
    cl_uint argument_count, pointer_count, info_count, dimensions;
    const Argument *arguments, *pointers;
    const void *infos;
    const size_t *offset, *global, *local;
} Update;

static const size_t items = ITEMS, zero = 0;

static void *begin(cl_bitfield flags) {
    cl_int status;
    void *commands = EXTENSION(void *, clCreateCommandBufferKHR)(1, &queue, (cl_properties[]){FLAGS, flags, 0}, &status);
    OK(status);
    return commands;
}

static void *record(void *commands, cl_kernel kernel) {
    void *command;
    OK(EXTENSION(cl_int, clCommandNDRangeKernelKHR)(INTO(commands), kernel, 1, NULL, &items, NULL, 0, NULL, NULL, &command));
    return command;
}

static void finalize(void *commands) {
    OK(EXTENSION(cl_int, clFinalizeCommandBufferKHR)(commands));
}

static cl_int replay(void *commands, cl_event after) {
    static cl_int (*enqueue)();
    if (!enqueue) enqueue = EXTENSION(cl_int, clEnqueueCommandBufferKHR);
    return enqueue(0, NULL, commands, after ? 1 : 0, after ? &after : NULL, NULL);
}

static cl_int update(void *commands, Update change) {
    return EXTENSION(cl_int, clUpdateMutableCommandsKHR)(commands, 1, &(cl_uint){0}, &(Update *){&change});
}

static cl_mem zeros(void) {
    return MAKE(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, BYTES, (int[ITEMS]){0});
}

static void expect(cl_mem buffer, int first_half, int second_half) {
    int found[ITEMS];
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, BYTES, found, 0, NULL, NULL));
    for (int i = 0; i < ITEMS; i++) EQUAL(found[i], i < ITEMS / 2 ? first_half : second_half);
}

/* A chain through every kind of command, with a printing kernel in the middle and an image that is new, between
 * ordinary commands. Its objects are released before it runs. */
static void mixed_commands(void) {
    open_devices();
    cl_mem total = zeros(), between = zeros();
    cl_image_desc shape = {CL_MEM_OBJECT_IMAGE2D, .image_width = ITEMS, .image_height = 1};
    cl_mem image = MAKE(clCreateImage, context, 0, &(cl_image_format){CL_R, CL_SIGNED_INT32}, &shape, NULL);
    cl_kernel add = make_kernel("kernel void k(global int *v) { v[get_global_id(0)] += 1; }");
    cl_kernel print = make_kernel("kernel void k(global int *v) { if (v[get_global_id(0)]++ < 0) printf(\"no\"); }");
    cl_kernel twice = make_kernel("typedef struct { int pad[100], factor; } Big;\n"
                                  "kernel void k(global int *v, read_only image2d_t image, Big big) {\n"
                                  "    int i = get_global_id(0);\n"
                                  "    v[i] = read_imagei(image, (int2)(i, 0)).x * big.factor + big.pad[i % 100];\n"
                                  "}");
    int big[101] = {[100] = 2};
    SET(add, 0, total), SET(print, 0, between), SET(twice, 0, total), SET(twice, 1, image), SET(twice, 2, big);
    void *commands = begin(SIMULTANEOUS_USE);
    record(commands, add);
    OK(EXTENSION(cl_int, clCommandCopyBufferKHR)(INTO(commands), total, between, zero, zero, (size_t)BYTES, UNORDERED));
    record(commands, print);
    OK(EXTENSION(cl_int, clCommandCopyBufferToImageKHR)(INTO(commands), between, image, zero, (size_t[]){0, 0, 0},
                                                         (size_t[]){ITEMS, 1, 1}, UNORDERED));
    record(commands, twice);
    OK(EXTENSION(cl_int, clCommandFillBufferKHR)(INTO(commands), total, (int[]){7, 7}, (size_t)8, zero, (size_t)BYTES / 2,
                                                  UNORDERED));
    EQUAL(replay(commands, NULL), CL_INVALID_OPERATION);
    finalize(commands);
    OK(clReleaseMemObject(between)), OK(clReleaseMemObject(image)), OK(clReleaseKernel(twice));
    int model = 0;
    for (int i = 0; i < 12; i++) {
        OK(replay(commands, NULL));
        model = (model + 2) * 2;
        if (i % 3) OK(clEnqueueNDRangeKernel(queue, add, 1, NULL, &items, NULL, 0, NULL, NULL)), model++;
    }
    OK(EXTENSION(cl_int, clReleaseCommandBufferKHR)(commands));
    expect(total, 8, model);
}

/* A run keeps the arguments that it was enqueued with, and a refused update changes nothing. */
static void updates(void) {
    open_devices();
    cl_mem total = zeros();
    cl_kernel add = make_kernel("kernel void k(global int *v, int amount) { v[get_global_id(0)] += amount; }");
    SET(add, 0, total);
    void *commands = begin(MUTABLE | SIMULTANEOUS_USE), *command = record(commands, add);
    finalize(commands);
    EQUAL(replay(commands, NULL), CL_INVALID_OPERATION);
    OK(update(commands, (Update){command, 1, .arguments = &(Argument){1, 4, &(int){1}}}));
    cl_event gate = MAKE(clCreateUserEvent, context);
    OK(replay(commands, gate));
    OK(update(commands, (Update){command, 1, .arguments = &(Argument){1, 4, &(int){10}}, .global = &(size_t){ITEMS / 2}}));
    EQUAL(update(commands, (Update){command, 1, .arguments = &(Argument){1, 4, &(int){100}}, .local = &(size_t){1 << 20}}),
          CL_INVALID_WORK_ITEM_SIZE);
    OK(replay(commands, NULL));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    expect(total, 11, 1);
}

static int rising(const void *a, const void *b) {
    return (*(double *)a > *(double *)b) - (*(double *)a < *(double *)b);
}

/* The calling thread's time from the first call to the end of clFlush, with an idle device and arguments that stay as
 * they are. A CPU device takes the core away at a submission, so there the thread's CPU time counts. */
static void cost(void) {
    enum { LAUNCHES = 1000, ROUNDS = 15 };
    open_devices();
    cl_device_type type;
    OK(clGetDeviceInfo(devices[0], CL_DEVICE_TYPE, sizeof type, &type, NULL));
    clockid_t clock = type == CL_DEVICE_TYPE_CPU ? CLOCK_THREAD_CPUTIME_ID : CLOCK_MONOTONIC;
    cl_mem total = zeros();
    cl_kernel add = make_kernel("kernel void k(global int *v) { v[get_global_id(0)] += 1; }");
    SET(add, 0, total);
    void *commands = begin(0);
    for (int i = 0; i < LAUNCHES; i++) record(commands, add);
    finalize(commands);
    double host[2][ROUNDS], whole[2][ROUNDS];
    /* Not in turns: a replay would then pay for resetting the Vulkan command buffers that the launches had filled. */
    for (int replayed = 0; replayed < 2; replayed++)
        for (int round = 0; round < ROUNDS; round++) {
            double begun = seconds(CLOCK_MONOTONIC), start = seconds(clock);
            if (replayed) OK(replay(commands, NULL));
            else for (int i = 0; i < LAUNCHES; i++) OK(clEnqueueNDRangeKernel(queue, add, 1, NULL, &items, NULL, 0, NULL, NULL));
            OK(clFlush(queue));
            host[replayed][round] = seconds(clock) - start;
            OK(clFinish(queue));
            whole[replayed][round] = seconds(CLOCK_MONOTONIC) - begun;
        }
    expect(total, 2 * ROUNDS * LAUNCHES, 2 * ROUNDS * LAUNCHES);
    for (int replayed = 0; replayed < 2; replayed++) {
        qsort(host[replayed], ROUNDS, sizeof(double), rising), qsort(whole[replayed], ROUNDS, sizeof(double), rising);
        printf("%s %d launches: %.1f us of the host's, %.1f us to the end (medians of %d)\n", replayed ? "replaying" : "enqueuing",
               LAUNCHES, host[replayed][ROUNDS / 2] * 1e6, whole[replayed][ROUNDS / 2] * 1e6, ROUNDS);
    }
    fflush(stdout);
    CHECK(host[1][ROUNDS / 2] <= host[0][ROUNDS / 2] / 10);
}

int main(int argc, char **argv) {
    static const Scenario scenarios[] = {SCENARIO(mixed_commands), SCENARIO(updates), SCENARIO(cost)};
    return run_named(scenarios, COUNT(scenarios), argc, argv);
}
