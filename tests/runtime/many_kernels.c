/* The time of each step in a program's life must be linear in the number of its kernels and functions. */
#include "common.h"

enum { FEW = 1500, FACTOR = 8, KERNELS_PER_UNIT = 50, ROOM = 200 };
enum Step { BUILD, COMPILE, LINK, LIST_NAMES, CREATE_ALL, CREATE_BY_NAME, RELEASE, STEPS };
static const char *const STEP_NAMES[STEPS] = {"build",      "compile",        "link",   "list names",
                                              "create all", "create by name", "release"};

/* The processor time since the last call. */
static double lap(void) {
    static double last;
    double before = last;
    last = seconds(CLOCK_PROCESS_CPUTIME_ID);
    return last - before;
}

/* Kernel N stores N, which it has from a function and a table of its own. */
static cl_program from_source(int first, int count) {
    char *source = malloc((size_t)count * ROOM), *end = source;
    for (int n = first; n < first + count; n++) {
        end += sprintf(end, "constant int table_%06d[] = {%d};\n", n, n);
        end += sprintf(end, "int function_%06d(int i) { return table_%06d[i]; }\n", n, n);
        end += sprintf(end, "kernel void kernel_%06d(global int *v) { *v = function_%06d(*v); }\n", n, n);
    }
    cl_program program = MAKE(clCreateProgramWithSource, context, 1, (const char **)&source, NULL);
    free(source);
    return program;
}

static void expect_stores(cl_kernel kernel, int number) {
    cl_mem buffer = filled(sizeof(cl_int), 0);
    SET(kernel, 0, buffer);
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){1}, NULL, 0, NULL, NULL));
    expect_all(buffer, sizeof(cl_int), number);
    OK(clReleaseMemObject(buffer));
}

static void measure(int count, double times[STEPS]) {
    int unit_count = count / KERNELS_PER_UNIT;
    cl_program *units = malloc(unit_count * sizeof *units);
    cl_kernel *listed = malloc(count * sizeof *listed), *named = malloc(count * sizeof *named);
    cl_program whole = from_source(0, count);
    for (int i = 0; i < unit_count; i++) units[i] = from_source(i * KERNELS_PER_UNIT, KERNELS_PER_UNIT);

    lap();
    OK(clBuildProgram(whole, 0, NULL, "", NULL, NULL));
    times[BUILD] = lap();
    for (int i = 0; i < unit_count; i++)
        OK(clCompileProgram(units[i], 0, NULL, "", 0, NULL, NULL, NULL, NULL));
    times[COMPILE] = lap();
    cl_program linked = MAKE(clLinkProgram, context, 0, NULL, "", unit_count, units, NULL, NULL);
    times[LINK] = lap();
    size_t found;
    OK(clGetProgramInfo(linked, CL_PROGRAM_NUM_KERNELS, sizeof found, &found, NULL));
    EQUAL(found, count);
    times[LIST_NAMES] = lap();
    OK(clCreateKernelsInProgram(whole, count, listed, NULL));
    times[CREATE_ALL] = lap();
    for (int n = 0; n < count; n++) {
        char name[32];
        sprintf(name, "kernel_%06d", n);
        named[n] = MAKE(clCreateKernel, linked, name);
    }
    times[CREATE_BY_NAME] = lap();

    expect_stores(listed[count - 1], count - 1);
    expect_stores(named[count / 2], count / 2);

    lap();
    for (int n = 0; n < count; n++) {
        OK(clReleaseKernel(listed[n]));
        OK(clReleaseKernel(named[n]));
    }
    for (int i = 0; i < unit_count; i++) OK(clReleaseProgram(units[i]));
    OK(clReleaseProgram(whole));
    OK(clReleaseProgram(linked));
    times[RELEASE] = lap();
    free(units);
    free(listed);
    free(named);
}

SCENARIO(time_is_linear_in_kernels) {
    /* Caches make a linear step somewhat slower at the larger size, and a very short time is mostly noise. */
    const double slack = 3, noise = 0.05;
    double few[STEPS], many[STEPS];
    open_devices();
    measure(FEW, few);
    measure(FEW * FACTOR, many);
    int faults = 0;
    for (int step = 0; step < STEPS; step++) {
        printf("%s: %.3f s, then %.3f s\n", STEP_NAMES[step], few[step], many[step]);
        faults += many[step] > few[step] * FACTOR * slack + noise;
    }
    EQUAL(faults, 0);
}
