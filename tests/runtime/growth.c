/* How time and memory grow with the number of commands and objects. */
#include "common.h"

static double cpu_time_of(void (*work)(int count), int count) {
    double least = 1e9;
    for (int try = 0; try < 3; try++) {
        double start = seconds(CLOCK_PROCESS_CPUTIME_ID);
        work(count);
        double taken = seconds(CLOCK_PROCESS_CPUTIME_ID) - start;
        if (taken < least) least = taken;
    }
    return least;
}

/* Eight times the count would take 64 times as long if it were quadratic. */
static void expect_linear_time(void (*work)(int count), int count) {
    open_devices();
    double few = cpu_time_of(work, count), many = cpu_time_of(work, 8 * count);
    printf("%d take %.1f ms, and %d take %.1f ms\n", count, few * 1e3, 8 * count, many * 1e3);
    CHECK(many < 22 * few);
}

/* Each marker follows all the earlier commands, none of which can end yet. */
static void pile_up_markers(int count) {
    cl_command_queue unordered = make_queue(devices[0], CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    cl_mem buffer = MAKE(clCreateBuffer, context, 0, count * 4, NULL);
    cl_event gate = MAKE(clCreateUserEvent, context);
    for (cl_int i = 0; i < count; i++) {
        OK(clEnqueueFillBuffer(unordered, buffer, &i, 4, i * 4, 4, 1, &gate, NULL));
        OK(clEnqueueMarkerWithWaitList(unordered, NO_EVENTS));
    }
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(unordered));
    EQUAL(read_int(buffer, count - 1), count - 1);
}

static void pile_up_maps(int count) {
    enum { SIZE = 128 };
    cl_mem buffer = filled(count * SIZE, 0);
    cl_int **pointers = malloc(count * sizeof *pointers);
    for (int i = 0; i < count; i++)
        pointers[i] =
            MAKE(clEnqueueMapBuffer, queue, buffer, CL_FALSE, CL_MAP_WRITE, i * SIZE, SIZE, NO_EVENTS);
    OK(clFinish(queue));
    for (int i = 0; i < count; i++) {
        *pointers[i] = i;
        OK(clEnqueueUnmapMemObject(queue, buffer, pointers[i], NO_EVENTS));
    }
    EQUAL(read_int(buffer, (count - 1) * SIZE / 4), count - 1);
    OK(clReleaseMemObject(buffer));
    free(pointers);
}

SCENARIO(markers_take_linear_time) { expect_linear_time(pile_up_markers, 400); }
SCENARIO(maps_take_linear_time) { expect_linear_time(pile_up_maps, 2000); }

static long churn_cycles(void) { return getenv("CHURN_CYCLES") ? atol(getenv("CHURN_CYCLES")) : 4000; }

static const char *SOURCE = "kernel void k(global int *v) { *v += 1; }";
static cl_program program;
static cl_kernel kernel;
static cl_mem buffer;
static int launch_count;

static void launches(void) {
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){1}, NULL, NO_EVENTS));
    launch_count++;
}

static void contexts(void) { OK(clReleaseContext(MAKE(clCreateContext, NULL, 1, devices, NULL, NULL))); }
static void queues(void) { OK(clReleaseCommandQueue(make_queue(devices[0], 0))); }
static void kernels(void) { OK(clReleaseKernel(MAKE(clCreateKernel, program, "k"))); }
static void programs(void) {
    OK(clReleaseProgram(MAKE(clCreateProgramWithSource, context, 1, &SOURCE, NULL)));
}
static void builds(void) { OK(clReleaseProgram(build(SOURCE))); }
static void user_events(void) { OK(clReleaseEvent(MAKE(clCreateUserEvent, context))); }
static void samplers(void) { OK(clReleaseSampler(MAKE(clCreateSamplerWithProperties, context, NULL))); }

static void buffers(void) {
    char contents[1000] = {0};
    OK(clReleaseMemObject(MAKE(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, sizeof contents, contents)));
}

static void images(void) {
    cl_image_desc shape = {CL_MEM_OBJECT_IMAGE2D, 8, 8};
    OK(clReleaseMemObject(MAKE(clCreateImage, context, 0, &(cl_image_format){CL_R, CL_FLOAT}, &shape, NULL)));
}

static void sub_buffers(void) {
    cl_buffer_region region = {0, 4};
    OK(clReleaseMemObject(MAKE(clCreateSubBuffer, buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &region)));
}

