/* Assertions and clocks. A failed check ends the process with its line. */
#pragma once
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

enum { KIB = 1 << 10, MIB = 1 << 20 };

static inline void check_equal(long long found, long long wanted, const char *text, const char *file,
                               int line) {
    if (found != wanted) {
        fflush(stdout);
        fprintf(stderr, "%s:%d: %s is %lld, not %lld\n", file, line, text, found, wanted);
        _exit(1);
    }
}

#define EQUAL(found, wanted) check_equal((found), (wanted), #found, __FILE__, __LINE__)
#define CHECK(condition) check_equal(!!(condition), true, #condition, __FILE__, __LINE__)
#define OK(call) check_equal((call), CL_SUCCESS, #call, __FILE__, __LINE__)

/* Calls a function whose last parameter is errcode_ret, and gives its result. */
#define MAKE(function, ...) \
    ({ \
        cl_int made_status_; \
        __auto_type made_ = function(__VA_ARGS__, &made_status_); \
        check_equal(made_status_, CL_SUCCESS, #function, __FILE__, __LINE__); \
        made_; \
    })

#define SET(kernel, index, value) OK(clSetKernelArg(kernel, index, sizeof(value), &(value)))

/* Waits for another thread to make a condition true. */
#define EVENTUALLY(condition) \
    for (int tries_ = 0; atomic_thread_fence(memory_order_seq_cst), !(condition); usleep(1000)) \
    check_equal(++tries_ < 60000, true, "in time, " #condition, __FILE__, __LINE__)

static inline double seconds(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

static inline cl_int status_of(cl_event event) {
    cl_int status;
    OK(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
    return status;
}
