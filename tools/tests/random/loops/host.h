// What a random kernel of loops needs to run as C: OpenCL's functions, and a range made of coroutines.
#include <fenv.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
typedef uint uint2 __attribute__((vector_size(8), aligned(4)));
typedef uint uint4 __attribute__((vector_size(16), aligned(4)));
typedef double wide;

#define kernel static
#define global
#define local
#define constant const
#define SHARED static

#define min(a, b) ((a) < (b) ? (a) : (b))
#define max(a, b) ((a) > (b) ? (a) : (b))
#define clamp(x, low, high) min(max(x, low), high)
#define as_uint(x) ((union { float from; uint to; }){x}.to)
#define as_float(x) ((union { uint from; float to; }){x}.to)
#define atomic_add(pointer, value) (*(pointer) += (value))
#define vload2(index, pointer) ((uint2 *)(pointer))[index]
#define vload4(index, pointer) ((uint4 *)(pointer))[index]
#define vstore2(value, index, pointer) (vload2(index, pointer) = (value))
#define vstore4(value, index, pointer) (vload4(index, pointer) = (value))
#define fabs fabsf
#define floor floorf
#define fma fmaf
#define fmin fminf
#define fmax fmaxf
#define mad(a, b, c) ((a) * (b) + (c))
#define rsqrt(x) (1 / sqrt(x))
#define native_sin sin
#define native_sqrt sqrt
#define native_recip(x) (1 / (x))

typedef struct {
    size_t offset[2], size[2], group;
} Range;

static Range range;
static size_t first[2], item;
static ucontext_t scheduler, contexts[MOST_LOCAL];
static bool has_finished, is_ordinary;
static uint memory[BUFFERS][WORDS], scratch[2][MOST_LOCAL * LOCAL_ROW];

#define get_global_id(axis) (range.offset[axis] + first[axis] + (axis ? 0 : item))
#define get_global_size(axis) range.size[axis]
#define get_global_offset(axis) range.offset[axis]
#define get_local_id(axis) item
#define get_local_size(axis) range.group
#define get_group_id(axis) (first[0] / range.group)
#define get_num_groups(axis) (range.size[0] / range.group)
#define barrier(flags) swapcontext(&contexts[item], &scheduler)

static void work_item(void (*body)(void)) {
    feclearexcept(FE_ALL_EXCEPT);
    body();
    is_ordinary &= !fetestexcept(FE_INVALID | FE_OVERFLOW | FE_UNDERFLOW | FE_DIVBYZERO);
    has_finished = true;
}

static size_t nth(size_t index, size_t count, bool backwards) { return backwards ? count - 1 - index : index; }

static void run_group(void (*body)(void), bool backwards) {
    static char stacks[MOST_LOCAL][1 << 18];
    for (item = 0; item < range.group; item++) {
        getcontext(&contexts[item]);
        contexts[item].uc_stack = (stack_t){.ss_sp = stacks[item], .ss_size = sizeof stacks[item]};
        contexts[item].uc_link = &scheduler;
        makecontext(&contexts[item], (void (*)(void))work_item, 1, body);
    }
    // Each round takes every work-item to its next barrier.
    for (has_finished = false; !has_finished;) {
        for (size_t i = 0; i < range.group; i++) {
            item = nth(i, range.group, backwards);
            swapcontext(&scheduler, &contexts[item]);
        }
    }
}

static void run_range(void (*body)(void), bool backwards) {
    FILE *input = fopen("input", "rb");
    if (fread(memory, sizeof memory, 1, input) != 1) abort();
    fclose(input);
    size_t across = range.size[0] / range.group, groups = across * range.size[1];
    for (size_t i = 0; i < groups; i++) {
        first[0] = nth(i, groups, backwards) % across * range.group;
        first[1] = nth(i, groups, backwards) / across;
        run_group(body, backwards);
    }
}

// Prints whether all floats stayed finite and normal, and then the buffers.
static void launch(void (*body)(void), Range given, const char *name) {
    static uint forwards[BUFFERS][WORDS];
    range = given;
    is_ordinary = true;
    run_range(body, false);
    memcpy(forwards, memory, sizeof memory);
    run_range(body, true);
    if (memcmp(forwards, memory, sizeof memory) != 0) {
        fprintf(stderr, "%s has a data race\n", name);
        exit(1);
    }
    fwrite(&(uint){is_ordinary}, sizeof(uint), 1, stdout);
    fwrite(memory, sizeof memory, 1, stdout);
}
