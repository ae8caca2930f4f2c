/* What a correct application may do next. The generator proposes steps until one is allowed, and the executor
 * passes over those that no longer are, as after a failure or in a shrunk program. */
#pragma once
#include "program.h"

/* What one thread has done so far. Every array is by step number. */
typedef struct {
    const Program *program;
    /* The object exists, the gate is shut, or the command has been recorded. */
    bool is_live[MAX_STEPS + 1];
    bool is_finalized[MAX_STEPS + 1];
    /* The part of a read mapping that write mappings have overlapped, whose bytes are unspecified. */
    Span overlapped[MAX_STEPS + 1];
} State;

typedef struct {
    int object;
    Span span;
    bool writes;
} Access;

typedef struct {
    int count;
    Access items[2 * MAX_RECORDED];
} Accesses;

Accesses accesses_of(const State *state, const Step *step);
bool accesses_conflict(const Accesses *a, const Accesses *b);
/* A map for reading and one for writing need no order, even where they overlap. */
bool are_unordered_maps(const Step *a, const Step *b);

bool is_allowed(const State *state, const Step *step);
/* The live write mapping for which a map must be refused, or NONE. */
int refusing_map(const State *state, const Step *step);
/* Notes that the step has been carried out. */
void advance(State *state, const Step *step);

/* The device memory that the step allocates, and that of all live objects. */
size_t device_bytes(const Step *step);
size_t live_bytes(const State *state);
