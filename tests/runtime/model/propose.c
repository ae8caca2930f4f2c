/* Chooses the operands of one step. */
#include "generate.h"

#define PICK(generator, array) (array)[below(generator, COUNT(array))]

enum {
    BUFFERS = 1 << BUFFER | 1 << SUB_BUFFER,
    ON_DEVICE = BUFFERS | 1 << IMAGE | 1 << SVM,
    ON_HOST = 1 << HOST_ARRAY | 1 << MAP,
};
enum { ALIGNMENT = 128, HOT_BYTES = 2 * KIB };

/* The sizes at which the runtime changes its way of moving or keeping bytes. */
static const size_t THRESHOLDS[] = {64, 32 * KIB, 64 * KIB, 256 * KIB, 2 * MIB, 4 * MIB, 8 * MIB, 16 * MIB};

static size_t smaller(size_t a, size_t b) { return a < b ? a : b; }
static const Step *maker(const Generator *generator, int object) {
    return &generator->program->steps[object];
}

static cl_mem_flags flags_of(const Generator *generator, int object) {
    return maker(generator, object_span(generator->program, object).root)->flags;
}

int pick_object(Generator *generator, unsigned kinds) {
    int found[MAX_STEPS], count = 0;
    for (int number = 1; number <= generator->program->length; number++) {
        const Step *step = maker(generator, number);
        if (generator->state.is_live[number] && step->thread == generator->thread && kinds >> step->kind & 1)
            found[count++] = number;
    }
    if (count == 0) return NONE;
    return one_in(generator, 3) ? found[count - 1] : found[below(generator, count)];
}

/* At a threshold, just beside it, or some way past it. */
static size_t near_threshold(Generator *generator, size_t most) {
    size_t count = 1;
    while (count < COUNT(THRESHOLDS) && THRESHOLDS[count] <= most) count++;
    size_t threshold = THRESHOLDS[one_in(generator, 2) ? count - 1 : below(generator, count)];
    size_t choices[] = {threshold - 1, threshold, threshold + 1, threshold + below(generator, threshold / 2)};
    return smaller(PICK(generator, choices), most);
}

static size_t pick_length(Generator *generator, size_t most) {
    if (one_in(generator, 20)) return most;
    if (one_in(generator, 8)) return near_threshold(generator, most);
    return 1 + below(generator, smaller(most, one_in(generator, 3) ? 70 : 700));
}

/* Most offsets lie near each other, so that commands conflict. */
static size_t pick_offset(Generator *generator, size_t most, size_t alignment) {
    size_t offset = below(generator, smaller(most, HOT_BYTES) + 1);
    if (one_in(generator, 8)) offset = one_in(generator, 2) ? most : below(generator, most + 1);
    return offset / alignment * alignment;
}

static void set_region(Step *step, size_t width, size_t rows, size_t slices) {
    step->region[0] = width;
    step->region[1] = rows;
    step->region[2] = slices;
}

/* A box of at most `bytes`, in whole units. */
static void set_rectangle(Generator *generator, Step *step, size_t bytes, size_t unit, size_t slices) {
    size_t rows = 1 + below(generator, bytes < 32 * KIB ? 6 : 600);
    if (bytes / rows / slices > 4 * KIB) rows = bytes / slices / (4 * KIB);
    size_t width = bytes / rows / slices / unit * unit;
    set_region(step, width ? width : unit, rows, slices);
}

static size_t texel_size(const Generator *generator, int object) {
    const Step *step = maker(generator, object);
    return step->kind == MAP ? maker(generator, step->from.object)->unit : step->unit;
}

/* A region that fits the object: a box of an image, or a run of whole units. */
static void pick_region(Generator *generator, Step *step, int object, size_t unit) {
    const size_t *extent = maker(generator, object)->region;
    if (!has_texels(generator->program, object)) {
        set_region(step, (pick_length(generator, extent[0]) + unit - 1) / unit * unit, 1, 1);
        return;
    }
    size_t texel = texel_size(generator, object);
    size_t most = one_in(generator, 6) ? SIZE_MAX : 12;
    if (one_in(generator, 10))
        set_region(step, extent[0], extent[1], extent[2]);
    else
        set_region(step, texel * (1 + below(generator, smaller(extent[0] / texel, most))),
                   1 + below(generator, smaller(extent[1], most)), 1 + below(generator, extent[2]));
}

