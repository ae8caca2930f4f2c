#include "rules.h"

#define EACH_LIVE(state, step) \
    for (const Step *step = (state)->program->steps + 1; \
         step <= (state)->program->steps + (state)->program->length; step++) \
        if ((state)->is_live[number_of((state)->program, step)])

static void add_access(Accesses *list, const Program *program, const Box *box, const Step *step,
                       bool writes) {
    if (box->object != NONE)
        list->items[list->count++] = (Access){box->object, span_of(program, box, step->region), writes};
}

Accesses accesses_of(const State *state, const Step *step) {
    const Program *program = state->program;
    Accesses list = {0};
    if (step->kind == REPLAY) {
        EACH_LIVE(state, recorded) {
            if (recorded->recorder != step->subject) continue;
            add_access(&list, program, &recorded->to, recorded, true);
            add_access(&list, program, &recorded->from, recorded, false);
        }
    } else if (step->kind == MAP) {
        add_access(&list, program, &step->from, step, is_write_map(step));
    } else if (!is_memory(step)) {
        add_access(&list, program, &step->to, step, true);
        add_access(&list, program, &step->from, step, false);
    }
    return list;
}

bool accesses_conflict(const Accesses *a, const Accesses *b) {
    for (const Access *x = a->items; x < a->items + a->count; x++)
        for (const Access *y = b->items; y < b->items + b->count; y++)
            if ((x->writes || y->writes) && spans_meet(x->span, y->span)) return true;
    return false;
}

bool are_unordered_maps(const Step *a, const Step *b) {
    return (is_read_map(a) && is_write_map(b)) || (is_write_map(a) && is_read_map(b));
}

size_t device_bytes(const Step *step) {
    bool allocates =
        step->kind == BUFFER || step->kind == SVM || (step->kind == IMAGE && step->from.object == NONE);
    return allocates ? volume(step->region) : 0;
}

size_t live_bytes(const State *state) {
    bool is_counted[MAX_STEPS + 1] = {false};
    size_t total = 0;
    EACH_LIVE(state, step) {
        if (!is_memory(step)) continue;
        int root = object_span(state->program, number_of(state->program, step)).root;
        if (!is_counted[root]) total += device_bytes(&state->program->steps[root]);
        is_counted[root] = true;
    }
    return total;
}

/* Bytes that are mapped for writing belong to their mapping, and only a write mapping can change those that
 * are mapped for reading. */
static bool respects_mappings(const State *state, const Access *access) {
    const Program *program = state->program;
    if (spans_meet(state->overlapped[access->object], access->span)) return false;
    const Step *object = &program->steps[access->object];
    EACH_LIVE(state, map) {
        if (map->kind != MAP || map == object) continue;
        if (!spans_meet(object_span(program, number_of(program, map)), access->span)) continue;
        if (is_write_map(map) || (access->writes && !is_write_map(object))) return false;
    }
    return true;
}

int refusing_map(const State *state, const Step *step) {
    if (!is_write_map(step)) return NONE;
    const Program *program = state->program;
    Span span = span_of(program, &step->from, step->region);
    EACH_LIVE(state, other) {
        int number = number_of(program, other);
        if (is_write_map(other) && spans_meet(object_span(program, number), span)) return number;
    }
    return NONE;
}

static bool may_map(const State *state, const Step *step) {
    const Program *program = state->program;
    int rival = refusing_map(state, step);
    /* Boxes of images may interleave without overlapping, and mapping fine-grained memory is never refused.
     */
    if (rival != NONE)
        return is_buffer(&program->steps[step->from.object]) &&
               is_buffer(&program->steps[program->steps[rival].from.object]);

    /* An unmap names its mapping by the pointer alone. */
    Span span = span_of(program, &step->from, step->region);
    EACH_LIVE(state, other) {
        if (other->kind != MAP) continue;
        Span others = object_span(program, number_of(program, other));
        bool has_same_pointer = others.root == span.root && others.start == span.start;
        if (has_same_pointer && (is_write_map(step) || is_write_map(other))) return false;
    }
    return true;
}

/* Whether a mapping or a command-buffer still needs the object. */
static bool is_needed(const State *state, int object) {
    EACH_LIVE(state, user) {
        bool is_user = user->kind == MAP || state->is_live[user->recorder];
        if (is_user && (user->from.object == object || user->to.object == object)) return true;
    }
    return false;
}

static bool names_live_objects(const State *state, const Step *step) {
    int named[] = {is_memory(step) ? NONE : step->to.object, step->from.object, step->subject,
                   step->recorder};
    for (size_t i = 0; i < COUNT(named); i++)
        if (named[i] != NONE && !state->is_live[named[i]]) return false;
    return true;
}

bool is_allowed(const State *state, const Step *step) {
    if (!names_live_objects(state, step)) return false;
    if (step->recorder != NONE) return !state->is_finalized[step->recorder];
    if (device_bytes(step) > 0) return live_bytes(state) + device_bytes(step) <= ROOM;
    switch (step->kind) {
    case MAP: return may_map(state, step);
    case UNMAP: return true;
    case RELEASE:
    case FREE_SVM: return !is_needed(state, step->subject);
    default: break;
    }
    Accesses accesses = accesses_of(state, step);
    for (int i = 0; i < accesses.count; i++)
        if (!respects_mappings(state, &accesses.items[i])) return false;
    return true;
}

static void widen(Span *hull, Span more) {
    if (hull->root == NONE) *hull = more;
    if (more.start < hull->start) hull->start = more.start;
    if (more.end > hull->end) hull->end = more.end;
}

static void note_overlaps(State *state, const Step *map) {
    const Program *program = state->program;
    EACH_LIVE(state, other) {
        if (other->kind != MAP || is_write_map(other) == is_write_map(map)) continue;
        int writer = number_of(program, is_write_map(map) ? map : other);
        int reader = number_of(program, is_write_map(map) ? other : map);
        Span written = object_span(program, writer);
        if (spans_meet(written, object_span(program, reader))) widen(&state->overlapped[reader], written);
    }
}

void advance(State *state, const Step *step) {
    if (refusing_map(state, step) != NONE) return;
    if (step->kind == MAP) note_overlaps(state, step);
    if (step->kind <= COMMAND_BUFFER || step->recorder != NONE)
        state->is_live[number_of(state->program, step)] = true;
    else if (step->kind == REPLAY)
        state->is_finalized[step->subject] = true;
    else
        state->is_live[step->subject] = false;
}
