/* Makes programs from seeds. Each has its own mix of features and of kinds of step, which finds more than one
 * mix of everything would. */
#pragma once
#include "rules.h"

typedef enum {
    THREADS,
    LARGE_OBJECTS,
    HOST_POINTERS,
    IMAGES,
    SHARED_MEMORY,
    FREE_FUNCTIONS,
    OVERLAPPING_MAPS,
    FAILED_EVENTS,
    CALLBACKS,
    SEMAPHORES,
    COMMAND_BUFFERS,
    PRINTF,
    SCRATCH_MEMORY,
    CLOCKS,
    FEATURES
} Feature;

extern const char *const FEATURE_NAMES[FEATURES];

/* About `length` steps, and then some that check every byte. `without` has a bit for each feature to leave
 * out. */
void generate(Program *program, unsigned long seed, int length, unsigned without);

/* What generate.c and propose.c share. */
typedef struct {
    Program *program;
    State state;
    uint64_t random;
    bool has[FEATURES];
    int thread, queue;
    /* The odds against a change of queue, a blocking call and an event. */
    int queue_odds, blocking_odds, event_odds;
    size_t largest_object;
} Generator;

static inline size_t below(Generator *generator, size_t limit) {
    return next_random(&generator->random) % limit;
}
static inline bool one_in(Generator *generator, size_t odds) { return below(generator, odds) == 0; }

/* propose.c. Fills in the operands of a step whose kind is set, or gives up. */
bool propose(Generator *generator, Step *step);
/* The same for a map for writing, of the later part of a mapping. */
bool propose_inner_map(Generator *generator, Step *step, int mapping);
/* A live object of this thread that one of the kinds made, or NONE. `kinds` has a bit for each. */
int pick_object(Generator *generator, unsigned kinds);
Box packed_box(int object, const size_t region[3]);
