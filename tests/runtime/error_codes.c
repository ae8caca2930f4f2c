/* When the device runs out of memory, each call must say so with a code that the specification lists for it.
 * Only calls that make or use memory objects may return CL_MEM_OBJECT_ALLOCATION_FAILURE. Run with
 * VULCL_MEMORY_LIMIT=1. */
#include "common.h"

static int refusals;

/* Whether a call needs device memory is the runtime's choice. */
#define SUCCEEDS_OR(code, call) \
    do { \
        cl_int returned = (call); \
        if (returned == CL_SUCCESS) break; \
        check_equal(returned, code, #call, __FILE__, __LINE__); \
        refusals++; \
    } while (0)

/* With so little memory, a kernel cannot have its table. */
static void launch_with_table(void) {
    cl_kernel kernel = make_kernel("constant int table[] = {1, 2};"
                                   "kernel void k(global int *v) { if (v) *v = table[*v]; }");
    OK(clSetKernelArg(kernel, 0, sizeof(cl_mem), NULL));
    size_t size = 1;
    cl_ulong bytes;
    SUCCEEDS_OR(CL_OUT_OF_RESOURCES, clGetKernelWorkGroupInfo(kernel, devices[0], CL_KERNEL_LOCAL_MEM_SIZE,
                                                              sizeof bytes, &bytes, NULL));
    SUCCEEDS_OR(CL_MEM_OBJECT_ALLOCATION_FAILURE,
                clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &size, NULL, 0, NULL, NULL));
}

SCENARIO(calls_return_only_the_codes_that_they_list) {
    OK(clGetDeviceIDs(NULL, CL_DEVICE_TYPE_ALL, 1, devices, NULL));
    cl_device_svm_capabilities sharing;
    SUCCEEDS_OR(CL_OUT_OF_RESOURCES,
                clGetDeviceInfo(devices[0], CL_DEVICE_SVM_CAPABILITIES, sizeof sharing, &sharing, NULL));
    cl_int status;
    clCreateContextFromType(NULL, CL_DEVICE_TYPE_ALL, NULL, NULL, &status);
    SUCCEEDS_OR(CL_OUT_OF_RESOURCES, status);
    context = clCreateContext(NULL, 1, devices, NULL, NULL, &status);
    SUCCEEDS_OR(CL_OUT_OF_RESOURCES, status);
    if (context) {
        queue = make_queue(devices[0], 0);
        int from = 1, to;
        SUCCEEDS_OR(CL_OUT_OF_RESOURCES,
                    clEnqueueSVMMemcpy(queue, CL_TRUE, &to, &from, sizeof to, 0, NULL, NULL));
        launch_with_table();
        SUCCEEDS_OR(CL_OUT_OF_RESOURCES, clFinish(queue));
    }
    CHECK(refusals > 0);
}
