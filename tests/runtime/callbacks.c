/* Callbacks: what they may call, when they have run, and how deep they nest. */
#include "common.h"

static atomic_int calls;

static void CL_CALLBACK use_opencl(cl_event event, cl_int status, void *wanted) {
    EQUAL(status, (intptr_t)wanted);
    CHECK(status_of(event) <= status);
    still_works();
    calls++;
}

SCENARIO(callbacks_call_opencl) {
    open_devices();
    cl_event gate = MAKE(clCreateUserEvent, context), event;
    OK(clEnqueueFillBuffer(queue, filled(4, 0), &(int){1}, 4, 0, 4, 1, &gate, &event));
    for (intptr_t status = CL_COMPLETE; status <= CL_SUBMITTED; status++)
        OK(clSetEventCallback(event, status, use_opencl, (void *)status));
    OK(clReleaseEvent(event));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    EVENTUALLY(calls == 3);
}

/* The chains below have each callback bring about the next. */

enum { MOST_NESTED = 8 };
static _Thread_local int depth;
static pthread_t main_thread;
static cl_mem buffer;

static void read_once_more(void);

static void CL_CALLBACK after_read(cl_event event, cl_int status, void *data) {
    OK(status);
    CHECK(!pthread_equal(pthread_self(), main_thread));
    EQUAL(++depth, 1);
    if (++calls < 20000) read_once_more();
    depth--;
}

/* So small a read has often ended before its callback is set. */
static void read_once_more(void) {
    static cl_int value;
    cl_event event;
    OK(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, sizeof value, &value, 0, NULL, &event));
    OK(clSetEventCallback(event, CL_COMPLETE, after_read, NULL));
    OK(clReleaseEvent(event));
    OK(clFlush(queue));
}

SCENARIO(chain_of_event_callbacks) {
    open_devices();
    main_thread = pthread_self();
    buffer = filled(4, 1);
    OK(clFinish(queue));
    read_once_more();
    EVENTUALLY(calls == 20000);
}

static void CL_CALLBACK release_next(cl_mem released, void *next) {
    CHECK(++depth <= MOST_NESTED);
    if (next) OK(clReleaseMemObject(next));
    depth--;
    calls++;
}

SCENARIO(chain_of_destructors) {
    open_devices();
    cl_mem newest = NULL;
    for (int i = 0; i < 10000; i++) {
        cl_mem next = newest;
        newest = MAKE(clCreateBuffer, context, 0, 4, NULL);
        OK(clSetMemObjectDestructorCallback(newest, release_next, next));
    }
    OK(clReleaseMemObject(newest));
    EVENTUALLY(calls == 10000);
}

static void CL_CALLBACK build_next(cl_program built, void *left) {
    CHECK(++depth <= MOST_NESTED);
    if (left) {
        const char *source = "kernel void k() {}";
        cl_program next = MAKE(clCreateProgramWithSource, context, 1, &source, NULL);
        OK(clBuildProgram(next, 0, NULL, NULL, build_next, (void *)((intptr_t)left - 1)));
    }
    if (built) {
        OK(clReleaseKernel(MAKE(clCreateKernel, built, "k")));
        OK(clReleaseProgram(built));
        calls++;
    }
    depth--;
}

SCENARIO(chain_of_builds) {
    open_devices();
    /* The first call is no callback. */
    depth = -1;
    build_next(NULL, (void *)200);
    EVENTUALLY(calls == 200);
}

static void make_an_error(void) { CHECK(!clCreateBuffer(context, 0, 0, NULL, NULL)); }

static void CL_CALLBACK err_again(const char *sentence, const void *info, size_t size, void *data) {
    CHECK(++depth <= MOST_NESTED);
    if (++calls < 1000) make_an_error();
    depth--;
}

SCENARIO(chain_of_error_reports) {
    open_devices();
    context = MAKE(clCreateContext, NULL, 1, devices, err_again, NULL);
    make_an_error();
    EVENTUALLY(calls == 1000);
}

