/* Creates and releases a program's objects. */
#include "executor.h"

static bool image_fits(const Step *step) {
    size_t side = step->image_type == CL_MEM_OBJECT_IMAGE3D ? session.volume_side : session.plane_side;
    return step->region[0] / step->unit <= side && step->region[1] <= side && step->region[2] <= side;
}

bool device_supports(const Step *step) {
    if (step->kind == IMAGE) return session.has_images && image_fits(step);
    if (step->kind == SVM) return session.has_svm;
    if (step->kind == CLOCK) return session.has_clock;
    return true;
}

typedef struct {
    Run *run;
    void *host_memory;
} Destruction;

static void CL_CALLBACK destroyed(cl_mem memory, void *data) {
    Destruction *destruction = data;
    free(destruction->host_memory);
    destruction->run->awaited_callbacks--;
    free(destruction);
}

static void free_with(Run *run, cl_mem memory, void *host_memory) {
    Destruction *destruction = malloc(sizeof *destruction);
    *destruction = (Destruction){run, host_memory};
    run->awaited_callbacks++;
    OK(clSetMemObjectDestructorCallback(memory, destroyed, destruction));
}

static cl_mem create_image(const Run *run, const Step *step, void *contents, cl_int *status) {
    cl_image_format format = {step->unit == 4 ? CL_RGBA : CL_R, CL_UNSIGNED_INT8};
    cl_image_desc shape = {.image_type = step->image_type,
                           .image_width = step->region[0] / step->unit,
                           .image_height = step->region[1],
                           .image_depth = step->region[2],
                           .image_array_size = step->region[2]};
    if (step->from.object != NONE) {
        shape.buffer = run->objects[step->from.object].memory;
        shape.image_row_pitch = step->to.row_pitch;
    }
    return clCreateImage(session.context, step->flags, &format, &shape, contents, status);
}

static cl_int create_memory_object(Run *run, const Step *step, Object *object) {
    size_t size = volume(step->region);
    uint8_t *allocation = NULL, *contents = NULL;
    if (step->flags & (CL_MEM_COPY_HOST_PTR | CL_MEM_USE_HOST_PTR)) {
        OK(posix_memalign((void **)&allocation, 4 * KIB, size + 4));
        contents = allocation + (step->is_unaligned ? 4 : 0);
        random_bytes(contents, size, step->seed);
    }
    if (step->from.object == NONE) {
        free_bytes(&object->bytes);
        new_bytes(&object->bytes, size, contents);
    }

    cl_int status;
    cl_buffer_region part = {box_offset(&step->from), size};
    if (step->kind == IMAGE)
        object->memory = create_image(run, step, contents, &status);
    else if (step->kind == SUB_BUFFER)
        object->memory = clCreateSubBuffer(run->objects[step->from.object].memory, 0,
                                           CL_BUFFER_CREATE_TYPE_REGION, &part, &status);
    else
        object->memory = clCreateBuffer(session.context, step->flags, size, contents, &status);

    bool is_kept = status == CL_SUCCESS && step->flags & CL_MEM_USE_HOST_PTR;
    if (is_kept || (status == CL_SUCCESS && step->has_callback))
        free_with(run, object->memory, is_kept ? allocation : NULL);
    if (allocation && !is_kept) {
        /* The runtime must have its own copy by now. */
        explicit_bzero(contents, size);
        free(allocation);
    }
    return status;
}

static void *allocate_unified(const Step *step, bool is_fine_grained) {
    const Intel *intel = &session.intel;
    if (!is_fine_grained)
        return intel->clDeviceMemAllocINTEL(session.context, session.devices[0], NULL, step->region[0], 0,
                                            NULL);
    if (step->seed / 2 % 2)
        return intel->clHostMemAllocINTEL(session.context, NULL, step->region[0], 0, NULL);
    return intel->clSharedMemAllocINTEL(session.context, session.devices[0], NULL, step->region[0], 0, NULL);
}

void free_shared(const Object *object) {
    if (object->is_unified)
        OK(session.intel.clMemFreeINTEL(session.context, object->pointer));
    else
        clSVMFree(session.context, object->pointer);
}