Box packed_box(int object, const size_t region[3]) {
    return (Box){.object = object, .row_pitch = region[0], .slice_pitch = region[0] * region[1]};
}

static bool place_in_image(Generator *generator, Box *box, int image, const size_t region[3]) {
    const Step *whole = maker(generator, image);
    *box = whole->to;
    for (int axis = 0; axis < 3; axis++) {
        if (region[axis] > whole->region[axis]) return false;
        size_t most = whole->region[axis] - region[axis];
        if (!one_in(generator, 4)) most = smaller(most, 8);
        box->origin[axis] = pick_offset(generator, most, axis == 0 ? texel_size(generator, image) : 1);
    }
    return true;
}

typedef enum { PACKED, PITCHED } Spacing;

static bool place(Generator *generator, Box *box, int object, const size_t region[3], Spacing spacing,
                  size_t alignment) {
    if (has_texels(generator->program, object)) return place_in_image(generator, box, object, region);
    *box = packed_box(object, region);
    bool is_pitched = spacing == PITCHED && region[1] * region[2] > 1;
    if (is_pitched) {
        box->row_pitch += below(generator, 9);
        box->slice_pitch = box->row_pitch * (region[1] + below(generator, 2));
    }
    size_t size = maker(generator, object)->region[0], length = box_length(box, region);
    if (length > size) return false;
    size_t offset = pick_offset(generator, size - length, alignment);
    box->origin[0] = is_pitched ? offset % box->row_pitch : offset;
    if (is_pitched) {
        box->origin[1] = offset % box->slice_pitch / box->row_pitch;
        box->origin[2] = offset / box->slice_pitch;
    }
    return true;
}

static bool are_apart(const Generator *generator, const Step *step) {
    const Program *program = generator->program;
    return !spans_meet(span_of(program, &step->to, step->region),
                       span_of(program, &step->from, step->region));
}

static bool host_may_read(const Generator *generator, int object) {
    return !(flags_of(generator, object) & (CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_NO_ACCESS));
}

static bool host_may_write(const Generator *generator, int object) {
    return !(flags_of(generator, object) & (CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS));
}

/* Whether OpenCL has a call that copies between the two. */
static bool can_copy(const Generator *generator, const Step *step, int target, int source) {
    const Step *to = maker(generator, target), *from = maker(generator, source);
    if (is_read_map(to)) return false;
    if (to->kind == MAP && has_texels(generator->program, target)) return false;
    if (from->kind == MAP && has_texels(generator->program, source)) return false;
    if (is_memory_object(to) && is_memory_object(from))
        return to->kind != IMAGE || from->kind != IMAGE || to->unit == from->unit;
    if (step->recorder != NONE) return to->kind == SVM && from->kind == SVM;
    if (is_memory_object(to)) return host_may_write(generator, target);
    if (is_memory_object(from)) return host_may_read(generator, source);
    return to->kind == SVM || from->kind == SVM;
}

static bool propose_copy(Generator *generator, Step *step) {
    int first = pick_object(generator, ON_DEVICE);
    int second = pick_object(generator, step->recorder != NONE || one_in(generator, 3) ? ON_DEVICE : ON_HOST);
    if (first == NONE || second == NONE) return false;
    int target = one_in(generator, 2) ? first : second, source = first + second - target;
    if (!can_copy(generator, step, target, source)) return false;

    const Step *to = maker(generator, target), *from = maker(generator, source);
    pick_region(generator, step, maker(generator, second)->kind == IMAGE ? second : first, 1);
    bool has_image = to->kind == IMAGE || from->kind == IMAGE;
    bool has_buffer = is_buffer(to) || is_buffer(from);
    if (has_buffer && !has_image && target != source && one_in(generator, 4))
        set_rectangle(generator, step, step->region[0], 1, 1 + below(generator, 3));
    Spacing spacing = has_image && has_buffer ? PACKED : PITCHED;
    return place(generator, &step->to, target, step->region, spacing, 1) &&
           place(generator, &step->from, source, step->region, spacing, 1) && are_apart(generator, step);
}

