/* Faults, misuse and the ends of a process's life, one scenario a run: `scenarios NAME`. */
#include "common.h"
#include <pthread.h>
#include <sys/wait.h>

static const char *ADD = "kernel void k(global int *v) { v[get_global_id(0)] += 1; }";
/* Long enough to be still running when the host has moved on, within every driver's loop budget. */
static const char *SLOW = "kernel void k(global uint *v) {\n"
                          "    uint x = v[get_global_id(0)];\n"
                          "    for (int i = 0; i < 2000; i++) x = x * 1664525 + (x >> 9) + 1;\n"
                          "    v[get_global_id(0)] = x;\n"
                          "}";

static cl_int launch(cl_kernel kernel, cl_mem buffer, size_t items, cl_event *event) {
    SET(kernel, 0, buffer);
    return clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, 0, NULL, event);
}

static void still_works(void) {
    cl_mem buffer = filled(400, 41);
    cl_kernel kernel = make_kernel(ADD);
    OK(launch(kernel, buffer, 100, NULL));
    expect_all(buffer, 400, 42);
    OK(clReleaseKernel(kernel));
    OK(clReleaseMemObject(buffer));
}

/* With VULCL_MEMORY_LIMIT=64M. */
static void out_of_device_memory(void) {
    enum { SIZE = 20 << 20 };
    open_devices();
    cl_mem kept[] = {filled(SIZE, 1), filled(SIZE, 2), filled(SIZE, 3)};
    cl_int status;
    CHECK(!clCreateBuffer(context, 0, SIZE, NULL, &status));
    EQUAL(status, CL_MEM_OBJECT_ALLOCATION_FAILURE);
    CHECK(strstr(last_report, "out of memory"));
    still_works();
    for (int i = 0; i < 3; i++) expect_all(kept[i], SIZE, i + 1);
    /* Memory that only queued work still holds is waited for. */
    for (int i = 0; i < 20; i++) {
        OK(clReleaseMemObject(kept[0]));
        kept[0] = filled(SIZE, i);
    }
    expect_all(kept[0], SIZE, 19);
}

/* With VULCL_FAULT=host_memory=N. Whichever step it strikes reports it, and succeeds when tried again. */
static void out_of_host_memory(void) {
    enum { SIZE = 1 << 20 };
    static int data[SIZE / 4];
    open_devices();
    cl_kernel kernel = make_kernel("constant int one[] = {1, 1, 1};\n"
                                   "kernel void k(global int *v) { v[get_global_id(0)] += one[get_global_id(0) % 3]; }");
    int failures = 0;
    cl_int status, *mapped;
    cl_mem buffer, small;
#define RETRY(call) \
    for (call; status != CL_SUCCESS; call) EQUAL(status, CL_OUT_OF_HOST_MEMORY), failures++
    RETRY(buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, SIZE, data, &status));
    RETRY(small = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 64, data, &status));
    RETRY(status = launch(kernel, buffer, SIZE / 4, NULL));
    RETRY(mapped = clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_READ, 0, SIZE, 0, NULL, NULL, &status));
    for (int i = 0; i < SIZE / 4; i++) EQUAL(mapped[i], 1);
    RETRY(status = clEnqueueUnmapMemObject(queue, buffer, mapped, 0, NULL, NULL));
    for (int i = 0; i < 16; i++) RETRY(clCreateBuffer(context, 0, 64, NULL, &status));
    EQUAL(failures, 1);
    expect_all(buffer, SIZE, 1);
    expect_all(small, 64, 0);
}

static void *wait_for(void *event) { return (void *)(intptr_t)clWaitForEvents(1, (cl_event *)&event); }

