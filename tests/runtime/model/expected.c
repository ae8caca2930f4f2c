/* What each step does to the model's memory, and the comparison with the real thing. */
#include "executor.h"

enum { ALL_BITS = 0xff };

void random_bytes(uint8_t *bytes, size_t size, unsigned seed) {
    uint64_t random = seed;
    for (size_t done = 0; done < size; done += 8) {
        uint64_t word = next_random(&random);
        if (size - done >= 8)
            memcpy(bytes + done, &word, 8);
        else
            memcpy(bytes + done, &word, size - done);
    }
}

/* A pattern of one repeated byte takes another way through the runtime. */
void fill_pattern(uint8_t pattern[128], const Step *step) {
    random_bytes(pattern, 128, step->seed);
    if (step->seed % 4 == 0) memset(pattern, pattern[0], 128);
}

void new_bytes(Bytes *bytes, size_t size, const uint8_t *contents) {
    *bytes = (Bytes){calloc(size, 1), calloc(size, 1)};
    CHECK(bytes->values && bytes->known);
    if (!contents) return;
    memcpy(bytes->values, contents, size);
    memset(bytes->known, ALL_BITS, size);
}

void free_bytes(Bytes *bytes) {
    free(bytes->values);
    free(bytes->known);
}

static size_t row_offset(const Box *layout, const size_t region[3], size_t row) {
    return row % region[1] * layout->row_pitch + row / region[1] * layout->slice_pitch;
}

/* Rows are counted through all slices. */
static Bytes row_of(const Run *run, const Box *box, const size_t region[3], size_t row) {
    Span span = span_of(run->program, box, region);
    Bytes root = run->objects[span.root].bytes;
    size_t start = span.start + row_offset(box, region, row);
    return (Bytes){root.values + start, root.known + start};
}

static void assign(Bytes to, Bytes from, size_t size) {
    memcpy(to.values, from.values, size);
    memcpy(to.known, from.known, size);
}

/* Makes `to` stand for either of the two. */
static void merge(Bytes to, Bytes other, size_t size) {
    for (size_t i = 0; i < size; i++) to.known[i] &= other.known[i] & ~(to.values[i] ^ other.values[i]);
}

static void fill_row(Bytes row, size_t size, const Step *step) {
    uint8_t pattern[128];
    fill_pattern(pattern, step);
    memcpy(row.values, pattern, step->unit);
    for (size_t done = step->unit; done < size; done *= 2)
        memcpy(row.values + done, row.values, size - done < done ? size - done : done);
    memset(row.known, ALL_BITS, size);
}

static void mix_row(Bytes to, Bytes from, size_t size, uint8_t salt) {
    for (size_t i = 0; i < size; i++) {
        to.values[i] = to.values[i] * 3 + from.values[i] + salt;
        to.known[i] = (to.known[i] & from.known[i]) == ALL_BITS ? ALL_BITS : 0;
    }
}

/* A copy, a fill or a kernel that has run, or may have. */
static void apply_write(Run *run, const Step *step, Outcome outcome) {
    size_t width = step->region[0];
    Bytes old = {0};
    if (outcome == EITHER) new_bytes(&old, width, NULL);
    for (size_t row = 0; row < step->region[1] * step->region[2]; row++) {
        Bytes to = row_of(run, &step->to, step->region, row);
        if (outcome == EITHER) assign(old, to, width);
        if (step->kind == FILL)
            fill_row(to, width, step);
        else if (step->kind == KERNEL && step->kernel < LOAD_IMAGE)
            mix_row(to, row_of(run, &step->from, step->region, row), width, step->seed);
        else
            assign(to, row_of(run, &step->from, step->region, row), width);
        if (outcome == EITHER) merge(to, old, width);
    }
    free_bytes(&old);
    if (step->kind == KERNEL && step->kernel == PRINTING) {
        run->most_lines++;
        if (outcome == SUCCEEDED) run->fewest_lines++;
    }
}

/* A mapping shares its parent's bytes in the model. One for writing remembers what they were. */
static void apply_map(Run *run, const Step *map, Outcome outcome) {
    Object *mapping = &run->objects[map->to.object];
    mapping->mapped = outcome;
    if (outcome != SUCCEEDED || !is_write_map(map)) return;
    size_t length = box_length(&map->to, map->region);
    new_bytes(&mapping->bytes, length, NULL);
    assign(mapping->bytes, row_of(run, &map->to, map->region, 0), length);
    if (map->flags != CL_MAP_WRITE_INVALIDATE_REGION) return;
    for (size_t row = 0; row < map->region[1] * map->region[2]; row++)
        memset(row_of(run, &map->to, map->region, row).known, 0, map->region[0]);
}