/* Half of it is unified shared memory, which all the commands of shared virtual memory take too. */
static cl_int create_svm(const Step *step, Object *object) {
    object->is_unified = step->seed % 2 && session.device_count == 1;
    object->is_fine_grained =
        step->flags && (object->is_unified ? session.has_host_usm : session.has_fine_grained_svm);
    object->pointer =
        object->is_unified
            ? allocate_unified(step, object->is_fine_grained)
            : clSVMAlloc(session.context, object->is_fine_grained ? step->flags : 0, step->region[0], 0);
    if (!object->pointer) return CL_MEM_OBJECT_ALLOCATION_FAILURE;
    new_bytes(&object->bytes, step->region[0], NULL);
    return CL_SUCCESS;
}

static void create_host_array(const Step *step, Object *object) {
    object->pointer = malloc(step->region[0]);
    CHECK(object->pointer);
    random_bytes(object->pointer, step->region[0], step->seed);
    new_bytes(&object->bytes, step->region[0], object->pointer);
}

/* The runtime must wait for the released objects that queued work still holds. It cannot wait for the
 * application: for a user event, or for the function of clEnqueueSVMFree. */
static void stop_holding_memory(Thread *thread) {
    open_all_gates(thread);
    for (Command *command = thread->pending; command < thread->pending + thread->pending_count; command++)
        if (command->step->kind == FREE_SVM && command->step->has_callback) settle(thread, command);
}

cl_int create_object(Thread *thread, const Step *step) {
    Object *object = &thread->run->objects[number_of(thread->run->program, step)];
    thread->held_bytes += device_bytes(step);
    if (device_bytes(step) > 0 && thread->held_bytes > ROOM) stop_holding_memory(thread);

    cl_int status = CL_SUCCESS;
    switch (step->kind) {
    case HOST_ARRAY: create_host_array(step, object); break;
    case SVM: status = create_svm(step, object); break;
    case GATE: object->gate = clCreateUserEvent(session.context, &status); break;
    case COMMAND_BUFFER: {
        cl_properties properties[] = {COMMAND_BUFFER_FLAGS, SIMULTANEOUS_USE, 0};
        object->command_buffer =
            session.khr.CreateCommandBuffer(1, &session.queues[step->queue], properties, &status);
        break;
    }
    default: status = create_memory_object(thread->run, step, object);
    }
    return status;
}

/* OpenCL's objects are released with their commands still queued. The application's own memory has to outlast
 * them. */
void release_object(Thread *thread, int number) {
    const Step *made = &thread->run->program->steps[number];
    Object *object = &thread->run->objects[number];
    if (is_memory_object(made)) {
        OK(clReleaseMemObject(object->memory));
        return;
    }
    if (made->kind == COMMAND_BUFFER) {
        OK(session.khr.ReleaseCommandBuffer(object->command_buffer));
        return;
    }
    Step overwrite = *made;
    overwrite.kind = HOST_WRITE;
    settle_before_host_access(thread, &overwrite);
    if (made->kind == SVM) {
        free_shared(object);
        return;
    }
    compare(thread, &made->to, made->region, object->pointer, &made->to);
    free(object->pointer);
}

/* Newest first, so that mappings and command-buffers go before what they use. */
void release_leftovers(Thread *thread) {
    const Program *program = thread->run->program;
    for (int number = program->length; number >= 1; number--) {
        const Step *made = &program->steps[number];
        if (!thread->state.is_live[number] || made->thread != thread->index || made->recorder != NONE)
            continue;
        if (made->kind == MAP) {
            Step unmap = {.kind = UNMAP, .subject = number, .to = made->to};
            memcpy(unmap.region, made->region, sizeof unmap.region);
            for (int tries = 0; tries < 20 && enqueue(thread, &unmap) != CL_SUCCESS; tries++)
                settle_all(thread);
            settle_all(thread);
        } else {
            release_object(thread, number);
        }
        thread->state.is_live[number] = false;
    }
}
