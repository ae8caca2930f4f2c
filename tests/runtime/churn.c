/* Shows that memory stays flat under churn, and that a buffer's cost does not grow with their number.
 *
 *     churn CYCLES
 *
 * There are CYCLES create-and-release cycles of each object type, as many live buffers, ten times as many
 * launches and a twentieth as many builds. */
#include "common.h"
#include <malloc.h>

static const char *SOURCE = "kernel void k(global int *v) { *v += 1; }";
static cl_program program;
static cl_kernel kernel;
static cl_mem buffer;

static long resident_kib(void) {
    long pages;
    malloc_trim(0);
    FILE *file = fopen("/proc/self/statm", "r");
    EQUAL(fscanf(file, "%*d %ld", &pages), 1);
    fclose(file);
    return pages * (sysconf(_SC_PAGESIZE) / 1024);
}

static void launches(void) { OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){1}, NULL, 0, NULL, NULL)); }
static void contexts(void) { OK(clReleaseContext(MAKE(clCreateContext, NULL, 1, devices, NULL, NULL))); }
static void queues(void) { OK(clReleaseCommandQueue(make_queue(devices[0], 0))); }
static void buffers(void) { OK(clReleaseMemObject(MAKE(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, 1000, last_report))); }
static void kernels(void) { OK(clReleaseKernel(MAKE(clCreateKernel, program, "k"))); }
static void programs(void) { OK(clReleaseProgram(MAKE(clCreateProgramWithSource, context, 1, &SOURCE, NULL))); }
static void builds(void) { OK(clReleaseProgram(build(SOURCE))); }
static void user_events(void) { OK(clReleaseEvent(MAKE(clCreateUserEvent, context))); }

static void samplers(void) { OK(clReleaseSampler(MAKE(clCreateSamplerWithProperties, context, NULL))); }

static void images(void) {
    cl_image_desc shape = {CL_MEM_OBJECT_IMAGE2D, 8, 8};
    OK(clReleaseMemObject(MAKE(clCreateImage, context, 0, &(cl_image_format){CL_R, CL_FLOAT}, &shape, NULL)));
}

static void sub_buffers(void) {
    OK(clReleaseMemObject(MAKE(clCreateSubBuffer, buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){0, 4})));
}

static void events(void) {
    cl_event event;
    OK(clEnqueueCopyBuffer(queue, buffer, buffer, 0, 4, 4, 0, NULL, &event));
    OK(clReleaseEvent(event));
}

/* Pools and batches fill up during the first third. Growth after that is a leak. */
static void measure(const char *name, void (*cycle)(void), long count) {
    for (long i = 0; i < count / 2; i++) cycle();
    OK(clFinish(queue));
    long before = resident_kib();
    double start = seconds(CLOCK_MONOTONIC);
    for (long i = 0; i < count; i++) cycle();
    OK(clFinish(queue));
    double each = (seconds(CLOCK_MONOTONIC) - start) / count;
    long growth = resident_kib() - before;
    printf("%-12s %8ld cycles %8.2f us each %+6ld KiB\n", name, count, each * 1e6, growth);
    fflush(stdout);
    CHECK(growth < 1024);
}

/* The least time that making and releasing a buffer took, over several tries. */
static double buffer_cost(void) {
    double least = 1;
    for (int try = 0; try < 20; try++) {
        cl_mem some[500];
        double start = seconds(CLOCK_THREAD_CPUTIME_ID);
        for (size_t i = 0; i < COUNT(some); i++) some[i] = MAKE(clCreateBuffer, context, 0, 64 + i * 37 % 4000, NULL);
        for (size_t i = 0; i < COUNT(some); i++) OK(clReleaseMemObject(some[i]));
        double each = (seconds(CLOCK_THREAD_CPUTIME_ID) - start) / COUNT(some);
        if (each < least) least = each;
    }
    return least;
}

#define MEASURE(cycle, count) measure(#cycle, cycle, count)

int main(int argc, char **argv) {
    EQUAL(argc, 2);
    long cycles = atol(argv[1]);
    open_devices();
    program = build(SOURCE);
    kernel = MAKE(clCreateKernel, program, "k");
    buffer = MAKE(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, 8, (int[2]){0});
    SET(kernel, 0, buffer);
    MEASURE(launches, 10 * cycles);
    int total;
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 4, &total, 0, NULL, NULL));
    EQUAL(total, 15 * cycles);
    MEASURE(events, cycles);
    MEASURE(user_events, cycles);
    MEASURE(contexts, cycles);
    MEASURE(queues, cycles);
    MEASURE(buffers, cycles);
    MEASURE(sub_buffers, cycles);
    MEASURE(images, cycles);
    MEASURE(samplers, cycles);
    MEASURE(programs, cycles);
    MEASURE(builds, cycles / 20);
    MEASURE(kernels, cycles);

    double alone = buffer_cost();
    cl_mem *live = malloc(2 * cycles * sizeof *live);
    for (long i = 0; i < 2 * cycles; i++) live[i] = MAKE(clCreateBuffer, context, 0, 64 + i * 37 % 4000, NULL);
    for (long i = 0; i < 2 * cycles; i += 2) OK(clReleaseMemObject(live[i]));
    double among = buffer_cost();
    printf("a buffer costs %.2f us alone, and %.2f us among %ld with holes between them\n", alone * 1e6, among * 1e6, cycles);
    CHECK(among < 3 * alone);
}
