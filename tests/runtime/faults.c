/* Failures of the driver and the device, which VULCL_FAULT injects. */
#include "common.h"

/* Repeats a statement that sets `status` until it has memory, and counts its failures. */
#define REPEAT_IF_REFUSED(statement) \
    for (statement; status != CL_SUCCESS; statement) { \
        EQUAL(status, CL_OUT_OF_HOST_MEMORY); \
        refusals++; \
    }

/* With host_memory=N. A call that the fault strikes either gets over it, or reports it and succeeds when
 * repeated. */
SCENARIO(out_of_host_memory) {
    static int data[MIB / 4];
    open_devices();
    cl_kernel kernel =
        make_kernel("constant int one[] = {1, 1, 1};\n"
                    "kernel void k(global int *v) { v[get_global_id(0)] += one[get_global_id(0) % 3]; }");
    int refusals = 0;
    cl_int status, *mapped;
    cl_mem buffer, small;
    REPEAT_IF_REFUSED(buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, MIB, data, &status));
    REPEAT_IF_REFUSED(small = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 64, data, &status));
    REPEAT_IF_REFUSED(status = launch(kernel, buffer, COUNT(data), NULL));
    REPEAT_IF_REFUSED(
        mapped = clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_READ, 0, MIB, NO_EVENTS, &status));
    for (size_t i = 0; i < COUNT(data); i++) EQUAL(mapped[i], 1);
    REPEAT_IF_REFUSED(status = clEnqueueUnmapMemObject(queue, buffer, mapped, NO_EVENTS));
    for (int i = 0; i < 16; i++) REPEAT_IF_REFUSED(clCreateBuffer(context, 0, 64, NULL, &status));
    CHECK(refusals <= 1);
    expect_all(buffer, MIB, 1);
    expect_all(small, 64, 0);
}

/* Each launch is still running when the host waits for it, and must run once. */
static void scramble_in_rounds(void) {
    enum { ITEMS = 4096 };
    open_devices();
    cl_kernel kernel = make_scrambler();
    cl_mem buffer = filled(ITEMS * 4, 1);
    cl_uint expected = 1;
    for (int round = 0; round < 8; round++) {
        cl_event event;
        OK(launch(kernel, buffer, ITEMS, &event));
        OK(clWaitForEvents(1, &event));
        expected = scrambled(expected);
        expect_all(buffer, ITEMS * 4, expected);
    }
}

/* With submission=N. Vulkan lets a submission that ran out of memory be repeated. */
SCENARIO(refused_submission) { scramble_in_rounds(); }

/* With opening=N, once or twice. */
SCENARIO(refused_opening) { scramble_in_rounds(); }

/* With opening=N for each of one call's tries. */
SCENARIO(device_opens_after_a_failed_context) {
    cl_int status;
    OK(clGetDeviceIDs(NULL, CL_DEVICE_TYPE_ALL, 1, devices, NULL));
    CHECK(!clCreateContext(NULL, 1, devices, NULL, NULL, &status));
    EQUAL(status, CL_OUT_OF_RESOURCES);
    scramble_in_rounds();
}

/* With wait=N. A wait that fails says nothing of whether the work has ended. */
SCENARIO(failed_wait) { scramble_in_rounds(); }

enum { LAUNCHES = 10 };

/* With batch=N. */
SCENARIO(failed_batch_fails_its_event) {
    open_devices();
    cl_kernel kernel = make_incrementer();
    cl_mem counter = filled(4, 0);
    OK(clFinish(queue));
    int failures = 0;
    for (int i = 0; i < LAUNCHES; i++) {
        cl_event event;
        OK(launch(kernel, counter, 1, &event));
        if (clWaitForEvents(1, &event) == CL_SUCCESS) continue;
        CHECK(status_of(event) < 0);
        failures++;
    }
    EQUAL(failures, 1);
    EQUAL(read_int(counter, 0), LAUNCHES - 1);
    still_works();
}

/* With batch=N. The failure of a command with no event is reported by the next blocking call, which reads
 * nothing. */
SCENARIO(failed_batch_fails_the_next_read) {
    open_devices();
    cl_kernel kernel = make_incrementer();
    cl_mem counter = filled(4, 0);
    OK(clFinish(queue));
    int failures = 0, last = 0;
    for (int i = 0; i < LAUNCHES; i++) {
        int value = -1;
        OK(launch(kernel, counter, 1, NULL));
        if (clEnqueueReadBuffer(queue, counter, CL_TRUE, 0, sizeof value, &value, NO_EVENTS) == CL_SUCCESS) {
            EQUAL(value, ++last);
        } else {
            EQUAL(value, -1);
            failures++;
            /* The batch that failed may have held the read alone. */
            last = read_int(counter, 0);
        }
    }
    EQUAL(failures, 1);
    CHECK(last >= LAUNCHES - 1);
    still_works();
}