static bool propose_fill(Generator *generator, Step *step) {
    int target = pick_object(generator, ON_DEVICE);
    if (target == NONE) return false;
    const Step *to = maker(generator, target);
    step->unit = to->kind == IMAGE ? to->unit : (size_t)1 << below(generator, 8);
    pick_region(generator, step, target, step->unit);
    return place(generator, &step->to, target, step->region, PACKED, step->unit);
}

static KernelName pick_kernel(Generator *generator) {
    if (generator->has[PRINTF] && one_in(generator, 4)) return PRINTING;
    if (generator->has[SCRATCH_MEMORY] && one_in(generator, 6)) return SCRATCH;
    return one_in(generator, 3) ? LOOPING : PLAIN;
}

static bool propose_kernel(Generator *generator, Step *step) {
    int target = pick_object(generator, ON_DEVICE), source = pick_object(generator, ON_DEVICE);
    if (target == NONE || source == NONE) return false;
    if (flags_of(generator, target) & (CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY)) return false;
    if (flags_of(generator, source) & CL_MEM_WRITE_ONLY) return false;
    const Step *to = maker(generator, target), *from = maker(generator, source);
    if (to->kind == SVM || from->kind == SVM) {
        /* Only the first device has the addresses. */
        if (step->recorder != NONE && step->queue % 2) return false;
        step->queue -= step->queue % 2;
    }

    if (to->kind == IMAGE || from->kind == IMAGE) {
        int image = to->kind == IMAGE ? target : source;
        if (to->kind == from->kind || maker(generator, image)->image_type != CL_MEM_OBJECT_IMAGE2D)
            return false;
        step->kernel = to->kind == IMAGE ? STORE_IMAGE : LOAD_IMAGE;
        step->unit = maker(generator, image)->unit;
        pick_region(generator, step, image, 1);
    } else {
        step->kernel = pick_kernel(generator);
        size_t most = step->kernel == SCRATCH ? 4 * KIB : 320 * KIB;
        set_region(step, pick_length(generator, smaller(to->region[0], most)), 1, 1);
    }
    return place(generator, &step->to, target, step->region, PACKED, 1) &&
           place(generator, &step->from, source, step->region, PACKED, 1) && are_apart(generator, step);
}

static bool meets_a_mapping(const Generator *generator, Span span) {
    for (int number = 1; number <= generator->program->length; number++) {
        bool is_mapping = generator->state.is_live[number] && maker(generator, number)->kind == MAP;
        if (is_mapping && spans_meet(object_span(generator->program, number), span)) return true;
    }
    return false;
}

static bool propose_map(Generator *generator, Step *step) {
    static const cl_map_flags FLAGS[] = {CL_MAP_READ, CL_MAP_READ, CL_MAP_WRITE, CL_MAP_READ | CL_MAP_WRITE,
                                         CL_MAP_WRITE_INVALIDATE_REGION};
    int source = pick_object(generator, ON_DEVICE);
    if (source == NONE) return false;
    step->flags = PICK(generator, FLAGS);
    if (step->flags & CL_MAP_READ && !host_may_read(generator, source)) return false;
    if (is_write_map(step) && !host_may_write(generator, source)) return false;
    pick_region(generator, step, source, 1);
    if (!place(generator, &step->from, source, step->region, PACKED, 1)) return false;
    step->to.row_pitch = step->from.row_pitch;
    step->to.slice_pitch = step->from.slice_pitch;
    return generator->has[OVERLAPPING_MAPS] ||
           !meets_a_mapping(generator, span_of(generator->program, &step->from, step->region));
}