static void events(void) {
    cl_event event;
    OK(clEnqueueCopyBuffer(queue, buffer, buffer, 0, 4, 4, 0, NULL, &event));
    OK(clReleaseEvent(event));
}

/* This also has what a driver maps for itself. */
static long resident_bytes(void) {
    long pages;
    malloc_trim(0);
    FILE *file = fopen("/proc/self/statm", "r");
    EQUAL(fscanf(file, "%*d %ld", &pages), 1);
    fclose(file);
    return pages * sysconf(_SC_PAGESIZE);
}

/* The number of batches in flight depends on timing, so the cycles wait now and then. */
static void repeat(void (*cycle)(void), long count) {
    for (long i = 1; i <= count; i++) {
        cycle();
        if (i % 500 == 0 || i == count) OK(clFinish(queue));
    }
}

/* Pools and batches grow for a while and then stop. A leak, even into an array that doubles, shows in every
 * round. */
static void expect_no_leak(const char *name, void (*cycle)(void), long count) {
    enum { MOST_BYTES_A_CYCLE = 4 };
    repeat(cycle, count / 2);
    for (int round = 0; round < 6; round++, count *= 2) {
        long resident = resident_bytes(), heap = heap_bytes();
        double start = seconds(CLOCK_MONOTONIC);
        repeat(cycle, count);
        double each = (seconds(CLOCK_MONOTONIC) - start) / count;
        long heap_growth = heap_bytes() - heap, resident_growth = resident_bytes() - resident;
        printf("%-12s %8ld cycles %8.2f us each %+8ld bytes of heap %+6ld KiB resident\n", name, count,
               each * 1e6, heap_growth, resident_growth / KIB);
        /* The driver's own pages come and go by about a megabyte. */
        long allowed = MOST_BYTES_A_CYCLE * count;
        if (heap_growth < allowed && resident_growth < allowed + MIB) return;
    }
    CHECK(!"memory stops growing");
}

#define EXPECT_NO_LEAK(cycle, count) expect_no_leak(#cycle, cycle, count)

SCENARIO(memory_stays_flat) {
    long cycles = churn_cycles();
    open_devices();
    program = build(SOURCE);
    kernel = MAKE(clCreateKernel, program, "k");
    buffer = filled(8, 0);
    SET(kernel, 0, buffer);
    EXPECT_NO_LEAK(launches, 10 * cycles);
    EQUAL(read_int(buffer, 0), launch_count);
    EXPECT_NO_LEAK(events, cycles);
    EXPECT_NO_LEAK(user_events, cycles);
    EXPECT_NO_LEAK(contexts, cycles);
    EXPECT_NO_LEAK(queues, cycles);
    EXPECT_NO_LEAK(buffers, cycles);
    EXPECT_NO_LEAK(sub_buffers, cycles);
    EXPECT_NO_LEAK(images, cycles);
    EXPECT_NO_LEAK(samplers, cycles);
    EXPECT_NO_LEAK(programs, cycles);
    EXPECT_NO_LEAK(builds, cycles / 20);
    EXPECT_NO_LEAK(kernels, cycles);
}

static cl_mem small_buffer(long index) {
    return MAKE(clCreateBuffer, context, 0, 64 + index * 37 % 4000, NULL);
}

/* The least time that making and releasing a buffer took, over several tries. */
static double buffer_cost(void) {
    double least = 1;
    for (int try = 0; try < 20; try++) {
        cl_mem some[500];
        double start = seconds(CLOCK_THREAD_CPUTIME_ID);
        for (size_t i = 0; i < COUNT(some); i++) some[i] = small_buffer(i);
        for (size_t i = 0; i < COUNT(some); i++) OK(clReleaseMemObject(some[i]));
        double each = (seconds(CLOCK_THREAD_CPUTIME_ID) - start) / COUNT(some);
        if (each < least) least = each;
    }
    return least;
}

SCENARIO(buffer_cost_stays_flat) {
    long count = churn_cycles();
    open_devices();
    double alone = buffer_cost();
    cl_mem *live = malloc(2 * count * sizeof *live);
    for (long i = 0; i < 2 * count; i++) live[i] = small_buffer(i);
    for (long i = 0; i < 2 * count; i += 2) OK(clReleaseMemObject(live[i]));
    double among = buffer_cost();
    printf("a buffer costs %.2f us alone, and %.2f us among %ld with holes between them\n", alone * 1e6,
           among * 1e6, count);
    CHECK(among < 3 * alone);
}