static void *wait_for(void *event) { return (void *)(intptr_t)clWaitForEvents(1, (cl_event *)&event); }

/* Launches until the device is lost, and returns the last event. */
static cl_event lose_device(cl_kernel kernel, cl_mem buffer) {
    cl_event event = NULL;
    for (int i = 0; launch(kernel, buffer, 1024, &event) == CL_SUCCESS; i++) {
        CHECK(i < 100);
        clFlush(queue);
    }
    return event;
}

/* With device_lost=N. */
SCENARIO(lost_device) {
    open_devices();
    cl_event gate = MAKE(clCreateUserEvent, context), gated;
    OK(clEnqueueMarkerWithWaitList(make_queue(devices[0], 0), 1, &gate, &gated));
    pthread_t waiter;
    OK(pthread_create(&waiter, NULL, wait_for, gated));

    cl_mem buffer = MAKE(clCreateBuffer, context, 0, 4096, NULL);
    cl_kernel kernel = make_incrementer();
    cl_event event = lose_device(kernel, buffer);
    EQUAL(clWaitForEvents(1, &event), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    EQUAL(status_of(event), CL_OUT_OF_RESOURCES);
    EQUAL(clFinish(queue), CL_OUT_OF_RESOURCES);
    int value;
    EQUAL(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 4, &value, NO_EVENTS), CL_OUT_OF_RESOURCES);
    void *result;
    OK(pthread_join(waiter, &result));
    EQUAL((intptr_t)result, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    EVENTUALLY(status_of(gated) < 0);
    OK(clReleaseMemObject(buffer));
    OK(clReleaseKernel(kernel));
    OK(clReleaseCommandQueue(queue));
    OK(clReleaseContext(context));
}

/* With device_lost=N. The old context stays lost, and need not be released first. */
SCENARIO(new_context_after_a_loss) {
    open_devices();
    lose_device(make_incrementer(), MAKE(clCreateBuffer, context, 0, 4096, NULL));
    cl_command_queue lost = queue;
    open_devices();
    still_works();
    EQUAL(clFinish(lost), CL_OUT_OF_RESOURCES);
}

/* With panic=1. */
SCENARIO(panic) {
    open_devices();
    EQUAL(clEnqueueMarkerWithWaitList(queue, NO_EVENTS), CL_OUT_OF_RESOURCES);
    CHECK(strstr(last_report, "clEnqueueMarkerWithWaitList") && strstr(last_report, "bug"));
    still_works();
}

/* A driver that ends long loops early fails the kernel. Any other gets the right count. */
SCENARIO(long_loop) {
    enum { TRIPS = 100000 };
    open_devices();
    cl_kernel kernel = make_kernel("kernel void k(global uint *v) {\n"
                                   "    uint x = 1;\n"
                                   "    for (uint i = 0; i < *v; i++) x = x * 5 + (x >> 7);\n"
                                   "    *v = x;\n"
                                   "}");
    cl_mem buffer = filled(4, TRIPS);
    OK(launch(kernel, buffer, 1, NULL));
    /* The failure must not depend on whether the read is enqueued before it. */
    usleep(500000);
    cl_uint found, expected = 1;
    for (int i = 0; i < TRIPS; i++) expected = expected * 5 + (expected >> 7);
    if (clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 4, &found, NO_EVENTS) == CL_SUCCESS) {
        EQUAL(found, expected);
    } else {
        char name[256];
        OK(clGetDeviceInfo(devices[0], CL_DEVICE_NAME, sizeof name, name, NULL));
        CHECK(strstr(name, "llvmpipe"));
    }
    still_works();
}

/* The work-item ends there, and the launch fails. */
SCENARIO(trap) {
    open_devices();
    cl_kernel kernel = make_kernel("void check(int x) { if (x == 3) __builtin_trap(); }\n"
                                   "kernel void k(global int *v) {\n"
                                   "    for (int i = 0; i <= get_global_id(0); i++) check(i);\n"
                                   "    v[get_global_id(0)] += 1;\n"
                                   "}");
    cl_mem buffer = filled(16, 0);
    cl_event event;
    OK(launch(kernel, buffer, 3, &event));
    OK(clWaitForEvents(1, &event));
    OK(launch(kernel, buffer, 4, &event));
    EQUAL(clWaitForEvents(1, &event), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    queue = make_queue(devices[0], 0);
    EQUAL(read_int(buffer, 2), 2);
    EQUAL(read_int(buffer, 3), 0);
}
