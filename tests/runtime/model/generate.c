#include "generate.h"

const char *const FEATURE_NAMES[FEATURES] = {
    [THREADS] = "threads",
    [LARGE_OBJECTS] = "large-objects",
    [HOST_POINTERS] = "host-pointers",
    [IMAGES] = "images",
    [SHARED_MEMORY] = "svm",
    [FREE_FUNCTIONS] = "free-functions",
    [OVERLAPPING_MAPS] = "overlapping-maps",
    [FAILED_EVENTS] = "failed-events",
    [CALLBACKS] = "callbacks",
    [SEMAPHORES] = "semaphores",
    [COMMAND_BUFFERS] = "command-buffers",
    [PRINTF] = "printf",
    [SCRATCH_MEMORY] = "scratch",
    [CLOCKS] = "clocks",
};

/* Of 100 programs, how many have the feature. */
static const int FEATURE_SHARES[FEATURES] = {
    [THREADS] = 15,        [LARGE_OBJECTS] = 8,   [HOST_POINTERS] = 80,    [IMAGES] = 40,
    [SHARED_MEMORY] = 40,  [FREE_FUNCTIONS] = 70, [OVERLAPPING_MAPS] = 60, [FAILED_EVENTS] = 35,
    [CALLBACKS] = 30,      [SEMAPHORES] = 40,     [COMMAND_BUFFERS] = 40,  [PRINTF] = 30,
    [SCRATCH_MEMORY] = 25, [CLOCKS] = 30,
};

/* How often each kind of step is tried. A program scales each by a factor of its own. */
static const int WEIGHTS[KINDS] = {
    [HOST_ARRAY] = 1,  [BUFFER] = 5,         [SUB_BUFFER] = 2, [IMAGE] = 2,   [SVM] = 3,       [MAP] = 10,
    [GATE] = 4,        [COMMAND_BUFFER] = 2, [COPY] = 45,      [FILL] = 10,   [KERNEL] = 25,   [UNMAP] = 9,
    [REPLAY] = 8,      [MIGRATE] = 1,        [MARKER] = 1,     [BARRIER] = 1, [SEMAPHORE] = 2, [FREE_SVM] = 2,
    [HOST_WRITE] = 12, [HOST_CHECK] = 4,     [OPEN_GATE] = 2,  [RELEASE] = 5, [FLUSH] = 2,     [FINISH] = 1,
    [WAIT] = 1,        [CLOCK] = 2,
};

/* Each thread's part of a shared buffer. It is too large to be staged inside a batch. */
enum { WINDOW = 320 * KIB };

static Step new_step(Generator *generator, Kind kind) {
    if (one_in(generator, generator->queue_odds)) generator->queue = below(generator, QUEUES);
    return (Step){.kind = kind,
                  .thread = generator->thread,
                  .queue = generator->queue,
                  .times = 1,
                  .seed = next_random(&generator->random),
                  .has_callback = kind <= IMAGE && kind != HOST_ARRAY && one_in(generator, 4)};
}

/* Returns the step's number, or NONE if it is not allowed. */
static int append(Generator *generator, Step step) {
    Program *program = generator->program;
    if (is_memory(&step) && volume(step.region) == 0) return NONE;
    if (program->length == MAX_STEPS || !is_allowed(&generator->state, &step)) return NONE;
    int number = ++program->length;
    if (is_memory(&step) && step.to.row_pitch == 0) step.to = packed_box(number, step.region);
    if (is_memory(&step)) step.to.object = number;
    program->steps[number] = step;
    advance(&generator->state, &program->steps[number]);
    return number;
}

static int append_memory(Generator *generator, Kind kind, size_t size, cl_mem_flags flags) {
    Step step = new_step(generator, kind);
    memcpy(step.region, (size_t[]){size, 1, 1}, sizeof step.region);
    step.flags = flags;
    return append(generator, step);
}

