/* The OpenCL call that enqueues or records each command. */
#include "executor.h"

/* One side of a command, in the forms that the calls take. */
typedef struct {
    const Step *made;
    cl_mem memory;
    /* The start of the object, if it is a host array, shared memory or a mapping. */
    uint8_t *pointer;
    size_t offset, origin[3], row_pitch, slice_pitch;
} Operand;

typedef struct {
    Thread *thread;
    const Step *step;
    const Call *call;
    Object *recorder;
    Operand to, from;
    /* In texels if there is an image. */
    size_t region[3];
} Issue;

#define AFTER_EVENTS(call) (call)->wait_count, (call)->wait_count ? (call)->waits : NULL, (call)->event
#define AFTER_SYNC_POINT(recorder) \
    (recorder)->sync_point != 0, (recorder)->sync_point ? &(cl_uint){(recorder)->sync_point} : NULL, \
        &(recorder)->sync_point, NULL

#define ENQUEUE(issue, name, ...) \
    clEnqueue##name((issue)->call->queue, __VA_ARGS__, AFTER_EVENTS((issue)->call))
#define RECORD(issue, name, ...) \
    session.khr.Command##name((issue)->recorder->command_buffer, NULL, NULL, __VA_ARGS__, \
                              AFTER_SYNC_POINT((issue)->recorder))
#define ENQUEUE_OR_RECORD(issue, ...) \
    ((issue)->call ? ENQUEUE(issue, __VA_ARGS__) : RECORD(issue, __VA_ARGS__))

/* Every launch has this local size, so that each kernel needs one pipeline. */
enum { GROUP = 64 };

static bool is_image(const Operand *operand) { return operand->made->kind == IMAGE; }
static uint8_t *address(const Operand *operand) { return operand->pointer + operand->offset; }

static Operand operand_of(const Run *run, const Box *box) {
    const Object *object = &run->objects[box->object];
    Operand operand = {.made = &run->program->steps[box->object],
                       .memory = object->memory,
                       .pointer = object->pointer,
                       .offset = box_offset(box),
                       .row_pitch = box->row_pitch,
                       .slice_pitch = box->slice_pitch};
    memcpy(operand.origin, box->origin, sizeof operand.origin);
    if (is_image(&operand)) operand.origin[0] /= operand.made->unit;
    return operand;
}

bool blocks_in_call(const Program *program, const Step *step) {
    if (!step->blocks) return false;
    if (step->kind != COPY) return step->kind == MAP;
    return !is_memory_object(&program->steps[step->to.object]) ||
           !is_memory_object(&program->steps[step->from.object]);
}

static bool is_rectangle(const Issue *issue) { return issue->region[1] * issue->region[2] > 1; }

static size_t host_slice_pitch(const Operand *image, const Operand *host) {
    return image->made->image_type == CL_MEM_OBJECT_IMAGE2D ? 0 : host->slice_pitch;
}

static cl_int read_to_pointer(const Issue *issue) {
    const Operand *to = &issue->to, *from = &issue->from;
    cl_bool blocks = issue->step->blocks;
    if (is_image(from))
        return ENQUEUE(issue, ReadImage, from->memory, blocks, from->origin, issue->region, to->row_pitch,
                       host_slice_pitch(from, to), address(to));
    if (is_rectangle(issue))
        return ENQUEUE(issue, ReadBufferRect, from->memory, blocks, from->origin, to->origin, issue->region,
                       from->row_pitch, from->slice_pitch, to->row_pitch, to->slice_pitch, to->pointer);
    return ENQUEUE(issue, ReadBuffer, from->memory, blocks, from->offset, issue->region[0], address(to));
}

