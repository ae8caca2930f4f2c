/* Takes each thread through its steps, on the thread itself or in event callbacks. */
#include "executor.h"
#include <pthread.h>
#include <stdarg.h>

/* A fault that strikes once cannot stop this many tries. */
enum { TRIES = 4 };

bool is_tracing;

static _Thread_local bool is_application_thread, is_in_callback;

void fail(const Thread *thread, const char *format, ...) {
    const Program *program = thread->run->program;
    va_list arguments;
    va_start(arguments, format);
    flockfile(stderr);
    fprintf(stderr, "seed %lu: ", program->seed);
    vfprintf(stderr, format, arguments);
    fputs(thread->step ? "\n  seen at " : "\n  seen at the end\n", stderr);
    if (thread->step) print_step(stderr, program, thread->step);
    _exit(1);
}

static void access_on_host(Thread *thread, const Step *step) {
    const Box *box = step->kind == HOST_WRITE ? &step->to : &step->from;
    if (thread->run->program->steps[box->object].kind == SVM &&
        !thread->run->objects[box->object].is_fine_grained)
        return;
    settle_before_host_access(thread, step);
    if (thread->run->objects[box->object].mapped == FAILED) return;
    if (step->kind == HOST_WRITE) {
        write_on_host(thread, step);
    } else {
        Box layout;
        const uint8_t *found = host_address(thread->run, box, &layout);
        compare(thread, box, step->region, found, &layout);
    }
}

static cl_int act_on_host(Thread *thread, const Step *step) {
    if (step->recorder != NONE) return issue(thread, step, NULL);
    switch (step->kind) {
    case HOST_WRITE:
    case HOST_CHECK: access_on_host(thread, step); break;
    case OPEN_GATE: open_gate(thread, step->subject); break;
    case RELEASE: release_object(thread, step->subject); break;
    case FLUSH: return clFlush(session.queues[step->queue]);
    case FINISH: settle_queue(thread, step->queue); break;
    case WAIT:
        if (newest_with_event(thread)) settle(thread, newest_with_event(thread));
        break;
    default: return create_object(thread, step);
    }
    return CL_SUCCESS;
}

static bool uses_failed_mapping(const Thread *thread, const Step *step) {
    if (step->kind == UNMAP || step->kind == MAP) return false;
    const Object *objects = thread->run->objects;
    return objects[step->to.object].mapped == FAILED || objects[step->from.object].mapped == FAILED;
}

static cl_int try_step(Thread *thread, const Step *step) {
    forget_settled(thread);
    if (!device_supports(step) || !is_allowed(&thread->state, step) || uses_failed_mapping(thread, step))
        return CL_SUCCESS;
    if (is_tracing) print_step(stderr, thread->run->program, step);
    if (is_command(step) && step->recorder == NONE) return enqueue(thread, step);
    cl_int status = act_on_host(thread, step);
    if (status == CL_SUCCESS)
        advance(&thread->state, step);
    else
        excuse(thread, status, false);
    return status;
}

/* A call that returned an error has had no effect, and is made again. */
static void run_step(Thread *thread, const Step *step) {
    bool may_give_up = session.has_recurring_faults || thread->run->program->threads > 1;
    for (int time = 0; time < step->times; time++) {
        progress->beats++;
        for (int tries = 1; try_step(thread, step) != CL_SUCCESS; tries++) {
            progress->refused_calls++;
            settle_all(thread);
            if (tries < TRIES) continue;
            if (!may_give_up) fail(thread, "the call failed %d times running", tries);
            break;
        }
    }
}

/* Moves to the thread's next step, or to null. */
static void step_forward(Thread *thread) {
    const Program *program = thread->run->program;
    const Step *step = thread->step ? thread->step : program->steps;
    do step++;
    while (number_of(program, step) <= program->length &&
           (step->is_omitted || step->thread != thread->index));
    thread->step = number_of(program, step) <= program->length ? step : NULL;
    progress->steps[thread->index == EVERY_THREAD ? 0 : thread->index] =
        thread->step ? number_of(program, step) : NONE;
}

static void check_callback_thread(const Thread *thread) {
    if (is_application_thread) fail(thread, "an event callback ran on the application's thread");
    if (is_in_callback) fail(thread, "an event callback ran inside another");
}