static void choose_scheduling(Generator *generator, Step *step) {
    bool is_often_awaited = step->kind == MAP || step->kind == FREE_SVM || step->kind == SEMAPHORE;
    step->blocks = one_in(generator, is_often_awaited ? 2 : generator->blocking_odds);
    step->has_event = one_in(generator, generator->event_odds);
    if (one_in(generator, 2)) step->gate = pick_object(generator, 1 << GATE);
    if (step->kind != FREE_SVM)
        step->has_callback = generator->has[CALLBACKS] && step->has_event && one_in(generator, 8);

    /* Bursts fill batches, and pile up the memory that each launch needs. */
    bool can_repeat = (step->kind == KERNEL && volume(step->region) < KIB) || step->kind == REPLAY;
    if (can_repeat && !step->blocks && one_in(generator, 12))
        step->times = 2 + below(generator, step->kind == KERNEL && one_in(generator, 20) ? 300 : 16);
}

static int try_step(Generator *generator, Step step) {
    if (!propose(generator, &step)) return NONE;
    if (is_command(&step) && step.recorder == NONE) choose_scheduling(generator, &step);
    return append(generator, step);
}

static void act_on(Generator *generator, Kind kind, int subject) {
    Step step = new_step(generator, kind);
    step.subject = subject;
    try_step(generator, step);
}

/* A step of the kind that writes all of an object. */
static void cover(Generator *generator, Kind kind, int object) {
    const Step *made = &generator->program->steps[object];
    Step step = new_step(generator, kind);
    step.to = made->to;
    memcpy(step.region, made->region, sizeof step.region);
    if (kind == FILL) {
        step.unit = made->kind == IMAGE ? made->unit : (size_t)1 << below(generator, 8);
        while (step.region[0] % step.unit) step.unit /= 2;
        step.has_event = one_in(generator, generator->event_odds);
    }
    append(generator, step);
}

static void record_commands(Generator *generator, int command_buffer) {
    static const Kind RECORDABLE[] = {KERNEL, KERNEL, KERNEL, COPY, FILL};
    int wanted = 1 + below(generator, MAX_RECORDED);
    for (int tries = 0; wanted > 0 && tries < 40; tries++) {
        Step step = new_step(generator, RECORDABLE[below(generator, COUNT(RECORDABLE))]);
        step.recorder = command_buffer;
        step.queue = generator->program->steps[command_buffer].queue;
        if (try_step(generator, step) != NONE) wanted--;
    }
}

/* The host writes through a second mapping, of another queue, while the first may still be on its way. */
static void write_inside(Generator *generator, int mapping) {
    int first_queue = generator->program->steps[mapping].queue;
    Step map = new_step(generator, MAP);
    map.queue = (first_queue + 1 + below(generator, QUEUES - 1)) % QUEUES;
    map.blocks = true;
    if (!propose_inner_map(generator, &map, mapping)) return;
    int number = append(generator, map);
    if (number == NONE) return;
    cover(generator, HOST_WRITE, number);

    /* The bytes must still be there once the first has arrived. */
    Step finish = new_step(generator, FINISH), check = new_step(generator, HOST_CHECK);
    finish.queue = first_queue;
    check.from = generator->program->steps[number].to;
    memcpy(check.region, map.region, sizeof check.region);
    append(generator, finish);
    append(generator, check);
}

/* A reading of the clock tells nothing without later ones, on the queue that keeps them in order. */
static void read_clock_again(Generator *generator) {
    for (int left = 1 + below(generator, 3); left > 0; left--) {
        Step step = new_step(generator, CLOCK);
        step.queue = PROFILED_QUEUE;
        try_step(generator, step);
    }
}

