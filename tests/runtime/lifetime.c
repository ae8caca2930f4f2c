/* The library in the life of its process: idling, forking and exiting. */
#include "common.h"
#include <fenv.h>
#include <signal.h>
#include <sys/wait.h>

SCENARIO(idle) {
    open_devices();
    still_works();
    usleep(200000);
    double before = seconds(CLOCK_PROCESS_CPUTIME_ID);
    usleep(500000);
    CHECK(seconds(CLOCK_PROCESS_CPUTIME_ID) - before < 0.005);
}

/* A driver that has compiled once has exit handlers that are newer than the library's own. */
SCENARIO(exit_with_work_queued) {
    open_devices();
    still_works();
    cl_mem buffer = filled(64 * KIB, 0);
    for (int i = 0; i < 5; i++) OK(launch(make_scrambler(), buffer, 16 * KIB, NULL));
    cl_event gate = MAKE(clCreateUserEvent, context);
    OK(clEnqueueMarkerWithWaitList(queue, 1, &gate, NULL));
}

/* The last kernel prints more than the pipe holds, so it never ends, and burns no time as an endless loop
 * would. */
static _Noreturn void exit_with_endless_work(int earlier_launches, int ready) {
    int unread[2];
    OK(pipe(unread));
    EQUAL(dup2(unread[1], STDOUT_FILENO), STDOUT_FILENO);
    open_devices();
    cl_mem buffer = filled(4, 0);
    for (int i = 0; i < earlier_launches; i++) still_works();
    OK(launch(make_kernel("kernel void k(global int *v) { printf(\"%4000d\", *v); }"), buffer, 100, NULL));
    OK(clFlush(queue));
    EQUAL(write(ready, "", 1), 1);
    exit(0);
}

/* The grace is 10 s in all, however many exit handlers the earlier launches have made necessary. */
SCENARIO(exit_keeps_to_its_grace) {
    static const int EARLIER_LAUNCHES[] = {0, 20};
    pid_t children[COUNT(EARLIER_LAUNCHES)];
    int ready[2];
    OK(pipe(ready));
    for (size_t i = 0; i < COUNT(children); i++) {
        children[i] = fork();
        if (children[i] == 0) exit_with_endless_work(EARLIER_LAUNCHES[i], ready[1]);
    }
    close(ready[1]);
    for (size_t i = 0; i < COUNT(children); i++) EQUAL(read(ready[0], &(char){0}, 1), 1);

    double deadline = seconds(CLOCK_MONOTONIC) + 13;
    int late_children = 0;
    for (size_t i = 0; i < COUNT(children); i++) {
        int status = -1;
        while (waitpid(children[i], &status, WNOHANG) == 0 && seconds(CLOCK_MONOTONIC) < deadline)
            usleep(50000);
        if (status == -1) {
            kill(children[i], SIGKILL);
            late_children++;
        } else {
            EQUAL(status, 0);
        }
    }
    EQUAL(late_children, 0);
}

static cl_mem late_buffer;
static cl_kernel late_kernel;

static void make_late_calls(void) {
    if (is_cpu()) {
        OK(launch(late_kernel, late_buffer, 1, NULL));
        expect_all(late_buffer, 4, 3);
    } else {
        /* A GPU's driver has shut down by now. */
        cl_uint word;
        EQUAL(clEnqueueReadBuffer(queue, late_buffer, CL_TRUE, 0, 4, &word, NO_EVENTS), CL_OUT_OF_RESOURCES);
    }
    OK(clFinish(queue));
    OK(clReleaseKernel(late_kernel));
    OK(clReleaseMemObject(late_buffer));
    OK(clReleaseCommandQueue(queue));
    OK(clReleaseContext(context));
}

/* Like a static destructor, the handler is registered before OpenCL is loaded and so runs after its own. */
SCENARIO(calls_at_exit) {
    atexit(make_late_calls);
    open_devices();
    late_buffer = filled(4, 1);
    late_kernel = make_incrementer();
    OK(launch(late_kernel, late_buffer, 1, NULL));
}

static void in_child(void (*work)(void)) {
    pid_t child = fork();
    if (child == 0) {
        work();
        exit(0);
    }
    int status;
    EQUAL(waitpid(child, &status, 0), child);
    EQUAL(status, 0);
}

static void use_opencl(void) {
    open_devices();
    still_works();
}

static void be_refused(void) {
    EQUAL(clFinish(queue), CL_OUT_OF_RESOURCES);
    EQUAL(clGetDeviceIDs(NULL, CL_DEVICE_TYPE_ALL, 1, devices, NULL), CL_OUT_OF_RESOURCES);
    /* The drivers' own exit handlers wait for threads that the child does not have. */
    _exit(0);
}

SCENARIO(forks) {
    in_child(use_opencl);
    use_opencl();
    in_child(be_refused);
    still_works();
}

/* A driver folds constants on the calling thread, and lavapipe's own threads inherit that thread's controls.
 */
SCENARIO(float_controls_stay_the_applications) {
    static const cl_int ONE = 0x3f800000;
    OK(fesetround(FE_UPWARD));
    feenableexcept(FE_ALL_EXCEPT);
    open_devices();
    cl_kernel kernel = make_kernel("kernel void k(global float *v) {\n"
                                   "    v[0] += 1e-9f;\n"
                                   "    v[1] = (float)get_local_size(0) + 1e-9f;\n"
                                   "}");
    cl_mem buffer = filled(8, ONE);
    SET(kernel, 0, buffer);
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){1}, &(size_t){1}, 0, NULL, NULL));
    expect_all(buffer, 8, ONE);
    EQUAL(fegetround(), FE_UPWARD);
    fedisableexcept(FE_ALL_EXCEPT);
}

enum { BUILDERS = 16, BUILDER_ITEMS = 256 };

/* Each kernel is built, run once and released, so a driver soon uses its memory for another. */
static void *run_short_lived_kernels(void *number) {
    const char *length = getenv("SHORT_LIVED_SECONDS");
    double end = seconds(CLOCK_MONOTONIC) + (length ? atof(length) : 1);
    cl_mem buffer = filled(BUILDER_ITEMS * sizeof(cl_int), -1);
    cl_int value = (intptr_t)number;
    do {
        char source[100];
        snprintf(source, sizeof source, "kernel void k(global int *v) { v[get_global_id(0)] = %d; }", value);
        cl_kernel kernel = make_kernel(source);
        OK(launch(kernel, buffer, BUILDER_ITEMS, NULL));
        expect_all(buffer, BUILDER_ITEMS * sizeof(cl_int), value);
        OK(clReleaseKernel(kernel));
        value += BUILDERS;
    } while (seconds(CLOCK_MONOTONIC) < end);
    OK(clReleaseMemObject(buffer));
    return NULL;
}

SCENARIO(short_lived_kernels_of_many_threads) {
    open_devices();
    pthread_t threads[BUILDERS];
    for (intptr_t i = 0; i < BUILDERS; i++)
        OK(pthread_create(&threads[i], NULL, run_short_lived_kernels, (void *)i));
    for (int i = 0; i < BUILDERS; i++) OK(pthread_join(threads[i], NULL));
}
