/* Runs a kernel on a range that its work-group size does not divide, and checks every work-item.
 *
 *     cc examples/ragged.c -lOpenCL -o ragged && vulcl exec -- ./ragged
 */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

enum { WIDTH = 1000, HEIGHT = 37, GROUP_WIDTH = 16, GROUP_HEIGHT = 8 };

/* Each work-item records which one it is, and how large its group is. */
static const char *source =
    "kernel void survey(global uint2 *out) {\n"
    "    size_t index = get_global_id(1) * get_global_size(0) + get_global_id(0);\n"
    "    out[index] = (uint2)(index, get_local_size(0) * get_local_size(1));\n"
    "}\n";

static void check(cl_int status, const char *call) {
    if (status != CL_SUCCESS) {
        fprintf(stderr, "%s failed with OpenCL error %d\n", call, status);
        exit(1);
    }
}

/* The last group along a side has what is left over. */
static unsigned group_side(unsigned at, unsigned global, unsigned local) {
    return at / local < global / local ? local : global % local;
}

int main(void) {
    cl_platform_id platform;
    cl_device_id device;
    cl_int status;
    char platform_name[256], device_name[256];
    check(clGetPlatformIDs(1, &platform, NULL), "clGetPlatformIDs");
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_DEFAULT, 1, &device, NULL), "clGetDeviceIDs");
    check(clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof platform_name, platform_name, NULL), "clGetPlatformInfo");
    check(clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof device_name, device_name, NULL), "clGetDeviceInfo");
    printf("%s: %s\n", platform_name, device_name);

    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "clCreateContext");
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, &status);
    check(status, "clCreateCommandQueueWithProperties");
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
    check(status, "clCreateProgramWithSource");
    /* OpenCL C 1.x, the default, allows only ranges that divide evenly. */
    check(clBuildProgram(program, 1, &device, "-cl-std=CL3.0", NULL, NULL), "clBuildProgram");
    cl_kernel kernel = clCreateKernel(program, "survey", &status);
    check(status, "clCreateKernel");

    static cl_uint2 out[HEIGHT][WIDTH];
    const size_t global[] = {WIDTH, HEIGHT}, local[] = {GROUP_WIDTH, GROUP_HEIGHT};
    cl_mem buffer = clCreateBuffer(context, CL_MEM_WRITE_ONLY, sizeof out, NULL, &status);
    check(status, "clCreateBuffer");
    check(clSetKernelArg(kernel, 0, sizeof buffer, &buffer), "clSetKernelArg");
    check(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, global, local, 0, NULL, NULL), "clEnqueueNDRangeKernel");
    check(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof out, out, 0, NULL, NULL), "clEnqueueReadBuffer");

    int wrong = 0;
    for (unsigned y = 0; y < HEIGHT; y++) {
        for (unsigned x = 0; x < WIDTH; x++) {
            unsigned group = group_side(x, WIDTH, GROUP_WIDTH) * group_side(y, HEIGHT, GROUP_HEIGHT);
            wrong += out[y][x].s[0] != y * WIDTH + x || out[y][x].s[1] != group;
        }
    }
    printf("%d x %d work-items in groups of %d x %d: %d wrong\n", WIDTH, HEIGHT, GROUP_WIDTH, GROUP_HEIGHT, wrong);

    clReleaseMemObject(buffer);
    clReleaseKernel(kernel);
    clReleaseProgram(program);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    return wrong != 0;
}
