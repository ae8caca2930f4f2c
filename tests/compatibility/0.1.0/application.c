/* An application of release 0.1.0's C API, with that release's vulcl.h: `application PROGRAM_BINARY`. It must
 * go on compiling and passing as it stands. */
#define CL_TARGET_OPENCL_VERSION 300
#include "vulcl.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(condition) \
    do { \
        if (condition) break; \
        fprintf(stderr, "line %d: %s does not hold\n", __LINE__, #condition); \
        exit(1); \
    } while (0)
#define TRY(call) REQUIRE((call) == CL_SUCCESS)

enum { ITEMS = 10, GROUP = 4 };

static cl_platform_id platform;
static cl_device_id device;
static vulcl_functions vulcl;

typedef struct {
    cl_context context;
    cl_command_queue queue;
    cl_mem buffer;
} Session;

static Session open_session(const cl_context_properties *properties) {
    Session session = {clCreateContext(properties, 1, &device, NULL, NULL, NULL)};
    session.queue = clCreateCommandQueueWithProperties(session.context, device, NULL, NULL);
    session.buffer = clCreateBuffer(session.context, CL_MEM_COPY_HOST_PTR, sizeof(cl_int[ITEMS]),
                                    (cl_int[ITEMS]){0}, NULL);
    REQUIRE(session.queue && session.buffer);
    return session;
}

static void close_session(Session session) {
    TRY(clReleaseMemObject(session.buffer));
    TRY(clReleaseCommandQueue(session.queue));
    TRY(clReleaseContext(session.context));
}

/* Builds the program and releases it. Its kernel `k` gets the session's buffer. */
static cl_kernel kernel_of(Session session, cl_program program, const char *options) {
    TRY(clBuildProgram(program, 0, NULL, options, NULL, NULL));
    cl_kernel kernel = clCreateKernel(program, "k", NULL);
    TRY(clSetKernelArg(kernel, 0, sizeof session.buffer, &session.buffer));
    TRY(clReleaseProgram(program));
    return kernel;
}

static cl_kernel compile(Session session, const char *source) {
    return kernel_of(session, clCreateProgramWithSource(session.context, 1, &source, NULL, NULL),
                     "-cl-std=CL3.0");
}

/* Returns the status with which the launch ends, and releases the kernel. */
static cl_int run(Session session, cl_kernel kernel, size_t items, const size_t *group, cl_int found[ITEMS]) {
    cl_event event;
    cl_int status;
    TRY(clEnqueueNDRangeKernel(session.queue, kernel, 1, NULL, &items, group, 0, NULL, &event));
    clWaitForEvents(1, &event);
    TRY(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
    TRY(clEnqueueReadBuffer(session.queue, session.buffer, CL_TRUE, 0, sizeof(cl_int[ITEMS]), found, 0, NULL,
                            NULL));
    TRY(clReleaseEvent(event));
    TRY(clReleaseKernel(kernel));
    return status;
}

static void run_a_ragged_range(void) {
    Session session = open_session(NULL);
    cl_kernel kernel = compile(
        session, "kernel void k(global int *v) { v[get_global_id(0)] = get_local_size(0) * __VULCL__; }");
    cl_int found[ITEMS];
    TRY(run(session, kernel, ITEMS, &(size_t){GROUP}, found));
    REQUIRE(memcmp(found, (cl_int[]){4, 4, 4, 4, 4, 4, 4, 4, 2, 2}, sizeof found) == 0);
    close_session(session);
}

/* It was made on lavapipe 22, which has the embedded profile. A device that lacks one of that one's
 * extensions may refuse it. */
static void run_the_stored_binary(const char *path) {
    static unsigned char bytes[1 << 16];
    FILE *file = fopen(path, "rb");
    REQUIRE(file);
    size_t size = fread(bytes, 1, sizeof bytes, file);
    fclose(file);

    Session session = open_session(NULL);
    cl_int status, found[ITEMS];
    cl_program program = clCreateProgramWithBinary(session.context, 1, &device, &size,
                                                   &(const unsigned char *){bytes}, NULL, &status);
    char name[256], profile[32];
    TRY(clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL));
    TRY(clGetDeviceInfo(device, CL_DEVICE_PROFILE, sizeof profile, profile, NULL));
    int is_its_device = strstr(name, "llvmpipe") && strcmp(profile, "EMBEDDED_PROFILE") == 0;
    if (status != CL_INVALID_BINARY || is_its_device) {
        TRY(status);
        TRY(run(session, kernel_of(session, program, NULL), ITEMS, NULL, found));
        for (int i = 0; i < ITEMS; i++) REQUIRE(found[i] == ((int[]){2, 3, 5, 7})[i % 4] * 10 + i);
    }
    close_session(session);
}

static void contain_a_stray_write(void) {
    cl_context_properties properties[] = {CL_CONTEXT_CHECKED_VULCL, CL_TRUE, CL_CONTEXT_NO_FILE_ACCESS_VULCL,
                                          CL_TRUE, 0};
    Session session = open_session(properties);
    cl_int found[ITEMS];
    cl_kernel kernel = compile(session, "kernel void k(global int *v) { v[get_global_id(0)] = 1; }");
    REQUIRE(run(session, kernel, ITEMS + 1, NULL, found) < 0);
    REQUIRE(found[ITEMS - 1] == 1);
    close_session(session);
}

static void cancel_a_command(void) {
    Session session = open_session(NULL);
    cl_event never = clCreateUserEvent(session.context, NULL), fill;
    cl_int status;
    TRY(clEnqueueFillBuffer(session.queue, session.buffer, &(cl_int){1}, 4, 0, 4, 1, &never, &fill));
    TRY(vulcl.Cancel(session.queue));
    TRY(clFinish(session.queue));
    TRY(clGetEventInfo(fill, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
    REQUIRE(status == VULCL_CANCELLED);
    TRY(clReleaseEvent(fill));
    TRY(clReleaseEvent(never));
    close_session(session);
}

static void keep_to_a_budget(void) {
    Session session = open_session(NULL);
    cl_int status;
    TRY(vulcl.SetTimeBound(device, 0));
    TRY(vulcl.SetMemoryBudget(device, 1 << 20));
    REQUIRE(!clCreateBuffer(session.context, 0, 2 << 20, NULL, &status) &&
            status == CL_MEM_OBJECT_ALLOCATION_FAILURE);
    TRY(vulcl.SetMemoryBudget(device, 0));
    close_session(session);
}

int main(int argc, char **argv) {
    REQUIRE(argc == 2);
    TRY(clGetPlatformIDs(1, &platform, NULL));
    TRY(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    TRY(vulclLoad(platform, &vulcl));
    run_a_ragged_range();
    run_the_stored_binary(argv[1]);
    contain_a_stray_write();
    cancel_a_command();
    keep_to_a_budget();
    TRY(vulcl.ShutDown(device));
    return 0;
}
