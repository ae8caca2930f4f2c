/* Runs OpenCL in a child process, so that a crash or a hang is a failure like any other. */
#pragma once
#include "program.h"

/* Shared with the child. */
typedef struct {
    /* The watchdog wants this to change. */
    atomic_long beats;
    atomic_ulong seed;
    atomic_int steps[MAX_THREADS];
    atomic_long programs, commands, failed_commands, refused_calls, bytes_compared, bytes_known;
} Progress;

extern Progress *progress;

typedef enum { PASSED, WRONG, HUNG } Verdict;

typedef struct {
    void (*work)(const void *data);
    const void *data;
    /* The seconds that a step may take. */
    double patience;
    /* Takes the place of the child's standard error, if it is not null. */
    FILE *log;
} Job;

Verdict supervise(Job job);

/* shrink.c. Omits steps for as long as the program still fails, within a time limit. Returns whether it
 * failed at all. */
bool shrink(Program *program, Verdict verdict, double limit);