bool propose_inner_map(Generator *generator, Step *step, int mapping) {
    const Step *outer = maker(generator, mapping);
    size_t unit = has_texels(generator->program, mapping) ? texel_size(generator, mapping) : 1;
    size_t units = outer->region[0] / unit;
    if (units == 1 || !host_may_write(generator, mapping)) return false;
    /* An unmap could not tell two mappings with one start apart. */
    size_t skipped = unit * (1 + below(generator, units - 1));
    set_region(step, outer->region[0] - skipped, outer->region[1], outer->region[2]);
    step->from = outer->from;
    step->from.origin[0] += skipped;
    step->to = outer->to;
    step->flags = one_in(generator, 2) ? CL_MAP_WRITE : CL_MAP_WRITE_INVALIDATE_REGION;
    return true;
}

/* The host can also touch fine-grained shared memory without mapping it. */
static bool propose_host_access(Generator *generator, Step *step) {
    int object = pick_object(generator, one_in(generator, 3) ? ON_HOST | 1 << SVM : 1 << MAP);
    if (object == NONE) return false;
    const Step *made = maker(generator, object);
    if (made->kind == SVM && !(made->flags & CL_MEM_SVM_FINE_GRAIN_BUFFER)) return false;
    if (step->kind == HOST_WRITE && is_read_map(made)) return false;
    pick_region(generator, step, object, 1);
    if (made->kind == MAP && one_in(generator, 2)) memcpy(step->region, made->region, sizeof step->region);
    return place(generator, step->kind == HOST_WRITE ? &step->to : &step->from, object, step->region, PACKED,
                 1);
}

static size_t pick_object_size(Generator *generator) {
    size_t free_room = ROOM - live_bytes(&generator->state);
    if (generator->has[LARGE_OBJECTS] && free_room > 0 && one_in(generator, 8)) return free_room;
    if (one_in(generator, 2)) return near_threshold(generator, generator->largest_object);
    return 1 + below(generator, 8 * KIB);
}

static cl_mem_flags pick_pointer_flags(Generator *generator, Step *step) {
    static const cl_mem_flags FLAGS[] = {0,
                                         CL_MEM_ALLOC_HOST_PTR,
                                         CL_MEM_COPY_HOST_PTR,
                                         CL_MEM_COPY_HOST_PTR,
                                         CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR,
                                         CL_MEM_USE_HOST_PTR};
    /* Filling and comparing large objects takes most of the model's time. */
    bool is_large = volume(step->region) > MIB;
    if (!generator->has[HOST_POINTERS] || (is_large && one_in(generator, 2))) return 0;
    cl_mem_flags flags = PICK(generator, FLAGS);
    step->is_unaligned = flags == CL_MEM_USE_HOST_PTR && one_in(generator, 2);
    return flags;
}

static void propose_buffer(Generator *generator, Step *step) {
    static const cl_mem_flags KERNEL_ACCESS[] = {CL_MEM_READ_WRITE, CL_MEM_READ_ONLY, CL_MEM_WRITE_ONLY};
    static const cl_mem_flags HOST_ACCESS[] = {CL_MEM_HOST_READ_ONLY, CL_MEM_HOST_WRITE_ONLY,
                                               CL_MEM_HOST_NO_ACCESS};
    set_region(step, pick_object_size(generator), 1, 1);
    step->flags = pick_pointer_flags(generator, step);
    if (one_in(generator, 4)) step->flags |= PICK(generator, KERNEL_ACCESS);
    if (one_in(generator, 8) && step->region[0] < MIB) step->flags |= PICK(generator, HOST_ACCESS);
}

/* Part of a buffer or of a sub-buffer, as a part of their root. */
static bool propose_sub_buffer(Generator *generator, Step *step) {
    int within = pick_object(generator, BUFFERS);
    if (within == NONE) return false;
    Span span = object_span(generator->program, within);
    size_t size = span.end - span.start, offset = pick_offset(generator, size - 1, ALIGNMENT);
    set_region(step, one_in(generator, 2) ? size - offset : 1 + below(generator, size - offset), 1, 1);
    step->from = (Box){.object = span.root, .origin = {span.start + offset}};
    return true;
}

