/* The context, queues and kernels. */
#include "executor.h"
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

Session session;

static const char *SOURCE =
    "#define MIX global uchar *to, uint to_at, global const uchar *from, uint from_at, uint count, uint "
    "salt\n"
    "#define BEGIN uint i = get_global_id(0); if (i >= count) return; uint old = to[to_at + i], new = "
    "from[from_at + i]\n"
    "kernel void plain(MIX) {\n"
    "    BEGIN;\n"
    "    to[to_at + i] = old * 3 + new + salt;\n"
    "}\n"
    "kernel void secretive(MIX, uint2 to_address, uint2 from_address) {\n"
    "    if (!to) to = (global uchar *)((size_t)to_address.y << 32 | to_address.x);\n"
    "    if (!from) from = (global uchar *)((size_t)from_address.y << 32 | from_address.x);\n"
    "    BEGIN;\n"
    "    to[to_at + i] = old * 3 + new + salt;\n"
    "}\n"
    /* Where a driver limits loops, a kernel that has one can report a fault, and so holds its dependants
       back. */
    "kernel void looping(MIX) {\n"
    "    BEGIN;\n"
    "    uint sum = new;\n"
    "    for (uint left = salt; left > 0; left &= left - 1) sum += left & -left;\n"
    "    to[to_at + i] = old * 3 + sum;\n"
    "}\n"
    "kernel void printing(MIX) {\n"
    "    BEGIN;\n"
    "    if (i == 0) printf(\"\\n\");\n"
    "    to[to_at + i] = old * 3 + new + salt;\n"
    "}\n"
    "kernel void scratch(MIX) {\n"
    "    BEGIN;\n"
    "    uint slots[2100], first = salt * 8, second = first + 1 + new % 2;\n"
    "    slots[first] = old;\n"
    "    slots[second] = new;\n"
    "    to[to_at + i] = slots[first] * 3 + slots[second] + salt;\n"
    "}\n"
    "#ifdef __opencl_c_kernel_clock_scope_device\n"
    "kernel void read_clock(global uint *ticks) { *ticks = clock_read_hilo_device().x; }\n"
    "#endif\n"
    "#define TEXELS global uchar *bytes, uint at, int2 origin, uint width, uint count, uint channels\n"
    "#define PLACE (origin + (int2)(i % width, i / width))\n"
    "kernel void load_image(read_only image2d_t image, TEXELS) {\n"
    "    uint i = get_global_id(0);\n"
    "    if (i >= count) return;\n"
    "    uchar4 texel = convert_uchar4(read_imageui(image, PLACE));\n"
    "    if (channels == 4) vstore4(texel, i, bytes + at); else bytes[at + i] = texel.x;\n"
    "}\n"
    "kernel void store_image(write_only image2d_t image, TEXELS) {\n"
    "    uint i = get_global_id(0);\n"
    "    if (i >= count) return;\n"
    "    uchar4 texel = channels == 4 ? vload4(i, bytes + at) : (uchar4)(bytes[at + i]);\n"
    "    write_imageui(image, PLACE, convert_uint4(texel));\n"
    "}\n";

static const char *const KERNEL_NAMES[KERNELS] = {"plain",   "looping",    "printing",
                                                  "scratch", "load_image", "store_image"};

