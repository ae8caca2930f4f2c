/* What the settings change. */
#include "common.h"

#include <CL/cl_ext.h>
#include <glob.h>
#include <sys/mman.h>

#define DEVICE_INFO(type, name) \
    ({ \
        type value_; \
        OK(clGetDeviceInfo(devices[0], name, sizeof value_, &value_, NULL)); \
        value_; \
    })

/* The platform, the device and kernels agree on it. */
SCENARIO(version) {
    int minor = getenv("VULCL_VERSION") ? 0 : 1;
    open_devices();
    cl_version of_platform;
    OK(clGetPlatformInfo(platform, CL_PLATFORM_NUMERIC_VERSION, sizeof of_platform, &of_platform, NULL));
    EQUAL(of_platform, CL_MAKE_VERSION(3, minor, 0));
    EQUAL(DEVICE_INFO(cl_version, CL_DEVICE_NUMERIC_VERSION), CL_MAKE_VERSION(3, minor, 0));
    cl_kernel kernel =
        make_kernel("kernel void k(global int *v, local int *unused) { *v = __OPENCL_VERSION__; }");
    EQUAL(clSetKernelArg(kernel, 1, 0, NULL), minor ? CL_SUCCESS : CL_INVALID_ARG_SIZE);
    if (!minor) OK(clSetKernelArg(kernel, 1, 4, NULL));
    cl_mem buffer = filled(4, 0);
    OK(launch(kernel, buffer, 1, NULL));
    expect_all(buffer, 4, 300 + 10 * minor);
}

/* The start of the one file in the dump folder whose name ends so. */
static const char *dumped(const char *ending) {
    static char text[4096];
    snprintf(text, sizeof text, "%s/*%s", getenv("VULCL_DUMP"), ending);
    glob_t found;
    OK(glob(text, 0, NULL, &found));
    EQUAL(found.gl_pathc, 1);
    FILE *file = fopen(found.gl_pathv[0], "r");
    text[fread(text, 1, sizeof text - 1, file)] = 0;
    fclose(file);
    OK(unlink(found.gl_pathv[0]));
    return text;
}

SCENARIO(dump) {
    static const char SOURCE[] = "#warning look here\nkernel void k(global int *v) { *v = 1; }";
    static const uint32_t SPIRV_MAGIC = 0x07230203;
    char folder[] = "/tmp/vulcl-dump-XXXXXX";
    CHECK(mkdtemp(folder));
    OK(setenv("VULCL_DUMP", folder, true));
    open_devices();
    OK(launch(make_kernel(SOURCE), filled(4, 0), 1, NULL));
    OK(clFinish(queue));
    CHECK(strcmp(dumped(".cl"), SOURCE) == 0);
    CHECK(strcmp(dumped(".options"), "-cl-std=CL3.0") == 0);
    CHECK(strstr(dumped(".log"), "look here"));
    CHECK(memcmp(dumped(".k.spv"), &SPIRV_MAGIC, 4) == 0);
    OK(rmdir(folder));
}

/* With VULCL_PRINTF_BUFFER=1K. A call with one value takes 24 bytes, and those that do not fit are dropped
 * whole. */
SCENARIO(printf_buffer) {
    int output = memfd_create("output", 0);
    EQUAL(dup2(output, STDOUT_FILENO), STDOUT_FILENO);
    open_devices();
    EQUAL(DEVICE_INFO(size_t, CL_DEVICE_PRINTF_BUFFER_SIZE), KIB);
    cl_kernel kernel = make_kernel("kernel void k(global int *v) { printf(\"%3d\\n\", *v); }");
    OK(launch(kernel, filled(4, 7), 100, NULL));
    OK(clFinish(queue));
    fflush(stdout);
    EQUAL(lseek(output, 0, SEEK_END), KIB / 24 * strlen("  7\n"));
}

static bool has_extension(const char *name) {
    char names[8192];
    OK(clGetDeviceInfo(devices[0], CL_DEVICE_EXTENSIONS, sizeof names, names, NULL));
    return strstr(names, name);
}

/* What none of the small devices has is gone, and 64-bit integers work whether they are emulated or not. */
static void open_small_device(void) {
    open_devices();
    CHECK(!has_extension("cl_khr_fp64") && !has_extension("cl_khr_int64_base_atomics"));
    cl_mem buffer = filled(8, 0x10001);
    OK(launch(make_kernel("kernel void k(global ulong *v) { *v = *v / 0x10001 * 3; }"), buffer, 1, NULL));
    expect_all(buffer, 8, 3);
}

