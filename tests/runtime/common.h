/* What the scenarios share. A program that includes this runs one scenario, which its argument names: `faults
 * panic`. */
#pragma once
#include "extensions.h"
#include <malloc.h>
#include <pthread.h>

static struct {
    const char *name;
    void (*run)(void);
} scenarios[32];
static int scenario_count;

/* Begins the definition of a scenario. tests/runtime/main.rs gives each its settings. */
#define SCENARIO(function) \
    static void function(void); \
    __attribute__((constructor)) static void list_##function(void) { \
        CHECK(scenario_count < (int)COUNT(scenarios)); \
        scenarios[scenario_count].name = #function; \
        scenarios[scenario_count++].run = function; \
    } \
    static void function(void)

/* The program's own command line. */
static char **arguments;

int main(int argc, char **argv) {
    arguments = argv;
    for (int i = 0; argc > 1 && i < scenario_count; i++) {
        if (strcmp(argv[1], scenarios[i].name) != 0) continue;
        scenarios[i].run();
        return 0;
    }
    for (int i = 0; i < scenario_count; i++) puts(scenarios[i].name);
    return argc > 1 ? 2 : 0;
}

/* The last arguments of an enqueuing call. */
#define NO_EVENTS 0, NULL, NULL

static cl_platform_id platform;
static Extensions khr;
static cl_device_id devices[4];
static cl_uint device_count;
static cl_context context;
static cl_command_queue queue;
/* What the context's callback was last told. */
static char last_report[1024];

static void CL_CALLBACK remember(const char *sentence, const void *info, size_t size, void *data) {
    snprintf(last_report, sizeof last_report, "%s", sentence);
    if (strstr(sentence, "clBuildProgram")) fprintf(stderr, "%s\n", sentence);
}

static inline cl_command_queue make_queue(cl_device_id device, cl_command_queue_properties bits) {
    cl_queue_properties properties[] = {CL_QUEUE_PROPERTIES, bits, 0};
    return MAKE(clCreateCommandQueueWithProperties, context, device, properties);
}

/* Makes a context of the devices, and an in-order queue on the first. */
static inline void open_devices(void) {
    OK(clGetPlatformIDs(1, &platform, NULL));
    khr = load_extensions(platform);
    OK(clGetDeviceIDs(NULL, CL_DEVICE_TYPE_ALL, COUNT(devices), devices, &device_count));
    context = MAKE(clCreateContext, NULL, device_count, devices, remember, NULL);
    queue = make_queue(devices[0], 0);
}

static inline long heap_bytes(void) {
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

static inline bool is_cpu(void) {
    cl_device_type type;
    OK(clGetDeviceInfo(devices[0], CL_DEVICE_TYPE, sizeof type, &type, NULL));
    return type == CL_DEVICE_TYPE_CPU;
}

static inline cl_program build(const char *source) {
    cl_program program = MAKE(clCreateProgramWithSource, context, 1, &source, NULL);
    OK(clBuildProgram(program, 0, NULL, "-cl-std=CL3.0", NULL, NULL));
    return program;
}

/* The kernel `k` of a source. */
static inline cl_kernel make_kernel(const char *source) {
    cl_program program = build(source);
    cl_kernel kernel = MAKE(clCreateKernel, program, "k");
    OK(clReleaseProgram(program));
    return kernel;
}

static inline cl_kernel make_incrementer(void) {
    return make_kernel("kernel void k(global int *v) { v[get_global_id(0)] += 1; }");
}

/* A kernel that is still running when the host has moved on, within every driver's loop budget. */
static inline cl_kernel make_scrambler(void) {
    return make_kernel("kernel void k(global uint *v) {\n"
                       "    uint x = v[get_global_id(0)];\n"
                       "    for (int i = 0; i < 2000; i++) x = x * 1664525 + (x >> 9) + 1;\n"
                       "    v[get_global_id(0)] = x;\n"
                       "}");
}

static inline cl_uint scrambled(cl_uint x) {
    for (int i = 0; i < 2000; i++) x = x * 1664525 + (x >> 9) + 1;
    return x;
}

/* Launches a kernel whose first argument is the buffer. */
static inline cl_int launch(cl_kernel kernel, cl_mem buffer, size_t items, cl_event *event) {
    SET(kernel, 0, buffer);
    return clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, 0, NULL, event);
}

static inline cl_mem filled(size_t size, cl_int value) {
    cl_mem buffer = MAKE(clCreateBuffer, context, 0, size, NULL);
    OK(clEnqueueFillBuffer(queue, buffer, &value, sizeof value, 0, size, NO_EVENTS));
    return buffer;
}

static inline cl_int read_int(cl_mem buffer, size_t index) {
    cl_int value;
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, index * sizeof value, sizeof value, &value, NO_EVENTS));
    return value;
}

static inline void expect_all(cl_mem buffer, size_t size, cl_int value) {
    cl_int *found = malloc(size);
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, size, found, NO_EVENTS));
    for (size_t i = 0; i < size / sizeof *found; i++) EQUAL(found[i], value);
    free(found);
}

static inline void still_works(void) {
    cl_mem buffer = filled(400, 41);
    cl_kernel kernel = make_incrementer();
    OK(launch(kernel, buffer, 100, NULL));
    expect_all(buffer, 400, 42);
    OK(clReleaseKernel(kernel));
    OK(clReleaseMemObject(buffer));
}

static inline CommandBuffer make_command_buffer(cl_bitfield flags) {
    cl_properties properties[] = {COMMAND_BUFFER_FLAGS, flags, 0};
    return MAKE(khr.CreateCommandBuffer, 1, &queue, properties);
}

static inline MutableCommand record_launch(CommandBuffer commands, cl_kernel kernel, size_t items) {
    MutableCommand command;
    OK(khr.CommandNDRangeKernel(commands, NULL, NULL, kernel, 1, NULL, &items, NULL, 0, NULL, NULL,
                                &command));
    return command;
}

/* cl_mutable_dispatch_arg_khr and cl_mutable_dispatch_config_khr. */
typedef struct {
    cl_uint index;
    size_t size;
    const void *value;
} Argument;

typedef struct {
    MutableCommand command;
    cl_uint argument_count, pointer_count, info_count, dimensions;
    const Argument *arguments, *pointers;
    const void *infos;
    const size_t *offset, *global, *local;
} Update;

static inline cl_int replay(CommandBuffer commands, cl_event after) {
    return khr.EnqueueCommandBuffer(0, NULL, commands, after ? 1 : 0, after ? &after : NULL, NULL);
}

static inline cl_int update(CommandBuffer commands, Update change) {
    return khr.UpdateMutableCommands(commands, 1, &(cl_uint){0}, &(const void *){&change});
}