static cl_int write_from_pointer(const Issue *issue) {
    const Operand *to = &issue->to, *from = &issue->from;
    cl_bool blocks = issue->step->blocks;
    if (is_image(to))
        return ENQUEUE(issue, WriteImage, to->memory, blocks, to->origin, issue->region, from->row_pitch,
                       host_slice_pitch(to, from), address(from));
    if (is_rectangle(issue))
        return ENQUEUE(issue, WriteBufferRect, to->memory, blocks, to->origin, from->origin, issue->region,
                       to->row_pitch, to->slice_pitch, from->row_pitch, from->slice_pitch, from->pointer);
    return ENQUEUE(issue, WriteBuffer, to->memory, blocks, to->offset, issue->region[0], address(from));
}

static cl_int copy_on_device(const Issue *issue) {
    const Operand *to = &issue->to, *from = &issue->from;
    if (is_image(to) && is_image(from))
        return ENQUEUE_OR_RECORD(issue, CopyImage, from->memory, to->memory, from->origin, to->origin,
                                 issue->region);
    if (is_image(to))
        return ENQUEUE_OR_RECORD(issue, CopyBufferToImage, from->memory, to->memory, from->offset, to->origin,
                                 issue->region);
    if (is_image(from))
        return ENQUEUE_OR_RECORD(issue, CopyImageToBuffer, from->memory, to->memory, from->origin,
                                 issue->region, to->offset);
    if (is_rectangle(issue))
        return ENQUEUE_OR_RECORD(issue, CopyBufferRect, from->memory, to->memory, from->origin, to->origin,
                                 issue->region, from->row_pitch, from->slice_pitch, to->row_pitch,
                                 to->slice_pitch);
    return ENQUEUE_OR_RECORD(issue, CopyBuffer, from->memory, to->memory, from->offset, to->offset,
                             issue->region[0]);
}

static cl_int copy(const Issue *issue) {
    const Operand *to = &issue->to, *from = &issue->from;
    if (to->memory && from->memory) return copy_on_device(issue);
    if (to->memory) return write_from_pointer(issue);
    if (from->memory) return read_to_pointer(issue);
    if (!issue->call) return RECORD(issue, SVMMemcpy, address(to), address(from), issue->region[0]);
    return ENQUEUE(issue, SVMMemcpy, issue->step->blocks, address(to), address(from), issue->region[0]);
}

static cl_int fill(const Issue *issue) {
    const Operand *to = &issue->to;
    uint8_t pattern[128];
    fill_pattern(pattern, issue->step);
    cl_uint color[4] = {pattern[0], pattern[1], pattern[2], pattern[3]};
    if (is_image(to))
        return ENQUEUE_OR_RECORD(issue, FillImage, to->memory, color, to->origin, issue->region);
    if (to->memory)
        return ENQUEUE_OR_RECORD(issue, FillBuffer, to->memory, pattern, issue->step->unit, to->offset,
                                 issue->region[0]);
    return ENQUEUE_OR_RECORD(issue, SVMMemFill, address(to), pattern, issue->step->unit, issue->region[0]);
}

/* A pointer argument, and the offset that follows it. */
static void set_bytes_argument(cl_kernel kernel, cl_uint index, const Operand *operand) {
    if (operand->memory)
        SET(kernel, index, operand->memory);
    else
        OK(clSetKernelArgSVMPointer(kernel, index, address(operand)));
    SET(kernel, index + 1, (cl_uint){operand->memory ? operand->offset : 0});
}

/* Whether the runtime is not told which shared memory the kernel uses. It could not fetch that from another
 * device. */
static bool is_secretive(const Issue *issue) {
    const Step *step = issue->step;
    bool has_svm = issue->to.made->kind == SVM || issue->from.made->kind == SVM;
    return has_svm && step->kernel == PLAIN && session.device_count == 1 && step->seed % 3 != 0;
}

/* Gives shared memory as a null pointer, with its address in the argument `number_index`. */
static void set_secret_argument(cl_kernel kernel, cl_uint index, cl_uint number_index,
                                const Operand *operand) {
    SET(kernel, number_index, (cl_ulong){operand->memory ? 0 : (uintptr_t)address(operand)});
    SET(kernel, index, operand->memory);
    SET(kernel, index + 1, (cl_uint){operand->memory ? operand->offset : 0});
}