static bool propose_image(Generator *generator, Step *step) {
    static const cl_mem_object_type TYPES[] = {CL_MEM_OBJECT_IMAGE2D, CL_MEM_OBJECT_IMAGE2D,
                                               CL_MEM_OBJECT_IMAGE2D_ARRAY, CL_MEM_OBJECT_IMAGE3D};
    step->image_type = PICK(generator, TYPES);
    step->unit = one_in(generator, 2) ? 1 : 4;
    bool is_flat = step->image_type == CL_MEM_OBJECT_IMAGE2D;
    size_t bytes =
        smaller(pick_object_size(generator), step->image_type == CL_MEM_OBJECT_IMAGE3D ? 3 * MIB : 17 * MIB);
    set_rectangle(generator, step, bytes, step->unit, is_flat ? 1 : 2 + below(generator, 3));
    if (step->image_type == CL_MEM_OBJECT_IMAGE3D) step->region[0] = smaller(step->region[0], 2 * KIB);

    int buffer = is_flat && one_in(generator, 4) ? pick_object(generator, 1 << BUFFER) : NONE;
    if (buffer == NONE) {
        step->flags = pick_pointer_flags(generator, step);
        return true;
    }
    step->from.object = buffer;
    step->to.row_pitch = step->region[0] + step->unit * below(generator, 5);
    step->to.slice_pitch = step->to.row_pitch * step->region[1];
    return step->to.slice_pitch <= maker(generator, buffer)->region[0] &&
           maker(generator, buffer)->flags == 0;
}

/* For a step that acts on all of an object. */
static bool propose_subject(Generator *generator, Step *step, unsigned kinds) {
    if (step->subject == NONE) step->subject = pick_object(generator, kinds);
    if (step->subject == NONE) return false;
    const Step *made = maker(generator, step->subject);
    if (is_memory(made)) {
        step->to = made->to;
        memcpy(step->region, made->region, sizeof step->region);
    }
    return true;
}

static bool propose_replay(Generator *generator, Step *step) {
    if (!propose_subject(generator, step, 1 << COMMAND_BUFFER)) return false;
    /* Any queue of the same device. */
    step->queue = step->queue / 2 * 2 + maker(generator, step->subject)->queue % 2;
    return true;
}

static bool propose_migration(Generator *generator, Step *step) {
    int object = pick_object(generator, ON_DEVICE);
    if (object == NONE) return false;
    step->from = maker(generator, object)->to;
    memcpy(step->region, maker(generator, object)->region, sizeof step->region);
    return true;
}

bool propose(Generator *generator, Step *step) {
    switch (step->kind) {
    case HOST_ARRAY:
        set_region(step, smaller(pick_object_size(generator) + HOT_BYTES, 17 * MIB), 1, 1);
        return true;
    case BUFFER: propose_buffer(generator, step); return true;
    case SUB_BUFFER: return propose_sub_buffer(generator, step);
    case IMAGE: return generator->has[IMAGES] && propose_image(generator, step);
    case SVM:
        set_region(step, pick_object_size(generator), 1, 1);
        step->flags = one_in(generator, 3) ? CL_MEM_SVM_FINE_GRAIN_BUFFER : 0;
        return generator->has[SHARED_MEMORY];
    case MAP: return propose_map(generator, step);
    case GATE: step->fails = generator->has[FAILED_EVENTS] && one_in(generator, 2); return true;
    case COMMAND_BUFFER: return generator->has[COMMAND_BUFFERS];
    case COPY: return propose_copy(generator, step);
    case FILL: return propose_fill(generator, step);
    case KERNEL: return propose_kernel(generator, step);
    case CLOCK: return generator->has[CLOCKS];
    case UNMAP: return propose_subject(generator, step, 1 << MAP);
    case REPLAY: return propose_replay(generator, step);
    case MIGRATE: return propose_migration(generator, step);
    case SEMAPHORE: return generator->has[SEMAPHORES];
    case FREE_SVM:
        step->has_callback = generator->has[FREE_FUNCTIONS] && !one_in(generator, 3);
        return propose_subject(generator, step, 1 << SVM);
    case HOST_WRITE:
    case HOST_CHECK: return propose_host_access(generator, step);
    case OPEN_GATE: return propose_subject(generator, step, 1 << GATE);
    case RELEASE: return propose_subject(generator, step, ON_DEVICE | 1 << COMMAND_BUFFER);
    default: return true;
    }
}
