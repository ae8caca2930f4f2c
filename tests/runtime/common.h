/* What the runtime's test programs share. A failed check ends the process with its line. */
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

static inline void check_equal(long long found, long long wanted, const char *text, const char *file, int line) {
    if (found != wanted) {
        fprintf(stderr, "%s:%d: %s is %lld, not %lld\n", file, line, text, found, wanted);
        _exit(1);
    }
}

#define EQUAL(found, wanted) check_equal((found), (wanted), #found, __FILE__, __LINE__)
#define CHECK(condition) EQUAL(!!(condition), 1)
#define OK(call) EQUAL(call, CL_SUCCESS)
/* Calls a function whose last parameter is errcode_ret. */
#define MAKE(function, ...) \
    ({ \
        cl_int function##_status; \
        __auto_type made_ = function(__VA_ARGS__, &function##_status); \
        OK(function##_status); \
        made_; \
    })
/* Calls an extension's function, which system headers may lack or have in another revision. Each argument must have
 * the type of its parameter. */
#define EXTENSION(result, name) ((result(*)())clGetExtensionFunctionAddressForPlatform(platform, #name))
#define SET(kernel, index, value) OK(clSetKernelArg(kernel, index, sizeof(value), &(value)))

static cl_platform_id platform;
static cl_device_id devices[4];
static cl_uint device_count;
static cl_context context;
static cl_command_queue queue;
static char last_report[1024];

static void CL_CALLBACK remember(const char *sentence, const void *info, size_t size, void *data) {
    (void)info, (void)size, (void)data;
    snprintf(last_report, sizeof last_report, "%s", sentence);
    if (strstr(sentence, "clBuildProgram")) fprintf(stderr, "%s\n", sentence);
}

static inline cl_command_queue make_queue(cl_device_id device, cl_command_queue_properties bits) {
    return MAKE(clCreateCommandQueueWithProperties, context, device, (cl_queue_properties[]){CL_QUEUE_PROPERTIES, bits, 0});
}

/* Makes a context of the devices, and an in-order queue on the first. */
static inline void open_devices(void) {
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(NULL, CL_DEVICE_TYPE_ALL, COUNT(devices), devices, &device_count));
    context = MAKE(clCreateContext, NULL, device_count, devices, remember, NULL);
    queue = make_queue(devices[0], 0);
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

static inline cl_mem filled(size_t size, cl_int value) {
    cl_mem buffer = MAKE(clCreateBuffer, context, 0, size, NULL);
    OK(clEnqueueFillBuffer(queue, buffer, &value, sizeof value, 0, size, 0, NULL, NULL));
    return buffer;
}

static inline void expect_all(cl_mem buffer, size_t size, cl_int value) {
    cl_int *found = malloc(size);
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, size, found, 0, NULL, NULL));
    for (size_t i = 0; i < size / sizeof *found; i++) EQUAL(found[i], value);
    free(found);
}

static inline cl_int status_of(cl_event event) {
    cl_int status;
    OK(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
    return status;
}

static inline double seconds(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

/* Waits for another thread to make a condition true. */
#define EVENTUALLY(condition) \
    for (int tries_ = 0; __atomic_thread_fence(__ATOMIC_SEQ_CST), !(condition); usleep(1000)) CHECK(++tries_ < 60000)

typedef struct {
    const char *name;
    void (*run)(void);
} Scenario;

#define SCENARIO(name) {#name, name}

/* Runs the scenario that the program's one argument names. */
static inline int run_named(const Scenario *scenarios, size_t count, int argc, char **argv) {
    EQUAL(argc, 2);
    for (size_t i = 0; i < count; i++)
        if (!strcmp(argv[1], scenarios[i].name)) return scenarios[i].run(), 0;
    return 2;
}
