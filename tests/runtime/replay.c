/* Command-buffers. */
#include "common.h"

enum { ITEMS = 256, BYTES = ITEMS * sizeof(int) };
/* The first and the last parameters of a recording call. */
#define INTO(commands) commands, NULL, NULL
#define UNORDERED 0, NULL, NULL, NULL

static cl_mem zeros(void) {
    return MAKE(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, BYTES, (int[ITEMS]){0});
}

static void expect(cl_mem buffer, int first_half, int second_half) {
    int found[ITEMS];
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, BYTES, found, 0, NULL, NULL));
    for (int i = 0; i < ITEMS; i++) EQUAL(found[i], i < ITEMS / 2 ? first_half : second_half);
}

/* A chain through every kind of command, with a printing kernel in the middle and an image that is new,
 * between ordinary commands. Its objects are released before it runs. */
SCENARIO(mixed_commands) {
    open_devices();
    cl_mem total = zeros(), between = zeros();
    cl_image_desc shape = {CL_MEM_OBJECT_IMAGE2D, .image_width = ITEMS, .image_height = 1};
    cl_mem image = MAKE(clCreateImage, context, 0, &(cl_image_format){CL_R, CL_SIGNED_INT32}, &shape, NULL);
    cl_kernel add = make_incrementer();
    cl_kernel print =
        make_kernel("kernel void k(global int *v) { if (v[get_global_id(0)]++ < 0) printf(\"no\"); }");
    cl_kernel twice =
        make_kernel("typedef struct { int pad[100], factor; } Big;\n"
                    "kernel void k(global int *v, read_only image2d_t image, Big big) {\n"
                    "    int i = get_global_id(0);\n"
                    "    v[i] = read_imagei(image, (int2)(i, 0)).x * big.factor + big.pad[i % 100];\n"
                    "}");
    int big[101] = {[100] = 2};
    SET(add, 0, total);
    SET(print, 0, between);
    SET(twice, 0, total);
    SET(twice, 1, image);
    SET(twice, 2, big);
    CommandBuffer commands = make_command_buffer(SIMULTANEOUS_USE);
    record_launch(commands, add, ITEMS);
    OK(khr.CommandCopyBuffer(INTO(commands), total, between, 0, 0, BYTES, UNORDERED));
    record_launch(commands, print, ITEMS);
    OK(khr.CommandCopyBufferToImage(INTO(commands), between, image, 0, (size_t[]){0, 0, 0},
                                    (size_t[]){ITEMS, 1, 1}, UNORDERED));
    record_launch(commands, twice, ITEMS);
    OK(khr.CommandFillBuffer(INTO(commands), total, (int[]){7, 7}, 8, 0, BYTES / 2, UNORDERED));
    EQUAL(replay(commands, NULL), CL_INVALID_OPERATION);
    OK(khr.FinalizeCommandBuffer(commands));
    OK(clReleaseMemObject(between));
    OK(clReleaseMemObject(image));
    OK(clReleaseKernel(twice));
    int model = 0;
    for (int i = 0; i < 12; i++) {
        OK(replay(commands, NULL));
        model = (model + 2) * 2;
        if (i % 3 == 0) continue;
        OK(launch(add, total, ITEMS, NULL));
        model++;
    }
    OK(khr.ReleaseCommandBuffer(commands));
    expect(total, 8, model);
}

/* A run keeps the arguments that it was enqueued with, and a refused update changes nothing. */
SCENARIO(updates) {
    open_devices();
    cl_mem total = zeros();
    cl_kernel add =
        make_kernel("kernel void k(global int *v, int amount) { v[get_global_id(0)] += amount; }");
    SET(add, 0, total);
    CommandBuffer commands = make_command_buffer(MUTABLE | SIMULTANEOUS_USE);
    MutableCommand command = record_launch(commands, add, ITEMS);
    OK(khr.FinalizeCommandBuffer(commands));
    EQUAL(replay(commands, NULL), CL_INVALID_OPERATION);
    OK(update(commands, (Update){command, 1, .arguments = &(Argument){1, 4, &(int){1}}}));
    cl_event gate = MAKE(clCreateUserEvent, context);
    OK(replay(commands, gate));
    OK(update(commands, (Update){command, 1, .arguments = &(Argument){1, 4, &(int){10}},
                                 .global = &(size_t){ITEMS / 2}}));
    EQUAL(update(commands, (Update){command, 1, .arguments = &(Argument){1, 4, &(int){100}},
                                    .local = &(size_t){1 << 20}}),
          CL_INVALID_WORK_ITEM_SIZE);
    OK(replay(commands, NULL));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    expect(total, 11, 1);
}

static int rising(const void *a, const void *b) {
    return (*(double *)a > *(double *)b) - (*(double *)a < *(double *)b);
}

enum { LAUNCHES = 1000, ROUNDS = 15 };

static double median(double times[ROUNDS]) {
    qsort(times, ROUNDS, sizeof *times, rising);
    return times[ROUNDS / 2];
}

/* The calling thread's time from the first call to the end of clFlush, with an idle device and arguments that
 * stay as they are. A CPU device takes the core away at a submission, so there the thread's CPU time counts.
 */
static double host_time(cl_kernel kernel, CommandBuffer commands) {
    clockid_t clock = is_cpu() ? CLOCK_THREAD_CPUTIME_ID : CLOCK_MONOTONIC;
    double host[ROUNDS], whole[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        double begun = seconds(CLOCK_MONOTONIC), start = seconds(clock);
        if (commands) {
            OK(replay(commands, NULL));
        } else {
            for (int i = 0; i < LAUNCHES; i++)
                OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){ITEMS}, NULL, NO_EVENTS));
        }
        OK(clFlush(queue));
        host[round] = seconds(clock) - start;
        OK(clFinish(queue));
        whole[round] = seconds(CLOCK_MONOTONIC) - begun;
    }
    printf("%s %d launches: %.1f us of the host's, %.1f us to the end (medians of %d)\n",
           commands ? "replaying" : "enqueuing", LAUNCHES, median(host) * 1e6, median(whole) * 1e6, ROUNDS);
    return median(host);
}

SCENARIO(cost) {
    open_devices();
    cl_mem total = zeros();
    cl_kernel add = make_incrementer();
    SET(add, 0, total);
    CommandBuffer commands = make_command_buffer(0);
    for (int i = 0; i < LAUNCHES; i++) record_launch(commands, add, ITEMS);
    OK(khr.FinalizeCommandBuffer(commands));
    /* Not in turns: a replay would then pay for resetting the Vulkan command buffers that the launches had
     * filled. */
    double enqueuing = host_time(add, NULL);
    double replaying = host_time(add, commands);
    expect(total, 2 * ROUNDS * LAUNCHES, 2 * ROUNDS * LAUNCHES);
    CHECK(replaying <= enqueuing / 10);
}