static void apply_unmap(Run *run, const Step *unmap, Outcome outcome) {
    Bytes before = run->objects[unmap->subject].bytes;
    if (outcome != SUCCEEDED && before.values)
        merge(row_of(run, &unmap->to, unmap->region, 0), before, box_length(&unmap->to, unmap->region));
}

static void apply_free(Thread *thread, const Step *step, Outcome outcome) {
    Object *object = &thread->run->objects[step->subject];
    if (!step->has_callback || object->is_freed) return;
    if (outcome == SUCCEEDED)
        fail(thread, "the function of clEnqueueSVMFree had not returned when its command ended");
    free_shared(object);
}

/* The commands that a failed batch may leave half done. */
static bool is_divisible(const Program *program, const Step *step) {
    if (step->kind == REPLAY) return true;
    if (step->kind != COPY) return false;
    bool is_transfer = !is_memory_object(&program->steps[step->to.object]) ||
                       !is_memory_object(&program->steps[step->from.object]);
    return is_transfer && (volume(step->region) > 256 * KIB || session.device_count > 1);
}

void apply(Thread *thread, const Step *step, Outcome outcome) {
    Run *run = thread->run;
    const Program *program = run->program;
    switch (step->kind) {
    case MAP: apply_map(run, step, outcome); break;
    case UNMAP: apply_unmap(run, step, outcome); break;
    case CLOCK: apply_clock(&run->objects[number_of(program, step)].reading, outcome); break;
    case FREE_SVM: apply_free(thread, step, outcome); break;
    default: break;
    }
    if (outcome == FAILED && session.has_failing_batches && is_divisible(program, step)) outcome = EITHER;
    if (outcome == FAILED) return;
    if (step->kind == COPY || step->kind == FILL || step->kind == KERNEL) apply_write(run, step, outcome);
    if (step->kind != REPLAY) return;
    for (int number = 1; number <= program->length; number++)
        if (thread->state.is_live[number] && program->steps[number].recorder == step->subject)
            apply_write(run, &program->steps[number], outcome);
}

uint8_t *host_address(const Run *run, const Box *box, Box *layout) {
    const Object *object = &run->objects[box->object];
    *layout = *box;
    if (has_texels(run->program, box->object)) {
        layout->row_pitch = object->row_pitch;
        layout->slice_pitch = object->slice_pitch;
    }
    return object->pointer + box_offset(layout);
}

void write_on_host(Thread *thread, const Step *step) {
    Box layout;
    uint8_t *first = host_address(thread->run, &step->to, &layout);
    for (size_t row = 0; row < step->region[1] * step->region[2]; row++) {
        Bytes expected = row_of(thread->run, &step->to, step->region, row);
        random_bytes(expected.values, step->region[0], step->seed + row);
        memset(expected.known, ALL_BITS, step->region[0]);
        memcpy(first + row_offset(&layout, step->region, row), expected.values, step->region[0]);
    }
}

void compare(Thread *thread, const Box *box, const size_t region[3], const uint8_t *found,
             const Box *layout) {
    for (size_t row = 0; row < region[1] * region[2]; row++) {
        Bytes expected = row_of(thread->run, box, region, row);
        const uint8_t *actual = found + row_offset(layout, region, row);
        uint8_t wrong_bits = 0;
        size_t known_count = 0;
        for (size_t i = 0; i < region[0]; i++) {
            wrong_bits |= (actual[i] ^ expected.values[i]) & expected.known[i];
            known_count += expected.known[i] == ALL_BITS;
        }
        progress->bytes_compared += region[0];
        progress->bytes_known += known_count;
        for (size_t i = 0; wrong_bits && i < region[0]; i++)
            if ((actual[i] ^ expected.values[i]) & expected.known[i])
                fail(thread, "byte %zu of #%d is 0x%02x, and should be 0x%02x in the bits 0x%02x",
                     box_offset(box) + row_offset(box, region, row) + i, box->object, actual[i],
                     expected.values[i], expected.known[i]);
    }
}
