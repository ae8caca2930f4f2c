/* Closes the library while its threads have work, and opens it again: `unload LIBRARY`. */
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include "common.h"
#include <dlfcn.h>

#define FIND(name) ((__typeof__(name) *)dlsym(library, #name))

static int completed;

static void CL_CALLBACK count(cl_event event, cl_int status, void *data) {
    (void)event, (void)data;
    OK(status);
    __atomic_fetch_add(&completed, 1, __ATOMIC_SEQ_CST);
}

int main(int argc, char **argv) {
    EQUAL(argc, 2);
    for (int round = 1; round <= 2; round++) {
        void *library = dlopen(argv[1], RTLD_NOW);
        CHECK(library);
        OK(FIND(clGetDeviceIDs)(NULL, CL_DEVICE_TYPE_ALL, 1, devices, &device_count));
        context = FIND(clCreateContext)(NULL, 1, devices, remember, NULL, NULL);
        queue = FIND(clCreateCommandQueue)(context, devices[0], 0, NULL);
        cl_mem buffer = FIND(clCreateBuffer)(context, 0, 64 << 20, NULL, NULL);
        cl_event event;
        OK(FIND(clEnqueueFillBuffer)(queue, buffer, &round, sizeof round, 0, 64 << 20, 0, NULL, &event));
        OK(FIND(clSetEventCallback)(event, CL_COMPLETE, count, NULL));
        EQUAL(dlclose(library), 0);
        EVENTUALLY(completed == round);
    }
}
