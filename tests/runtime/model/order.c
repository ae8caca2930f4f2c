/* Enqueues a command after the earlier ones that it conflicts with, by the weakest means that OpenCL has. */
#include "executor.h"

static void wait_for(Call *call, cl_event event) { call->waits[call->wait_count++] = event; }

/* Enqueues a marker or a barrier that follows all of a queue's commands. It stands in for those with no
 * event. */
static cl_int fence(Thread *thread, int queue, Kind kind) {
    static const Step FENCE = {.kind = MARKER};
    Command command = {.step = &FENCE, .queue = queue, .may_fail = queue_may_fail(thread, queue)};
    cl_int status = kind == BARRIER
                        ? clEnqueueBarrierWithWaitList(session.queues[queue], 0, NULL, &command.event)
                        : clEnqueueMarkerWithWaitList(session.queues[queue], 0, NULL, &command.event);
    if (status != CL_SUCCESS) return status;
    for (Command *old = thread->pending; old < thread->pending + thread->pending_count; old++) {
        if (old->is_settled || old->queue != queue || old->event || old->marker) continue;
        OK(clRetainEvent(command.event));
        old->marker = command.event;
        old->marker_may_fail = command.may_fail;
    }
    thread->pending[thread->pending_count++] = command;
    progress->commands++;
    return CL_SUCCESS;
}

/* `old` has an event, or a marker that stands in for it. */
static void follow(Command *command, Call *call, const Command *old) {
    wait_for(call, old->event ? old->event : old->marker);
    if (old->event) command->awaited = old->event;
    command->must_fail |= old->event && old->must_fail;
    command->may_fail |= old->event ? old->may_fail : old->marker_may_fail;
}

static cl_int follow_conflicts(Thread *thread, Command *command, Call *call) {
    bool has_barrier = false;
    int count = thread->pending_count;
    for (Command *old = thread->pending; old < thread->pending + count; old++) {
        if (old->is_settled || are_unordered_maps(old->step, command->step)) continue;
        /* A command must not use the pointer of a failed map, and only a wait list makes it fail too. */
        bool needs_success =
            command->step->kind != UNMAP && uses_mapping_of(thread->run->program, &command->accesses, old);
        if (!needs_success && !accesses_conflict(&old->accesses, &command->accesses)) continue;
        bool is_same_queue = old->queue == command->queue;
        if (is_same_queue && (is_in_order(old->queue) || has_barrier) && !(needs_success && old->event))
            continue;

        if (!old->event && !old->marker) {
            has_barrier |= is_same_queue;
            cl_int status = fence(thread, old->queue, is_same_queue ? BARRIER : MARKER);
            if (status != CL_SUCCESS) return status;
            if (is_same_queue) continue;
        }
        follow(command, call, old);
    }
    return CL_SUCCESS;
}

/* A reading of the clock waits for the one before it, though they have no bytes in common. */
static void follow_last_clock(Thread *thread, Command *command, Call *call) {
    const Program *program = thread->run->program;
    const Command *last = NULL;
    for (const Command *old = thread->pending; old < thread->pending + thread->pending_count; old++)
        if (!old->is_settled && old->step->kind == CLOCK) last = old;
    if (!last || last->queue == command->queue) return;
    follow(command, call, last);
    thread->run->objects[number_of(program, command->step)].reading.awaited = number_of(program, last->step);
}

static void follow_gate(Thread *thread, Command *command, Call *call) {
    int gate = command->step->gate;
    if (!thread->state.is_live[gate]) return;
    wait_for(call, thread->run->objects[gate].gate);
    if (thread->run->program->steps[gate].fails) command->must_fail = command->may_fail = true;
}