/* With VULCL_FAULT=device_lost=N. */
static void lost_device(void) {
    open_devices();
    cl_event gate = MAKE(clCreateUserEvent, context), gated, event = NULL;
    OK(clEnqueueMarkerWithWaitList(make_queue(devices[0], 0), 1, &gate, &gated));
    pthread_t waiter;
    EQUAL(pthread_create(&waiter, NULL, wait_for, gated), 0);

    cl_mem buffer = MAKE(clCreateBuffer, context, 0, 4096, NULL);
    cl_kernel kernel = make_kernel(ADD);
    for (int i = 0; launch(kernel, buffer, 1024, &event) == CL_SUCCESS; i++) {
        CHECK(i < 100);
        clFlush(queue);
    }
    EQUAL(clWaitForEvents(1, &event), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    EQUAL(status_of(event), CL_OUT_OF_RESOURCES);
    EQUAL(clFinish(queue), CL_OUT_OF_RESOURCES);
    int value;
    EQUAL(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 4, &value, 0, NULL, NULL), CL_OUT_OF_RESOURCES);
    void *result;
    pthread_join(waiter, &result);
    EQUAL((intptr_t)result, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    EVENTUALLY(status_of(gated) < 0);
    OK(clReleaseMemObject(buffer));
    OK(clReleaseKernel(kernel));
    OK(clReleaseCommandQueue(queue));
    OK(clReleaseContext(context));
}

/* With VULCL_FAULT=panic=1. */
static void panic(void) {
    open_devices();
    EQUAL(clEnqueueMarkerWithWaitList(queue, 0, NULL, NULL), CL_OUT_OF_RESOURCES);
    CHECK(strstr(last_report, "clEnqueueMarkerWithWaitList") && strstr(last_report, "bug"));
    still_works();
}

static char order[8];

static void CL_CALLBACK note(void *object, void *letter) {
    (void)object;
    strcat(order, letter);
}

static void released_in_flight(void) {
    enum { ITEMS = 1 << 14 };
    static cl_uint data[ITEMS] __attribute__((aligned(4096))), found[ITEMS];
    open_devices();
    cl_mem buffer = MAKE(clCreateBuffer, context, CL_MEM_USE_HOST_PTR, sizeof data, data);
    OK(clSetMemObjectDestructorCallback(buffer, (void *)note, "b"));
    OK(clSetMemObjectDestructorCallback(buffer, (void *)note, "a"));
    OK(clSetContextDestructorCallback(context, (void *)note, "c"));
    cl_kernel kernel = make_kernel(SLOW);
    cl_event gate = MAKE(clCreateUserEvent, context), done;
    OK(clEnqueueBarrierWithWaitList(queue, 1, &gate, NULL));
    OK(launch(kernel, buffer, ITEMS, NULL));
    OK(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, sizeof found, found, 0, NULL, &done));
    OK(clReleaseKernel(kernel));
    OK(clReleaseMemObject(buffer));
    OK(clReleaseCommandQueue(queue));
    OK(clReleaseContext(context));
    EQUAL(order[0], 0);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clReleaseEvent(gate));
    OK(clWaitForEvents(1, &done));
    OK(clReleaseEvent(done));
    cl_uint x = 0;
    for (int i = 0; i < 2000; i++) x = x * 1664525 + (x >> 9) + 1;
    for (int i = 0; i < ITEMS; i++) EQUAL(found[i], x);
    EVENTUALLY(!strcmp(order, "abc"));
}