static void CL_CALLBACK wait_then_signal(cl_event unused, cl_int status, void *data) {
    cl_properties properties[] = {SEMAPHORE_TYPE, BINARY, 0};
    Semaphore semaphore = MAKE(khr.CreateSemaphoreWithProperties, context, properties);
    cl_command_queue signaller = make_queue(devices[0], 0);
    cl_event gate = MAKE(clCreateUserEvent, context), waited;
    OK(khr.EnqueueWaitSemaphores(queue, 1, &semaphore, NULL, 0, NULL, &waited));
    OK(khr.EnqueueSignalSemaphores(signaller, 1, &semaphore, NULL, 1, &gate, NULL));
    CHECK(status_of(waited) > CL_COMPLETE);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(signaller));
    OK(clFinish(queue));
    EQUAL(status_of(waited), CL_COMPLETE);
    calls++;
}

/* Passing a signal on to its wait must not need the thread that runs callbacks. */
SCENARIO(semaphore_in_a_callback) {
    open_devices();
    wait_then_signal(NULL, CL_COMPLETE, NULL);
    cl_event trigger = MAKE(clCreateUserEvent, context);
    OK(clSetEventCallback(trigger, CL_COMPLETE, wait_then_signal, NULL));
    OK(clSetUserEventStatus(trigger, CL_COMPLETE));
    EVENTUALLY(calls == 2);
}

static void CL_CALLBACK free_slowly(cl_command_queue on, cl_uint count, void **pointers, void *data) {
    usleep(100000);
    clSVMFree(context, pointers[0]);
    calls++;
}

SCENARIO(free_function_is_its_commands_work) {
    open_devices();
    void *shared = clSVMAlloc(context, 0, 64, 0);
    cl_event gate = MAKE(clCreateUserEvent, context);
    OK(clEnqueueSVMFree(queue, 1, &shared, free_slowly, NULL, 1, &gate, NULL));
    EQUAL(calls, 0);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(queue));
    EQUAL(calls, 1);
}

static char destroyed[8];

static void CL_CALLBACK note_buffer(cl_mem object, void *letter) { strcat(destroyed, letter); }
static void CL_CALLBACK note_context(cl_context object, void *letter) { strcat(destroyed, letter); }

/* Destructors run after the commands that hold their objects, newest first, and the context's last. */
SCENARIO(released_in_flight) {
    enum { ITEMS = 1 << 14 };
    static cl_uint data[ITEMS] __attribute__((aligned(4096))), found[ITEMS];
    open_devices();
    buffer = MAKE(clCreateBuffer, context, CL_MEM_USE_HOST_PTR, sizeof data, data);
    OK(clSetMemObjectDestructorCallback(buffer, note_buffer, "b"));
    OK(clSetMemObjectDestructorCallback(buffer, note_buffer, "a"));
    OK(clSetContextDestructorCallback(context, note_context, "c"));
    cl_kernel kernel = make_scrambler();
    cl_event gate = MAKE(clCreateUserEvent, context), done;
    OK(clEnqueueBarrierWithWaitList(queue, 1, &gate, NULL));
    OK(launch(kernel, buffer, ITEMS, NULL));
    OK(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, sizeof found, found, 0, NULL, &done));
    OK(clReleaseKernel(kernel));
    OK(clReleaseMemObject(buffer));
    OK(clReleaseCommandQueue(queue));
    OK(clReleaseContext(context));
    EQUAL(strlen(destroyed), 0);

    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clReleaseEvent(gate));
    OK(clWaitForEvents(1, &done));
    OK(clReleaseEvent(done));
    cl_uint expected = scrambled(0);
    for (int i = 0; i < ITEMS; i++) EQUAL(found[i], expected);
    EVENTUALLY(strcmp(destroyed, "abc") == 0);
}