static void expect_smallest_limits(void) {
    EQUAL(DEVICE_INFO(size_t, CL_DEVICE_MAX_WORK_GROUP_SIZE), 256);
    EQUAL(DEVICE_INFO(cl_ulong, CL_DEVICE_LOCAL_MEM_SIZE), 16 * KIB);
}

static void expect_sub_groups_of_one(void) {
    EQUAL(DEVICE_INFO(cl_uint, CL_DEVICE_MAX_NUM_SUB_GROUPS),
          DEVICE_INFO(size_t, CL_DEVICE_MAX_WORK_GROUP_SIZE));
}

SCENARIO(mask_raspberry_pi) {
    open_small_device();
    expect_smallest_limits();
    EQUAL(DEVICE_INFO(cl_uint, CL_DEVICE_MAX_WRITE_IMAGE_ARGS), 4);
}

SCENARIO(mask_mali) {
    open_devices();
    CHECK(!has_extension("cl_khr_fp64") && has_extension("cl_khr_int64_base_atomics"));
    EQUAL(DEVICE_INFO(size_t, CL_DEVICE_IMAGE3D_MAX_WIDTH), 512);
}

SCENARIO(strict_hides_small_images) {
    open_devices();
    CHECK(!DEVICE_INFO(cl_bool, CL_DEVICE_IMAGE_SUPPORT));
}

SCENARIO(no_claim_of_infinities) {
    open_devices();
    CHECK(DEVICE_INFO(cl_device_fp_config, CL_DEVICE_SINGLE_FP_CONFIG) & CL_FP_INF_NAN);
    CHECK(!(DEVICE_INFO(cl_device_fp_config, CL_DEVICE_HALF_FP_CONFIG) & CL_FP_INF_NAN));
    CHECK(!(DEVICE_INFO(cl_device_fp_config, CL_DEVICE_DOUBLE_FP_CONFIG) & CL_FP_INF_NAN));
}

SCENARIO(mask_floor) {
    open_small_device();
    expect_smallest_limits();
    expect_sub_groups_of_one();
}

SCENARIO(mask_adreno) {
    open_small_device();
    CHECK(DEVICE_INFO(size_t, CL_DEVICE_MAX_WORK_GROUP_SIZE) > 256);
    CHECK(has_extension("cl_khr_fp16"));
}

SCENARIO(mask_moltenvk) {
    open_small_device();
    expect_sub_groups_of_one();
    CHECK(has_extension("cl_khr_fp16"));
}

/* What other drivers are lenient about, through the API. */
SCENARIO(pedantic) {
    bool is_pedantic = getenv("VULCL_PEDANTIC");
    open_devices();
    char name[8] = "";
    cl_kernel kernel = make_incrementer();
    EQUAL(clGetKernelArgInfo(kernel, 0, CL_KERNEL_ARG_NAME, sizeof name, name, NULL),
          is_pedantic ? CL_KERNEL_ARG_INFO_NOT_AVAILABLE : CL_SUCCESS);
    CHECK(strcmp(name, is_pedantic ? "" : "v") == 0);
    const char *source = "kernel void k(global int *v) { *v = get_local_linear_id() + 5; }";
    cl_program program = MAKE(clCreateProgramWithSource, context, 1, &source, NULL);
    EQUAL(clBuildProgram(program, 0, NULL, "-cl-nv-verbose", NULL, NULL),
          is_pedantic ? CL_INVALID_BUILD_OPTIONS : CL_SUCCESS);
    EQUAL(clBuildProgram(program, 0, NULL, "", NULL, NULL),
          is_pedantic ? CL_BUILD_PROGRAM_FAILURE : CL_SUCCESS);
    if (is_pedantic) return;
    cl_mem buffer = filled(4, 0);
    OK(launch(MAKE(clCreateKernel, program, "k"), buffer, 1, NULL));
    expect_all(buffer, 4, 5);
}

SCENARIO(vendor_id) {
    open_devices();
    EQUAL(DEVICE_INFO(cl_uint, CL_DEVICE_VENDOR_ID), strtoul(getenv("EXPECTED_ID"), NULL, 16));
}