static void failure_reaches_dependants(void) {
    open_devices();
    cl_mem buffer = filled(4, 5);
    cl_event gate = MAKE(clCreateUserEvent, context), first, second, elsewhere;
    OK(clEnqueueFillBuffer(queue, buffer, &(int){6}, 4, 0, 4, 1, &gate, &first));
    OK(clEnqueueFillBuffer(queue, buffer, &(int){7}, 4, 0, 4, 0, NULL, &second));
    cl_command_queue other = make_queue(devices[0], CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    OK(clEnqueueFillBuffer(other, buffer, &(int){8}, 4, 0, 4, 1, &second, &elsewhere));
    /* An out-of-order queue goes on past a command that waits. */
    int value;
    OK(clEnqueueReadBuffer(other, filled(4, 9), CL_TRUE, 0, 4, &value, 0, NULL, NULL));
    OK(clSetUserEventStatus(gate, -77));
    EQUAL(clWaitForEvents(1, &elsewhere), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    EQUAL(status_of(gate), -77);
    CHECK(status_of(first) < 0 && status_of(second) < 0);
    expect_all(buffer, 4, 5);
}

/* The failing commands cannot end before the kernel does, so the read is enqueued behind them. */
static void commands_after_a_failure_run(void) {
    open_devices();
    cl_mem buffer = filled(4, 5);
    cl_event gate = MAKE(clCreateUserEvent, context), behind;
    OK(launch(make_kernel(SLOW), filled(1 << 16, 0), 1 << 14, NULL));
    OK(clEnqueueFillBuffer(queue, buffer, &(int){6}, 4, 0, 4, 1, &gate, NULL));
    OK(clEnqueueFillBuffer(queue, buffer, &(int){7}, 4, 0, 4, 0, NULL, &behind));
    OK(clSetUserEventStatus(gate, -1));
    expect_all(buffer, 4, 5);
    CHECK(status_of(behind) < 0);
}

static int callbacks_seen;

static void CL_CALLBACK use_opencl(cl_event event, cl_int status, void *wanted) {
    EQUAL(status, (intptr_t)wanted);
    CHECK(status_of(event) <= status);
    still_works();
    __atomic_fetch_add(&callbacks_seen, 1, __ATOMIC_SEQ_CST);
}

static void callbacks_call_opencl(void) {
    open_devices();
    cl_event gate = MAKE(clCreateUserEvent, context), event;
    OK(clEnqueueFillBuffer(queue, filled(4, 0), &(int){1}, 4, 0, 4, 1, &gate, &event));
    for (intptr_t status = CL_COMPLETE; status <= CL_SUBMITTED; status++)
        OK(clSetEventCallback(event, status, use_opencl, (void *)status));
    OK(clReleaseEvent(event));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    EVENTUALLY(callbacks_seen == 3);
}

/* A driver that ends long loops early fails the kernel. Any other gets the right count. */
static void long_loop(void) {
    open_devices();
    cl_kernel kernel = make_kernel("kernel void k(global uint *v) {\n"
                                   "    uint x = 1;\n"
                                   "    for (uint i = 0; i < *v; i++) x = x * 5 + (x >> 7);\n"
                                   "    *v = x;\n"
                                   "}");
    cl_mem buffer = filled(4, 100000);
    OK(launch(kernel, buffer, 1, NULL));
    /* The failure must not depend on whether the read is enqueued before it. */
    usleep(500000);
    cl_uint found, x = 1;
    for (int i = 0; i < 100000; i++) x = x * 5 + (x >> 7);
    if (clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 4, &found, 0, NULL, NULL) == CL_SUCCESS) {
        EQUAL(found, x);
    } else {
        char name[256];
        OK(clGetDeviceInfo(devices[0], CL_DEVICE_NAME, sizeof name, name, NULL));
        CHECK(strstr(name, "llvmpipe"));
    }
    still_works();
}

static void large_transfers(void) {
    enum { ROW = 5003, ROWS = 3001, PITCH = 5100, SIZE = PITCH * ROWS };
    open_devices();
    unsigned char *data = malloc(SIZE), *found = calloc(SIZE, 1);
    for (size_t i = 0; i < SIZE; i++) data[i] = i * 2654435761u >> 24;
    cl_mem buffer = MAKE(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, SIZE, data);
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 3, SIZE - 3, found, 0, NULL, NULL));
    CHECK(!memcmp(found, data + 3, SIZE - 3));

    size_t origin[3] = {7, 0, 0}, zero[3] = {0}, region[3] = {ROW, ROWS, 1};
    OK(clEnqueueWriteBufferRect(queue, buffer, CL_FALSE, origin, zero, region, PITCH, 0, 0, 0, data, 0, NULL, NULL));
    cl_command_queue last = make_queue(devices[device_count - 1], 0);
    OK(clFinish(queue));
    unsigned char *mapped = MAKE(clEnqueueMapBuffer, last, buffer, CL_TRUE, CL_MAP_READ, 0, SIZE, 0, NULL, NULL);
    for (size_t i = 0; i < SIZE; i++) {
        size_t x = i % PITCH - 7;
        EQUAL(mapped[i], data[x < ROW ? i / PITCH * ROW + x : i]);
    }
    OK(clEnqueueReadBufferRect(last, buffer, CL_TRUE, origin, zero, region, PITCH, 0, 0, 0, found, 0, NULL, NULL));
    CHECK(!memcmp(found, data, ROW * ROWS));
}

static void idle(void) {
    open_devices();
    still_works();
    usleep(200000);
    double before = seconds(CLOCK_PROCESS_CPUTIME_ID);
    usleep(500000);
    CHECK(seconds(CLOCK_PROCESS_CPUTIME_ID) - before < 0.005);
}

