/* Prints a program, one step a line. */
#include "program.h"

static const char *const KIND_NAMES[KINDS] = {
    [HOST_ARRAY] = "host array",
    [BUFFER] = "buffer",
    [SUB_BUFFER] = "sub-buffer",
    [IMAGE] = "image",
    [SVM] = "SVM",
    [MAP] = "map",
    [GATE] = "user event",
    [COMMAND_BUFFER] = "command-buffer",
    [COPY] = "copy",
    [FILL] = "fill",
    [KERNEL] = "kernel",
    [CLOCK] = "kernel that reads the clock",
    [UNMAP] = "unmap",
    [REPLAY] = "replay",
    [MIGRATE] = "migrate",
    [MARKER] = "marker",
    [BARRIER] = "barrier",
    [SEMAPHORE] = "wait for a semaphore and signal it",
    [FREE_SVM] = "enqueue SVM free",
    [HOST_WRITE] = "host writes",
    [HOST_CHECK] = "host checks",
    [OPEN_GATE] = "set user event",
    [RELEASE] = "release",
    [FLUSH] = "flush",
    [FINISH] = "finish",
    [WAIT] = "wait for the newest event",
};

static const char *const KERNEL_NAMES[KERNELS] = {"plain",   "looping",    "printing",
                                                  "scratch", "load_image", "store_image"};

/* By bit. */
static const char *const MAP_FLAGS[] = {"READ", "WRITE", "WRITE_INVALIDATE_REGION"};
static const char *const MEMORY_FLAGS[] = {
    "READ_WRITE",
    "WRITE_ONLY",
    "READ_ONLY",
    "USE_HOST_PTR",
    "ALLOC_HOST_PTR",
    "COPY_HOST_PTR",
    NULL,
    "HOST_WRITE_ONLY",
    "HOST_READ_ONLY",
    "HOST_NO_ACCESS",
    "SVM_FINE_GRAIN_BUFFER",
};

static void print_box(FILE *file, const char *word, const Box *box, const size_t region[3]) {
    if (box->object == NONE) return;
    fprintf(file, " %s #%d+%zu", word, box->object, box_offset(box));
    if (region[1] * region[2] > 1) fprintf(file, " (pitches %zu, %zu)", box->row_pitch, box->slice_pitch);
}

static void print_operands(FILE *file, const Step *step) {
    if (step->kind == KERNEL) fprintf(file, " %s", KERNEL_NAMES[step->kernel]);
    if (step->subject != NONE) fprintf(file, " #%d", step->subject);
    if (step->region[1] * step->region[2] > 1)
        fprintf(file, " %zux%zux%zu bytes", step->region[0], step->region[1], step->region[2]);
    else if (volume(step->region) > 0)
        fprintf(file, " %zu bytes", step->region[0]);
    if (step->unit > 1) fprintf(file, " in units of %zu", step->unit);
    print_box(file, "from", &step->from, step->region);
    if (!is_memory(step)) print_box(file, "to", &step->to, step->region);

    const char *const *flag_names = step->kind == MAP ? MAP_FLAGS : MEMORY_FLAGS;
    for (int bit = 0; step->flags >> bit; bit++)
        if (step->flags >> bit & 1) fprintf(file, " %s", flag_names[bit]);
    if (step->kind == IMAGE) fprintf(file, ", type %#x", step->image_type);
    if (step->is_unaligned) fputs(", unaligned", file);
    if (step->fails) fputs(", which will fail", file);
}

static void print_scheduling(FILE *file, const Step *step) {
    if (step->recorder != NONE) {
        fprintf(file, ", recorded in #%d", step->recorder);
        return;
    }
    if (is_command(step) || step->kind == FLUSH || step->kind == FINISH || step->kind == COMMAND_BUFFER)
        fprintf(file, ", queue %d", step->queue);
    if (step->gate != NONE) fprintf(file, ", after #%d", step->gate);
    if (step->blocks) fputs(", blocking", file);
    if (step->has_event) fputs(", with an event", file);
    if (step->times > 1) fprintf(file, ", %d times", step->times);
}

void print_step(FILE *file, const Program *program, const Step *step) {
    fprintf(file, "#%-3d ", number_of(program, step));
    if (program->threads > 1 && step->thread != EVERY_THREAD) fprintf(file, "thread %d: ", step->thread);
    if (step->in_callback) fputs("in a callback: ", file);
    fputs(KIND_NAMES[step->kind], file);
    print_operands(file, step);
    print_scheduling(file, step);
    fputs(step->has_callback ? ", with a callback\n" : "\n", file);
}

void print_program(FILE *file, const Program *program) {
    for (int number = 1; number <= program->length; number++)
        if (!program->steps[number].is_omitted) print_step(file, program, &program->steps[number]);
}
