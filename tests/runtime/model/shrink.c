/* Makes a failing program short, by omitting ever smaller runs of its steps. */
#include "executor.h"

typedef struct {
    Program *program;
    double deadline, patience;
    /* A race may need several runs to show. */
    int runs;
} Shrinker;

static void run_repeatedly(const void *data) {
    const Shrinker *shrinker = data;
    open_session();
    for (int run = 0; run < shrinker->runs; run++) execute(shrinker->program);
}

static bool still_fails(const Shrinker *shrinker) {
    if (seconds(CLOCK_MONOTONIC) > shrinker->deadline) return false;
    FILE *log = tmpfile();
    Verdict verdict = supervise((Job){run_repeatedly, shrinker, shrinker->patience, log});
    fclose(log);
    return verdict != PASSED;
}

static int list_remaining(const Program *program, int numbers[MAX_STEPS]) {
    int count = 0;
    for (int number = 1; number <= program->length; number++)
        if (!program->steps[number].is_omitted) numbers[count++] = number;
    return count;
}

static void set_omitted(Program *program, const int *numbers, int count, bool is_omitted) {
    for (int i = 0; i < count; i++) program->steps[numbers[i]].is_omitted = is_omitted;
}

/* Omits, at no cost in runs, the steps that name an object which is no longer made. */
static void omit_orphans(Program *program) {
    for (Step *step = program->steps + 1; step <= program->steps + program->length; step++) {
        int named[] = {step->to.object, step->from.object, step->subject, step->recorder};
        for (size_t i = 0; i < COUNT(named); i++) step->is_omitted |= program->steps[named[i]].is_omitted;
    }
}

/* Returns whether any run of this length could go. Later steps go first, since nothing depends on them. */
static bool omit_runs(const Shrinker *shrinker, int length) {
    int numbers[MAX_STEPS];
    bool has_shrunk = false;
    for (int end = list_remaining(shrinker->program, numbers); end > 0; end -= length) {
        int start = end > length ? end - length : 0;
        set_omitted(shrinker->program, numbers + start, end - start, true);
        if (still_fails(shrinker))
            has_shrunk = true;
        else
            set_omitted(shrinker->program, numbers + start, end - start, false);
    }
    omit_orphans(shrinker->program);
    return has_shrunk;
}

bool shrink(Program *program, Verdict verdict, double limit) {
    Shrinker shrinker = {program, seconds(CLOCK_MONOTONIC) + limit, .patience = verdict == HUNG ? 4 : 20,
                         .runs = 5};
    if (!still_fails(&shrinker)) {
        shrinker.runs = 100;
        if (!still_fails(&shrinker)) return false;
    }
    int numbers[MAX_STEPS];
    for (int length = program->length / 2; length > 1; length /= 2)
        if (length < list_remaining(program, numbers)) omit_runs(&shrinker, length);
    while (omit_runs(&shrinker, 1)) continue;
    return true;
}