bool is_injected(cl_int error) {
    return session.has_faults && (error == CL_OUT_OF_HOST_MEMORY || error == CL_OUT_OF_RESOURCES ||
                                  error == CL_MEM_OBJECT_ALLOCATION_FAILURE ||
                                  error == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
}

/* Repeats a statement that sets `status`, for as long as injected faults strike it. */
#define PERSIST(statement) \
    for (int tries = 0;; tries++) { \
        cl_int status; \
        statement; \
        if (status == CL_SUCCESS) break; \
        if (!is_injected(status) || tries == 20) \
            check_equal(status, CL_SUCCESS, #statement, __FILE__, __LINE__); \
    }

/* The runtime hides the faults of kinds `submission` and `wait`, so those excuse nothing. */
static void read_faults(void) {
    static const char *const VISIBLE[] = {
        "host_memory=", "device_memory=", "pipeline=", "recording=", "batch="};
    const char *faults = getenv("VULCL_FAULT");
    if (!faults) return;
    for (size_t i = 0; i < COUNT(VISIBLE); i++)
        if (strstr(faults, VISIBLE[i])) session.has_faults = true;
    session.has_failing_batches = strstr(faults, "batch=");
    session.has_recurring_faults = strstr(faults, "=/");
}

/* A fault could strike the calls that fetch the readings, so then there are none. */
static bool has_device_clock(void) {
    enum { CAPABILITIES = 0x1076, SCOPE_DEVICE = 1 };
    cl_bitfield scopes;
    cl_int status = clGetDeviceInfo(session.devices[0], CAPABILITIES, sizeof scopes, &scopes, NULL);
    return status == CL_SUCCESS && scopes & SCOPE_DEVICE && !session.has_faults;
}

static void query_devices(void) {
    cl_platform_id platform;
    OK(clGetPlatformIDs(1, &platform, NULL));
    session.khr = load_extensions(platform);
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, COUNT(session.devices), session.devices,
                      &session.device_count));
    CHECK(session.device_count <= COUNT(session.devices));

    cl_bool images;
    cl_device_svm_capabilities svm;
    OK(clGetDeviceInfo(session.devices[0], CL_DEVICE_IMAGE_SUPPORT, sizeof images, &images, NULL));
    PERSIST(status = clGetDeviceInfo(session.devices[0], CL_DEVICE_SVM_CAPABILITIES, sizeof svm, &svm, NULL));
    session.has_images = images;
    OK(clGetDeviceInfo(session.devices[0], CL_DEVICE_IMAGE2D_MAX_WIDTH, sizeof(size_t), &session.plane_side,
                       NULL));
    OK(clGetDeviceInfo(session.devices[0], CL_DEVICE_IMAGE3D_MAX_WIDTH, sizeof(size_t), &session.volume_side,
                       NULL));
    session.has_svm = svm != 0;
    session.has_fine_grained_svm = svm & CL_DEVICE_SVM_FINE_GRAIN_BUFFER && session.device_count == 1;

    cl_bitfield on_host;
    PERSIST(status = clGetDeviceInfo(session.devices[0], CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL,
                                     sizeof on_host, &on_host, NULL));
    session.intel = load_intel(platform);
    session.has_host_usm = on_host != 0;
    session.has_clock = has_device_clock();
}

static void create_queues(void) {
    for (size_t i = 0; i < COUNT(session.queues); i++) {
        cl_queue_properties properties[] = {CL_QUEUE_PROPERTIES, 0, 0};
        if (!is_in_order(i)) properties[1] |= CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
        if (i == PROFILED_QUEUE) properties[1] |= CL_QUEUE_PROFILING_ENABLE;
        cl_device_id device = session.devices[i % session.device_count];
        PERSIST(session.queues[i] =
                    clCreateCommandQueueWithProperties(session.context, device, properties, &status));
    }
}

static void create_kernels(void) {
    size_t length = session.has_images ? strlen(SOURCE) : (size_t)(strstr(SOURCE, "#define TEXELS") - SOURCE);
    cl_program program = MAKE(clCreateProgramWithSource, session.context, 1, &SOURCE, &length);
    PERSIST(status = clBuildProgram(program, 0, NULL, "-cl-std=CL3.0", NULL, NULL));
    for (int thread = 0; thread < MAX_THREADS; thread++)
        for (KernelName name = 0; name < (session.has_images ? KERNELS : LOAD_IMAGE); name++)
            PERSIST(session.kernels[thread][name] = clCreateKernel(program, KERNEL_NAMES[name], &status));
    for (int thread = 0; thread < MAX_THREADS && session.has_svm; thread++) {
        PERSIST(session.secretive_kernels[thread] = clCreateKernel(program, "secretive", &status));
        for (cl_uint kind = 0; kind < 3; kind++)
            OK(clSetKernelExecInfo(session.secretive_kernels[thread],
                                   CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL + kind, sizeof(cl_bool),
                                   &(cl_bool){CL_TRUE}));
    }
    for (int thread = 0; thread < MAX_THREADS && session.has_clock; thread++)
        session.clock_kernels[thread] = MAKE(clCreateKernel, program, "read_clock");
    OK(clReleaseProgram(program));
}

/* Kernels print to the standard output, which becomes a file that can be measured. */
static void capture_output(void) {
    int file = memfd_create("output", 0);
    CHECK(file >= 0);
    OK(fcntl(file, F_SETFL, O_APPEND));
    EQUAL(dup2(file, STDOUT_FILENO), STDOUT_FILENO);
}

long take_printed_lines(void) {
    struct stat file;
    fflush(stdout);
    OK(fstat(STDOUT_FILENO, &file));
    OK(ftruncate(STDOUT_FILENO, 0));
    return file.st_size;
}

void open_session(void) {
    capture_output();
    read_faults();
    query_devices();
    PERSIST(session.context =
                clCreateContext(NULL, session.device_count, session.devices, NULL, NULL, &status));
    create_queues();
    create_kernels();
}
