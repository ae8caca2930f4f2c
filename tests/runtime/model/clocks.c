/* Kernels that read the device's clock. Each has a buffer of its own, so no hazard orders them: only their
 * queue does, or an event. The runtime may let them overtake each other, but not on a profiled queue. */
#include "executor.h"

/* Lavapipe's clock has only 32 bits, so only those are compared, of readings that lie within so many seconds.
 */
static const double LONGEST_GAP = 1;

cl_int enqueue_clock(Thread *thread, const Step *step, const Call *call) {
    Object *object = &thread->run->objects[number_of(thread->run->program, step)];
    if (!object->memory) object->memory = MAKE(clCreateBuffer, session.context, 0, sizeof(cl_uint), NULL);
    object->reading.enqueued = seconds(CLOCK_MONOTONIC);
    cl_kernel kernel = session.clock_kernels[thread->index];
    SET(kernel, 0, object->memory);
    return clEnqueueNDRangeKernel(call->queue, kernel, 1, NULL, &(size_t){1}, NULL, call->wait_count,
                                  call->wait_count ? call->waits : NULL, call->event);
}

void apply_clock(Reading *reading, Outcome outcome) {
    reading->is_taken = outcome == SUCCEEDED;
    reading->settled = seconds(CLOCK_MONOTONIC);
}

/* Whether the kernel of step `later` may start only when that of `earlier` has run. */
static bool must_follow(const Run *run, int earlier, int later) {
    const Step *first = &run->program->steps[earlier], *second = &run->program->steps[later];
    bool is_same_device = first->queue % session.device_count == second->queue % session.device_count;
    bool depends = first->queue == second->queue || run->objects[later].reading.awaited == earlier;
    return second->queue == PROFILED_QUEUE && first->thread == second->thread && is_same_device && depends;
}

static bool is_before(const Reading *a, const Reading *b) {
    bool are_close = a->settled - b->enqueued < LONGEST_GAP && b->settled - a->enqueued < LONGEST_GAP;
    return a->is_taken && b->is_taken && are_close && (cl_int)(a->ticks - b->ticks) < 0;
}

void check_clocks(Thread *thread) {
    Run *run = thread->run;
    for (int number = 1; number <= run->program->length; number++) {
        const Step *step = &run->program->steps[number];
        Object *object = &run->objects[number];
        if (step->kind != CLOCK || step->thread != thread->index || !object->memory) continue;
        OK(clEnqueueReadBuffer(session.queues[step->queue], object->memory, CL_TRUE, 0, sizeof(cl_uint),
                               &object->reading.ticks, 0, NULL, NULL));
        OK(clReleaseMemObject(object->memory));
        for (int earlier = 1; earlier < number; earlier++)
            if (must_follow(run, earlier, number) &&
                is_before(&object->reading, &run->objects[earlier].reading))
                fail(thread, "#%d is profiled, and ran before #%d, which it depends on", number, earlier);
    }
}