static cl_int launch(const Issue *issue) {
    const Step *step = issue->step;
    cl_kernel kernel = session.kernels[issue->thread->index][step->kernel];
    cl_uint count = volume(issue->region);
    if (step->kernel < LOAD_IMAGE) {
        if (is_secretive(issue)) {
            kernel = session.secretive_kernels[issue->thread->index];
            set_secret_argument(kernel, 0, 6, &issue->to);
            set_secret_argument(kernel, 2, 7, &issue->from);
        } else {
            set_bytes_argument(kernel, 0, &issue->to);
            set_bytes_argument(kernel, 2, &issue->from);
        }
        SET(kernel, 4, count);
        SET(kernel, 5, (cl_uint){step->seed % 256});
    } else {
        const Operand *image = step->kernel == LOAD_IMAGE ? &issue->from : &issue->to;
        cl_int2 origin = {{image->origin[0], image->origin[1]}};
        SET(kernel, 0, image->memory);
        set_bytes_argument(kernel, 1, step->kernel == LOAD_IMAGE ? &issue->to : &issue->from);
        SET(kernel, 3, origin);
        SET(kernel, 4, (cl_uint){issue->region[0]});
        SET(kernel, 5, count);
        SET(kernel, 6, (cl_uint){step->unit});
    }
    size_t local = GROUP, global = (count + GROUP - 1) / GROUP * GROUP;
    return ENQUEUE_OR_RECORD(issue, NDRangeKernel, kernel, 1, NULL, &global, &local);
}

static cl_int map(const Issue *issue) {
    const Step *step = issue->step;
    const Operand *from = &issue->from;
    const Call *call = issue->call;
    Object *mapping = &issue->thread->run->objects[step->to.object];
    cl_int status;
    if (is_image(from)) {
        mapping->pointer = clEnqueueMapImage(call->queue, from->memory, step->blocks, step->flags,
                                             from->origin, issue->region, &mapping->row_pitch,
                                             &mapping->slice_pitch, AFTER_EVENTS(call), &status);
    } else if (from->memory) {
        mapping->pointer = clEnqueueMapBuffer(call->queue, from->memory, step->blocks, step->flags,
                                              from->offset, issue->region[0], AFTER_EVENTS(call), &status);
    } else {
        mapping->pointer = address(from);
        status = ENQUEUE(issue, SVMMap, step->blocks, step->flags, mapping->pointer, issue->region[0]);
    }
    mapping->mapped = UNDECIDED;
    return status;
}

static cl_int unmap(const Issue *issue) {
    cl_mem parent = issue->thread->run->objects[issue->to.made->from.object].memory;
    if (parent) return ENQUEUE(issue, UnmapMemObject, parent, issue->to.pointer);
    return ENQUEUE(issue, SVMUnmap, issue->to.pointer);
}

static cl_int migrate(const Issue *issue) {
    cl_mem_migration_flags flags = issue->step->seed % 4 == 0 ? CL_MIGRATE_MEM_OBJECT_HOST : 0;
    if (issue->from.memory) return ENQUEUE(issue, MigrateMemObjects, 1, &issue->from.memory, flags);
    return ENQUEUE(issue, SVMMigrateMem, 1, &(const void *){issue->from.pointer}, NULL, flags);
}

static cl_int replay(const Issue *issue) {
    State *state = &issue->thread->state;
    CommandBuffer commands = issue->thread->run->objects[issue->step->subject].command_buffer;
    if (!state->is_finalized[issue->step->subject]) {
        cl_int status = session.khr.FinalizeCommandBuffer(commands);
        if (status != CL_SUCCESS) return status;
        state->is_finalized[issue->step->subject] = true;
    }
    cl_command_queue queue = issue->call->queue;
    return session.khr.EnqueueCommandBuffer(1, &queue, commands, AFTER_EVENTS(issue->call));
}