/* A driver that has compiled once has exit handlers that are newer than the library's own. */
static void exit_with_work_queued(void) {
    open_devices();
    still_works();
    cl_mem buffer = filled(1 << 16, 0);
    for (int i = 0; i < 5; i++) OK(launch(make_kernel(SLOW), buffer, 1 << 14, NULL));
    cl_event gate = MAKE(clCreateUserEvent, context);
    OK(clEnqueueMarkerWithWaitList(queue, 1, &gate, NULL));
}

static cl_mem late_buffer;
static cl_kernel late_kernel;

static void late_calls(void) {
    cl_device_type type;
    OK(clGetDeviceInfo(devices[0], CL_DEVICE_TYPE, sizeof type, &type, NULL));
    if (type == CL_DEVICE_TYPE_CPU) {
        OK(launch(late_kernel, late_buffer, 1, NULL));
        expect_all(late_buffer, 4, 3);
    } else {
        /* A GPU's driver has shut down by now. */
        cl_uint word;
        EQUAL(clEnqueueReadBuffer(queue, late_buffer, CL_TRUE, 0, 4, &word, 0, NULL, NULL), CL_OUT_OF_RESOURCES);
    }
    OK(clFinish(queue));
    OK(clReleaseKernel(late_kernel));
    OK(clReleaseMemObject(late_buffer));
    OK(clReleaseCommandQueue(queue));
    OK(clReleaseContext(context));
}

/* Like a static destructor, the handler is registered before OpenCL is loaded and so runs after its own. */
static void calls_at_exit(void) {
    atexit(late_calls);
    open_devices();
    late_buffer = filled(4, 1);
    late_kernel = make_kernel(ADD);
    OK(launch(late_kernel, late_buffer, 1, NULL));
}

static void in_child(void (*work)(void)) {
    pid_t child = fork();
    if (child == 0) {
        work();
        exit(0);
    }
    int status;
    waitpid(child, &status, 0);
    EQUAL(status, 0);
}

static void from_scratch(void) {
    open_devices();
    still_works();
}

static void refused(void) {
    EQUAL(clFinish(queue), CL_OUT_OF_RESOURCES);
    EQUAL(clGetDeviceIDs(NULL, CL_DEVICE_TYPE_ALL, 1, devices, NULL), CL_OUT_OF_RESOURCES);
    /* The drivers' own exit handlers wait for threads that the child does not have. */
    _exit(0);
}

static void forks(void) {
    in_child(from_scratch);
    from_scratch();
    in_child(refused);
    still_works();
}

/* The platform, the device and kernels agree on it. */
static void version(void) {
    int minor = getenv("VULCL_VERSION") ? 0 : 1;
    open_devices();
    cl_version numbers[2];
    OK(clGetPlatformInfo(platform, CL_PLATFORM_NUMERIC_VERSION, sizeof *numbers, numbers, NULL));
    OK(clGetDeviceInfo(devices[0], CL_DEVICE_NUMERIC_VERSION, sizeof *numbers, numbers + 1, NULL));
    for (int i = 0; i < 2; i++) EQUAL(numbers[i], CL_MAKE_VERSION(3, minor, 0));
    cl_kernel kernel = make_kernel("kernel void k(global int *v, local int *unused) { *v = __OPENCL_VERSION__; }");
    EQUAL(clSetKernelArg(kernel, 1, 0, NULL), minor ? CL_SUCCESS : CL_INVALID_ARG_SIZE);
    if (!minor) OK(clSetKernelArg(kernel, 1, 4, NULL));
    cl_mem buffer = filled(4, 0);
    OK(launch(kernel, buffer, 1, NULL));
    expect_all(buffer, 4, 300 + 10 * minor);
}

int main(int argc, char **argv) {
    static const Scenario scenarios[] = {
        SCENARIO(out_of_device_memory), SCENARIO(out_of_host_memory), SCENARIO(lost_device), SCENARIO(panic),
        SCENARIO(released_in_flight), SCENARIO(failure_reaches_dependants), SCENARIO(callbacks_call_opencl),
        SCENARIO(long_loop), SCENARIO(large_transfers), SCENARIO(idle), SCENARIO(exit_with_work_queued),
        SCENARIO(commands_after_a_failure_run), SCENARIO(calls_at_exit), SCENARIO(forks), SCENARIO(version),
    };
    return run_named(scenarios, COUNT(scenarios), argc, argv);
}