/* Adds a step, and those that give a new object its contents or that race with it. */
static void add(Generator *generator, Kind kind) {
    int number = try_step(generator, new_step(generator, kind));
    if (number == NONE) return;
    const Step *step = &generator->program->steps[number];
    bool is_blank = device_bytes(step) > 0 && !(step->flags & (CL_MEM_COPY_HOST_PTR | CL_MEM_USE_HOST_PTR));
    if (is_blank && !one_in(generator, volume(step->region) > MIB ? 2 : 10)) cover(generator, FILL, number);
    bool is_discarded = step->flags == CL_MAP_WRITE_INVALIDATE_REGION;
    if (is_write_map(step) && !one_in(generator, is_discarded ? 4 : 2)) cover(generator, HOST_WRITE, number);
    if (kind == COMMAND_BUFFER) record_commands(generator, number);
    if (kind == CLOCK) read_clock_again(generator);
    if (is_read_map(step) && !step->blocks && generator->has[OVERLAPPING_MAPS])
        write_inside(generator, number);
}

/* Reads all of an object with a blocking call, through another buffer if the host may not read it. */
static void read_back(Generator *generator, int object) {
    const Step *made = &generator->program->steps[object];
    cl_mem_flags flags = generator->program->steps[object_span(generator->program, object).root].flags;
    bool is_hidden = flags & (CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_NO_ACCESS);
    int target = append_memory(generator, is_hidden ? BUFFER : HOST_ARRAY, volume(made->region), 0);
    if (target == NONE) return;
    Step copy = new_step(generator, COPY);
    copy.from = made->to;
    copy.to = packed_box(target, made->region);
    memcpy(copy.region, made->region, sizeof copy.region);
    copy.blocks = !is_hidden;
    append(generator, copy);
    if (is_hidden) read_back(generator, target);
    act_on(generator, RELEASE, target);
}

static void end_all(Generator *generator, Kind made, Kind ending) {
    for (int number = 1; number <= generator->program->length; number++) {
        const Step *step = &generator->program->steps[number];
        if (generator->state.is_live[number] && step->kind == made && step->thread == generator->thread)
            act_on(generator, ending, number);
    }
}

static void check_everything(Generator *generator) {
    end_all(generator, GATE, OPEN_GATE);
    end_all(generator, MAP, UNMAP);
    int length = generator->program->length;
    for (int number = 1; number <= length; number++) {
        const Step *step = &generator->program->steps[number];
        if (!generator->state.is_live[number] || step->thread != generator->thread) continue;
        int parent = step->from.object;
        bool is_read_with_parent =
            generator->state.is_live[parent] && generator->program->steps[parent].thread == step->thread;
        if ((is_memory_object(step) || step->kind == SVM) && !is_read_with_parent)
            read_back(generator, number);
    }
}

/* Work that is still queued when its calls return, and that the host has to take further: kernels that can
 * report a fault, or reads too large for a batch. */
static void keep_busy(Generator *generator, int buffer) {
    enum { BYTES = 300 * KIB };
    Step kernel = new_step(generator, KERNEL);
    memcpy(kernel.region, (size_t[]){BYTES, 1, 1}, sizeof kernel.region);
    kernel.to = kernel.from = packed_box(buffer, kernel.region);
    kernel.from.origin[0] = BYTES;
    Step read = kernel;
    read.kind = COPY;
    read.to.object = one_in(generator, 2) ? append_memory(generator, HOST_ARRAY, BYTES, 0) : NONE;
    read.from.origin[0] = 0;
    kernel.kernel = read.to.object == NONE ? LOOPING : PLAIN;
    for (int round = 0; round < 3; round++) {
        append(generator, kernel);
        if (read.to.object != NONE) append(generator, read);
    }
}

/* Releases a large buffer with work still queued on it, and at once asks for all the room that there is. */
static void replace_large_buffer(Generator *generator) {
    int old = pick_object(generator, 1 << BUFFER);
    const Step *made = &generator->program->steps[old];
    if (made->region[0] < 2 * MIB || made->flags & (CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY)) return;
    keep_busy(generator, old);
    act_on(generator, RELEASE, old);
    if (generator->state.is_live[old]) return;
    append_memory(generator, BUFFER,
                  one_in(generator, 2) ? made->region[0] : ROOM - live_bytes(&generator->state), 0);
}

