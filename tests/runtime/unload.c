/* Closes the library while its threads have work, and opens it again: `unload LIBRARY`. */
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include "check.h"
#include <dlfcn.h>

#define FIND(name) ((__typeof__(name) *)dlsym(library, #name))

static atomic_int completed;

static void CL_CALLBACK count(cl_event event, cl_int status, void *data) {
    OK(status);
    completed++;
}

int main(int argc, char **argv) {
    EQUAL(argc, 2);
    for (int round = 1; round <= 2; round++) {
        void *library = dlopen(argv[1], RTLD_NOW);
        CHECK(library);
        cl_device_id device;
        OK(FIND(clGetDeviceIDs)(NULL, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
        cl_context context = FIND(clCreateContext)(NULL, 1, &device, NULL, NULL, NULL);
        cl_command_queue queue = FIND(clCreateCommandQueue)(context, device, 0, NULL);
        cl_mem buffer = FIND(clCreateBuffer)(context, 0, 64 * MIB, NULL, NULL);
        cl_event event;
        OK(FIND(clEnqueueFillBuffer)(queue, buffer, &round, sizeof round, 0, 64 * MIB, 0, NULL, &event));
        OK(FIND(clSetEventCallback)(event, CL_COMPLETE, count, NULL));
        EQUAL(dlclose(library), 0);
        EVENTUALLY(completed == round);
    }
}
