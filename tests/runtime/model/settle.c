/* Finds out how commands ended, and gives the model their effects in an order that they can have had. */
#include "executor.h"

#define EACH_UNSETTLED(thread, command) \
    for (Command *command = (Command *)(thread)->pending; \
         command < (thread)->pending + (thread)->pending_count; command++) \
        if (!command->is_settled)

void open_gate(Thread *thread, int gate) {
    cl_event event = thread->run->objects[gate].gate;
    OK(clSetUserEventStatus(event, thread->run->program->steps[gate].fails ? -1 : CL_COMPLETE));
    OK(clReleaseEvent(event));
    thread->state.is_live[gate] = false;
}

/* Before anything that waits, since a gate that stayed shut could keep it from returning. */
void open_all_gates(Thread *thread) {
    const Program *program = thread->run->program;
    for (int number = 1; number <= program->length; number++)
        if (thread->state.is_live[number] && program->steps[number].kind == GATE) open_gate(thread, number);
}

cl_int observed_status(Thread *thread, cl_event event) {
    cl_int status = status_of(event);
    if (status < 0) thread->has_seen_failure = true;
    return status;
}

void excuse(Thread *thread, cl_int error, bool may_fail) {
    thread->has_seen_failure = true;
    bool follows_failed_event = may_fail && error == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
    if (!follows_failed_event && !is_injected(error))
        fail(thread, "error %d, for no reason that the program gave", error);
}

bool queue_may_fail(const Thread *thread, int queue) {
    EACH_UNSETTLED(thread, command) {
        if (command->queue == queue && command->may_fail) return true;
    }
    return false;
}

bool uses_mapping_of(const Program *program, const Accesses *accesses, const Command *command) {
    for (int i = 0; i < accesses->count; i++)
        if (&program->steps[accesses->items[i].object] == command->step) return true;
    return false;
}

static void finish(Thread *thread, int queue) {
    open_all_gates(thread);
    cl_int status = clFinish(session.queues[queue]);
    if (status != CL_SUCCESS) excuse(thread, status, false);
}

/* For a command that must have ended by now. */
static void decide_by_event(Thread *thread, Command *command) {
    cl_int status = observed_status(thread, command->event);
    if (status > CL_COMPLETE)
        fail(thread, "an event has status %d after something that follows it has ended", status);
    if (status < 0 && !command->may_fail) excuse(thread, status, false);
    command->outcome = status == CL_COMPLETE ? SUCCEEDED : FAILED;
}

/* Where faults are injected, a command with no event is known to have run only if nothing at all has failed.
 */
static void decide_all(Thread *thread) {
    for (size_t queue = 0; queue < COUNT(session.queues); queue++) finish(thread, queue);
    EACH_UNSETTLED(thread, command) {
        if (command->outcome == UNDECIDED && command->event) decide_by_event(thread, command);
    }
    Outcome unobserved = session.has_faults && thread->has_seen_failure ? EITHER : SUCCEEDED;
    EACH_UNSETTLED(thread, command) {
        if (command->outcome == UNDECIDED) command->outcome = command->must_fail ? FAILED : unobserved;
    }
    thread->has_seen_failure = false;
}

typedef enum { MAY_BE_RUNNING, HAS_ENDED } Knowledge;

static void decide(Thread *thread, Command *command, Knowledge knowledge) {
    if (command->event) {
        if (knowledge == MAY_BE_RUNNING) {
            open_all_gates(thread);
            clWaitForEvents(1, &command->event);
        }
        decide_by_event(thread, command);
    } else if (session.has_faults) {
        decide_all(thread);
    } else {
        if (knowledge == MAY_BE_RUNNING) finish(thread, command->queue);
        command->outcome = command->must_fail ? FAILED : SUCCEEDED;
    }
}

static bool precedes(const Program *program, const Command *old, const Command *command) {
    if (old->queue == command->queue && is_in_order(old->queue)) return true;
    if (are_unordered_maps(old->step, command->step)) return false;
    return accesses_conflict(&old->accesses, &command->accesses) ||
           uses_mapping_of(program, &command->accesses, old);
}