static Kind pick_kind(Generator *generator, const int weights[KINDS]) {
    int total = 0;
    for (Kind kind = 0; kind < KINDS; kind++) total += weights[kind];
    int left = below(generator, total);
    Kind kind = 0;
    while (left >= weights[kind]) left -= weights[kind++];
    return kind;
}

/* Moves runs of steps into chains of callbacks. */
static void choose_callbacks(Generator *generator, int first) {
    bool in_callback = false;
    for (int number = first; number <= generator->program->length; number++) {
        Step *step = &generator->program->steps[number];
        /* These are the commands that the runtime might itself end from the callback thread. */
        bool is_delicate = step->kind == SEMAPHORE || step->kind == FREE_SVM;
        if (one_in(generator, in_callback ? 5 : is_delicate ? 2 : 12)) in_callback = !in_callback;
        step->in_callback = in_callback;
    }
}

static void generate_thread(Generator *generator, int shared_buffers, int length) {
    static const int FACTORS[] = {1, 3, 3, 3, 9};
    int weights[KINDS], first = generator->program->length + 1;
    for (Kind kind = 0; kind < KINDS; kind++)
        weights[kind] = WEIGHTS[kind] * FACTORS[below(generator, COUNT(FACTORS))];

    for (int root = 1; root <= shared_buffers; root++) {
        Step window = new_step(generator, SUB_BUFFER);
        window.from = (Box){.object = root, .origin = {generator->thread * WINDOW}};
        memcpy(window.region, (size_t[]){WINDOW, 1, 1}, sizeof window.region);
        append(generator, window);
    }
    append_memory(generator, HOST_ARRAY, generator->largest_object / (one_in(generator, 2) ? 1 : 16), 0);
    add(generator, BUFFER);
    add(generator, SVM);
    add(generator, IMAGE);
    while (generator->program->length < first + length && generator->program->length < MAX_STEPS) {
        add(generator, pick_kind(generator, weights));
        if (generator->has[LARGE_OBJECTS] && one_in(generator, 6)) replace_large_buffer(generator);
    }
    check_everything(generator);
    if (generator->has[CALLBACKS]) choose_callbacks(generator, first);
}

static void choose_features(Generator *generator, unsigned without) {
    static const int ODDS[] = {1, 2, 4, 16, 100};
    for (Feature feature = 0; feature < FEATURES; feature++)
        generator->has[feature] =
            (int)below(generator, 100) < FEATURE_SHARES[feature] && !(without >> feature & 1);
    /* One thread's user events would fail the others' commands, and hold on to their memory. */
    if (generator->has[THREADS]) generator->has[FAILED_EVENTS] = generator->has[LARGE_OBJECTS] = false;
    generator->largest_object = generator->has[LARGE_OBJECTS] ? 17 * MIB : WINDOW;
    generator->queue_odds = ODDS[below(generator, COUNT(ODDS))];
    generator->blocking_odds = 2 * ODDS[below(generator, COUNT(ODDS))];
    generator->event_odds = ODDS[below(generator, COUNT(ODDS))];
}

void generate(Program *program, unsigned long seed, int length, unsigned without) {
    memset(program, 0, sizeof *program);
    Generator generator = {
        .program = program, .state.program = program, .random = seed, .thread = EVERY_THREAD};
    choose_features(&generator, without);
    program->seed = seed;
    program->threads = generator.has[THREADS] ? MAX_THREADS : 1;
    if (generator.has[THREADS]) {
        append_memory(&generator, BUFFER, MAX_THREADS * WINDOW, CL_MEM_COPY_HOST_PTR);
        append_memory(&generator, BUFFER, MAX_THREADS * WINDOW,
                      one_in(&generator, 2) ? CL_MEM_USE_HOST_PTR
                                            : CL_MEM_COPY_HOST_PTR | CL_MEM_ALLOC_HOST_PTR);
    }
    int shared_buffers = program->length;
    State at_start = generator.state;
    for (generator.thread = 0; generator.thread < program->threads; generator.thread++) {
        generator.state = at_start;
        generate_thread(&generator, shared_buffers, generator.has[THREADS] ? length / 2 : length);
    }
}
