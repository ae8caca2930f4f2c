/* What waits for what: markers, barriers, semaphores and failed events. */
#include "common.h"

static cl_event fill_after(cl_command_queue on, cl_mem buffer, cl_int value, cl_event gate) {
    cl_event event;
    OK(clEnqueueFillBuffer(on, buffer, &value, sizeof value, 0, sizeof value, gate ? 1 : 0,
                           gate ? &gate : NULL, &event));
    return event;
}

static void expect_waiting(cl_command_queue on, cl_event event) {
    OK(clFlush(on));
    usleep(50000);
    CHECK(status_of(event) > CL_COMPLETE);
}

/* An out-of-order queue with one command, which waits for `gate` and then writes 1 to `buffer`. */
typedef struct {
    cl_command_queue queue;
    cl_mem buffer;
    cl_event gate;
} HeldQueue;

static HeldQueue hold_queue(void) {
    open_devices();
    HeldQueue held = {make_queue(devices[0], CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE),
                      MAKE(clCreateBuffer, context, 0, 4, NULL), MAKE(clCreateUserEvent, context)};
    fill_after(held.queue, held.buffer, 1, held.gate);
    return held;
}

SCENARIO(marker_follows_all_and_holds_nothing) {
    HeldQueue held = hold_queue();
    cl_event marker;
    OK(clEnqueueMarkerWithWaitList(held.queue, 0, NULL, &marker));
    cl_event later = fill_after(held.queue, held.buffer, 2, NULL);
    OK(clWaitForEvents(1, &later));
    expect_waiting(held.queue, marker);
    OK(clSetUserEventStatus(held.gate, CL_COMPLETE));
    OK(clWaitForEvents(1, &marker));
    EQUAL(read_int(held.buffer, 0), 1);
}

SCENARIO(barrier_follows_all_and_holds_all) {
    HeldQueue held = hold_queue();
    OK(clEnqueueBarrierWithWaitList(held.queue, NO_EVENTS));
    cl_event later = fill_after(held.queue, held.buffer, 2, NULL);
    expect_waiting(held.queue, later);
    OK(clSetUserEventStatus(held.gate, CL_COMPLETE));
    OK(clFinish(held.queue));
    EQUAL(read_int(held.buffer, 0), 2);
}

SCENARIO(markers_and_barriers_with_lists_follow_only_those) {
    HeldQueue held = hold_queue();
    cl_event listed = MAKE(clCreateUserEvent, context), waiting[2];
    OK(clEnqueueMarkerWithWaitList(held.queue, 1, &listed, &waiting[0]));
    OK(clEnqueueBarrierWithWaitList(held.queue, 1, &listed, NULL));
    waiting[1] = fill_after(held.queue, held.buffer, 2, NULL);
    for (int i = 0; i < 2; i++) expect_waiting(held.queue, waiting[i]);
    OK(clSetUserEventStatus(listed, CL_COMPLETE));
    OK(clWaitForEvents(2, waiting));
    EQUAL(read_int(held.buffer, 0), 2);
    OK(clSetUserEventStatus(held.gate, CL_COMPLETE));
    OK(clFinish(held.queue));
    EQUAL(read_int(held.buffer, 0), 1);
}

SCENARIO(failure_reaches_dependants) {
    open_devices();
    cl_mem buffer = filled(4, 5);
    cl_command_queue other = make_queue(devices[0], CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    cl_event gate = MAKE(clCreateUserEvent, context);
    cl_event first = fill_after(queue, buffer, 6, gate);
    cl_event second = fill_after(queue, buffer, 7, NULL);
    cl_event elsewhere = fill_after(other, buffer, 8, second);
    /* An out-of-order queue goes on past a command that waits. */
    int value;
    OK(clEnqueueReadBuffer(other, filled(4, 9), CL_TRUE, 0, 4, &value, NO_EVENTS));
    OK(clSetUserEventStatus(gate, -77));
    EQUAL(clWaitForEvents(1, &elsewhere), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    EQUAL(status_of(gate), -77);
    CHECK(status_of(first) < 0 && status_of(second) < 0);
    expect_all(buffer, 4, 5);
}

/* The failing commands cannot end before the kernel does, so the read is enqueued behind them. */
SCENARIO(commands_after_a_failure_run) {
    open_devices();
    cl_mem buffer = filled(4, 5);
    cl_event gate = MAKE(clCreateUserEvent, context);
    OK(launch(make_scrambler(), filled(64 * KIB, 0), 16 * KIB, NULL));
    fill_after(queue, buffer, 6, gate);
    cl_event behind = fill_after(queue, buffer, 7, NULL);
    OK(clSetUserEventStatus(gate, -1));
    expect_all(buffer, 4, 5);
    CHECK(status_of(behind) < 0);
}

typedef struct {
    Semaphore semaphore;
    cl_mem buffer;
    atomic_int found;
} Waiter;

static void *read_after_wait(void *data) {
    Waiter *waiter = data;
    cl_command_queue own = make_queue(devices[0], 0);
    cl_int value;
    OK(khr.EnqueueWaitSemaphores(own, 1, &waiter->semaphore, NULL, NO_EVENTS));
    OK(clEnqueueReadBuffer(own, waiter->buffer, CL_TRUE, 0, sizeof value, &value, NO_EVENTS));
    waiter->found = value;
    return NULL;
}

/* Vulkan forbids submitting a wait on a binary semaphore before its signal, and the device may hang if it is.
 * The wait has a thread of its own, since its call may block until the signal's. */
SCENARIO(wait_precedes_signal_of_an_exportable_semaphore) {
    open_devices();
    cl_properties properties[] = {SEMAPHORE_TYPE, BINARY, SEMAPHORE_EXPORT_TYPES, SEMAPHORE_FD, 0, 0};
    Waiter waiter = {MAKE(khr.CreateSemaphoreWithProperties, context, properties), filled(4, 0)};
    for (int round = 1; round <= 3; round++) {
        pthread_t thread;
        OK(pthread_create(&thread, NULL, read_after_wait, &waiter));
        usleep(100000);
        still_works();
        EQUAL(waiter.found, round - 1);
        fill_after(queue, waiter.buffer, round, NULL);
        OK(khr.EnqueueSignalSemaphores(queue, 1, &waiter.semaphore, NULL, NO_EVENTS));
        OK(clFlush(queue));
        EVENTUALLY(waiter.found == round);
        OK(pthread_join(thread, NULL));
    }
}