static void trace_outcome(const Program *program, const Command *command) {
    static const char *const WORDS[] = {
        [SUCCEEDED] = "succeeded", [FAILED] = "failed", [EITHER] = "may have failed"};
    if (command->accesses.count > 0 && command->step->times > 0)
        fprintf(stderr, "     #%d %s\n", number_of(program, command->step), WORDS[command->outcome]);
}

/* Which commands an injected fault strikes is known only afterwards. */
static void tell_dependants(Thread *thread, const Command *ended) {
    EACH_UNSETTLED(thread, command) {
        if (command->awaited != ended->event) continue;
        command->must_fail |= ended->outcome == FAILED;
        command->awaited = NULL;
    }
}

static void settle_knowing(Thread *thread, Command *command, Knowledge knowledge) {
    if (command->is_settled) return;
    if (command->outcome == UNDECIDED) decide(thread, command, knowledge);
    for (Command *old = thread->pending; old < command; old++)
        if (!old->is_settled && precedes(thread->run->program, old, command))
            settle_knowing(thread, old, command->outcome == SUCCEEDED ? HAS_ENDED : MAY_BE_RUNNING);
    if (command->must_fail && command->outcome == SUCCEEDED)
        fail(thread, "a command ran though an event in its wait list failed");
    if (command->event) tell_dependants(thread, command);

    if (is_tracing) trace_outcome(thread->run->program, command);
    apply(thread, command->step, command->outcome);
    if (command->outcome != SUCCEEDED) progress->failed_commands++;
    if (command->event) OK(clReleaseEvent(command->event));
    if (command->marker) OK(clReleaseEvent(command->marker));
    command->is_settled = true;
    progress->beats++;
}

void settle(Thread *thread, Command *command) { settle_knowing(thread, command, MAY_BE_RUNNING); }

/* The host may write through its mapping while an overlapping one for reading comes or goes. */
static bool only_maps_for_reading(const Program *program, const Step *step) {
    if (step->kind == UNMAP) step = &program->steps[step->subject];
    return is_read_map(step);
}

void settle_before_host_access(Thread *thread, const Step *step) {
    const Program *program = thread->run->program;
    Accesses accesses = accesses_of(&thread->state, step);
    bool is_through_mapping = program->steps[accesses.items[0].object].kind == MAP;
    EACH_UNSETTLED(thread, command) {
        bool is_harmless = is_through_mapping && only_maps_for_reading(program, command->step);
        bool conflicts = !is_harmless && accesses_conflict(&command->accesses, &accesses);
        if (conflicts || uses_mapping_of(program, &accesses, command)) settle(thread, command);
    }
}

void settle_queue(Thread *thread, int queue) {
    finish(thread, queue);
    EACH_UNSETTLED(thread, command) {
        if (command->queue == queue) settle_knowing(thread, command, HAS_ENDED);
    }
}

void settle_all(Thread *thread) {
    decide_all(thread);
    EACH_UNSETTLED(thread, command) { settle(thread, command); }
    thread->pending_count = 0;
    thread->held_bytes = live_bytes(&thread->state);
}

/* A command that is known to have ended goes too, lest a new one wait for its event and share its failure. */
void forget_settled(Thread *thread) {
    EACH_UNSETTLED(thread, command) {
        if (command->outcome != UNDECIDED) settle(thread, command);
    }
    int kept = 0;
    EACH_UNSETTLED(thread, command) {
        Command *place = &thread->pending[kept++];
        if (place != command) *place = *command;
    }
    thread->pending_count = kept;
    if (kept > MAX_PENDING / 2) settle_all(thread);
}

Command *newest_with_event(Thread *thread) {
    Command *newest = NULL;
    EACH_UNSETTLED(thread, command) {
        if (command->event) newest = command;
    }
    return newest;
}