/* Whether the model could not tell otherwise how the command ended. */
static bool needs_event(const Thread *thread, const Command *command) {
    const Step *step = command->step;
    if (step->kind == SEMAPHORE || step->kind == CLOCK) return true;
    if (blocks_in_call(thread->run->program, step)) return false;
    if (step->kind == MAP) return command->may_fail || session.has_faults;
    if (command->may_fail && !command->must_fail) return true;
    /* A queue reports a failure once, to whichever thread asks first. */
    return session.has_faults && (thread->has_seen_failure || thread->run->program->threads > 1);
}

/* Takes the bytes as they are when the call returns, before anything else can wait for the device. */
static void settle_blocking_call(Thread *thread, Command *command) {
    const Step *step = command->step;
    const Program *program = thread->run->program;
    Kind target = program->steps[step->to.object].kind;
    bool is_unspecified = thread->state.overlapped[step->to.object].root != NONE;
    command->outcome = SUCCEEDED;
    if ((target != HOST_ARRAY && target != MAP) || is_unspecified) {
        settle(thread, command);
        return;
    }
    Box layout;
    const uint8_t *first = host_address(thread->run, &step->to, &layout);
    size_t length = box_length(&layout, step->region);
    uint8_t *snapshot = memcpy(malloc(length), first, length);
    settle(thread, command);
    compare(thread, &step->to, step->region, snapshot, &layout);
    free(snapshot);
}

static cl_int expect_refusal(Thread *thread, const Step *step, int rival) {
    /* Whether a map that failed still refuses others is not promised. */
    if (thread->run->objects[rival].mapped == FAILED || thread->run->objects[rival].mapped == UNDECIDED)
        return CL_SUCCESS;
    open_all_gates(thread);
    cl_int status = issue(thread, step, &(Call){.queue = session.queues[step->queue]});
    if (is_injected(status)) return status;
    if (status != CL_INVALID_OPERATION)
        fail(thread, "a map for writing that overlaps #%d gave %d", rival, status);
    return CL_SUCCESS;
}

/* Nothing tells whether a clEnqueueSVMFree with no function has freed its memory if it fails, so it must not.
 */
static bool is_doubtful_free(const Command *command) {
    return command->step->kind == FREE_SVM && !command->step->has_callback &&
           (command->may_fail || session.has_faults);
}

cl_int enqueue(Thread *thread, const Step *step) {
    int rival = refusing_map(&thread->state, step);
    if (rival != NONE) return expect_refusal(thread, step, rival);
    bool is_blocking = blocks_in_call(thread->run->program, step);
    if (is_blocking) open_all_gates(thread);

    Command command = {.step = step, .queue = step->queue, .accesses = accesses_of(&thread->state, step)};
    Call call = {.queue = session.queues[step->queue]};
    cl_int status = follow_conflicts(thread, &command, &call);
    if (step->kind == CLOCK) follow_last_clock(thread, &command, &call);
    follow_gate(thread, &command, &call);
    command.may_fail |= queue_may_fail(thread, step->queue);
    if (is_doubtful_free(&command)) {
        release_object(thread, step->subject);
        advance(&thread->state, step);
        return CL_SUCCESS;
    }
    if (step->has_event || needs_event(thread, &command)) call.event = &command.event;
    if (status == CL_SUCCESS) status = issue(thread, step, &call);

    if (status != CL_SUCCESS) {
        excuse(thread, status, command.may_fail);
        if (!is_blocking || step->kind == MAP) return status;
        /* It may have been done in part. */
        command.event = NULL;
        command.outcome = FAILED;
        thread->pending[thread->pending_count++] = command;
        return status;
    }
    advance(&thread->state, step);
    progress->commands++;
    if (step->has_callback && step->kind != FREE_SVM) {
        thread->run->awaited_callbacks++;
        OK(clSetEventCallback(command.event, step->seed % (CL_SUBMITTED + 1), count_event_callback, thread));
    }
    Command *pending = &thread->pending[thread->pending_count++];
    *pending = command;
    if (is_blocking)
        settle_blocking_call(thread, pending);
    else if (step->blocks)
        settle(thread, pending);
    return CL_SUCCESS;
}