void CL_CALLBACK count_event_callback(cl_event event, cl_int status, void *data) {
    Thread *thread = data;
    check_callback_thread(thread);
    thread->run->awaited_callbacks--;
}

static void continue_in_callback(Thread *thread);

static void CL_CALLBACK run_step_in_callback(cl_event event, cl_int status, void *data) {
    Thread *thread = data;
    check_callback_thread(thread);
    is_in_callback = true;
    run_step(thread, thread->step);
    step_forward(thread);
    if (thread->step && thread->step->in_callback)
        continue_in_callback(thread);
    else
        sem_post(&thread->callbacks_done);
    is_in_callback = false;
}

/* The next step runs in a callback on the newest event, which may have ended already. */
static void continue_in_callback(Thread *thread) {
    open_all_gates(thread);
    for (int queue = 0; queue < QUEUES; queue++)
        if (clFlush(session.queues[queue]) != CL_SUCCESS) thread->has_seen_failure = true;
    Command *newest = newest_with_event(thread);
    cl_event event = newest ? newest->event : MAKE(clCreateUserEvent, session.context);
    OK(newest ? clRetainEvent(event) : clSetUserEventStatus(event, CL_COMPLETE));
    OK(clSetEventCallback(event, CL_COMPLETE, run_step_in_callback, thread));
    OK(clReleaseEvent(event));
}

static void run_steps(Thread *thread) {
    is_application_thread = true;
    OK(sem_init(&thread->callbacks_done, 0, 0));
    step_forward(thread);
    while (thread->step) {
        if (thread->step->in_callback) {
            continue_in_callback(thread);
            OK(sem_wait(&thread->callbacks_done));
        } else {
            run_step(thread, thread->step);
            step_forward(thread);
        }
    }
}

static void *run_thread(void *data) {
    run_steps(data);
    settle_all(data);
    check_clocks(data);
    release_leftovers(data);
    return NULL;
}

static Thread *new_thread(Run *run, int index, const State *state) {
    Thread *thread = calloc(1, sizeof *thread);
    thread->run = run;
    thread->index = index;
    thread->state = *state;
    return thread;
}

/* No injected fault costs a device. An idle queue has at most one failure left to report. */
static void check_queues_work(const Thread *thread) {
    for (int queue = 0; queue < QUEUES; queue++) {
        cl_int status = clFinish(session.queues[queue]);
        if (is_injected(status)) status = clFinish(session.queues[queue]);
        if (status != CL_SUCCESS) fail(thread, "queue %d is idle, and still gives error %d", queue, status);
    }
}

/* Every object is gone in the end, and every kernel has printed once. */
static void check_aftermath(Thread *thread) {
    Run *run = thread->run;
    double start = seconds(CLOCK_MONOTONIC);
    while (run->awaited_callbacks > 0) {
        if (seconds(CLOCK_MONOTONIC) - start > 10)
            fail(thread, "%ld event or destructor callbacks never ran", run->awaited_callbacks);
        usleep(100);
    }
    long lines = take_printed_lines();
    if (lines < run->fewest_lines || lines > run->most_lines)
        fail(thread, "kernels printed %ld lines, and should have printed %ld to %ld", lines,
             run->fewest_lines, run->most_lines);
}

void execute(const Program *program) {
    Run *run = calloc(1, sizeof *run);
    run->program = program;
    Thread *owner = new_thread(run, EVERY_THREAD, &(State){.program = program});
    run_steps(owner);

    Thread *threads[MAX_THREADS];
    pthread_t handles[MAX_THREADS];
    for (int i = 0; i < program->threads; i++) {
        threads[i] = new_thread(run, i, &owner->state);
        OK(pthread_create(&handles[i], NULL, run_thread, threads[i]));
    }
    for (int i = 0; i < program->threads; i++) OK(pthread_join(handles[i], NULL));
    release_leftovers(owner);
    check_aftermath(owner);
    check_queues_work(owner);

    for (int i = 0; i < program->threads; i++) free(threads[i]);
    for (int number = 1; number <= program->length; number++) free_bytes(&run->objects[number].bytes);
    free(owner);
    free(run);
}