/* The signal goes to a queue on which nothing else can hold it up. */
static void signal_after_wait(const Issue *issue, Semaphore semaphore) {
    cl_command_queue queue = session.queues[QUEUES + issue->step->queue % 2];
    cl_event gate = MAKE(clCreateUserEvent, session.context);
    cl_int status;
    for (int tries = 0;
         (status = session.khr.EnqueueSignalSemaphores(queue, 1, &semaphore, NULL, 1, &gate, NULL));
         tries++) {
        excuse(issue->thread, status, false);
        CHECK(tries < 20);
    }
    if (observed_status(issue->thread, *issue->call->event) == CL_COMPLETE)
        fail(issue->thread, "a wait ended before its signal");
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clReleaseEvent(gate));
    clFlush(queue);
}

static cl_int wait_for_semaphore(const Issue *issue) {
    enum { DEVICE_LIST = 0x2053 };
    cl_device_id device = session.devices[issue->step->queue % session.device_count];
    cl_properties properties[] = {SEMAPHORE_TYPE, BINARY, DEVICE_LIST, (cl_properties)device, 0, 0};
    cl_int status;
    Semaphore semaphore = session.khr.CreateSemaphoreWithProperties(session.context, properties, &status);
    if (status != CL_SUCCESS) return status;
    status =
        session.khr.EnqueueWaitSemaphores(issue->call->queue, 1, &semaphore, NULL, AFTER_EVENTS(issue->call));
    if (status == CL_SUCCESS) signal_after_wait(issue, semaphore);
    OK(session.khr.ReleaseSemaphore(semaphore));
    return status;
}

/* Slow, so that an event which does not wait for it ends first. */
static void CL_CALLBACK free_slowly(cl_command_queue queue, cl_uint count, void **pointers, void *data) {
    Object *object = data;
    usleep(2000);
    CHECK(count == 1 && pointers[0] == object->pointer && !object->is_freed);
    free_shared(object);
    object->is_freed = true;
}

/* There is no command for it, but a free leaves the memory to the commands that have been enqueued. */
static cl_int free_unified(const Issue *issue, const Object *object) {
    cl_int status = ENQUEUE(issue, SVMMigrateMem, 1, &(const void *){object->pointer}, NULL, 0);
    if (status == CL_SUCCESS) free_shared(object);
    return status;
}

static cl_int free_svm(const Issue *issue) {
    Object *object = &issue->thread->run->objects[issue->step->subject];
    if (object->is_unified && !issue->step->has_callback) return free_unified(issue, object);
    return ENQUEUE(issue, SVMFree, 1, &(void *){object->pointer},
                   issue->step->has_callback ? free_slowly : NULL, object);
}

cl_int issue(Thread *thread, const Step *step, const Call *call) {
    Run *run = thread->run;
    Issue issue = {thread,
                   step,
                   call,
                   &run->objects[step->recorder],
                   operand_of(run, &step->to),
                   operand_of(run, &step->from)};
    memcpy(issue.region, step->region, sizeof issue.region);
    if (is_image(&issue.to))
        issue.region[0] /= issue.to.made->unit;
    else if (is_image(&issue.from))
        issue.region[0] /= issue.from.made->unit;

    switch (step->kind) {
    case COPY: return copy(&issue);
    case FILL: return fill(&issue);
    case KERNEL: return launch(&issue);
    case CLOCK: return enqueue_clock(thread, step, call);
    case MAP: return map(&issue);
    case UNMAP: return unmap(&issue);
    case REPLAY: return replay(&issue);
    case MIGRATE: return migrate(&issue);
    case MARKER: return clEnqueueMarkerWithWaitList(call->queue, AFTER_EVENTS(call));
    case BARRIER: return clEnqueueBarrierWithWaitList(call->queue, AFTER_EVENTS(call));
    case SEMAPHORE: return wait_for_semaphore(&issue);
    case FREE_SVM: return free_svm(&issue);
    default: abort();
    }
}
