/* Shared virtual memory and buffers with fixed addresses. */
#include "common.h"

enum { ITEMS = 4096, BYTES = ITEMS * sizeof(int) };
enum { PRIVATE_ADDRESS = 0x5000, DEVICE_ADDRESS = 0x5001 };

static void launch_as_set(cl_kernel kernel, size_t items) {
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, NO_EVENTS));
}

static void map(void *pointer, size_t size, cl_map_flags flags) {
    OK(clEnqueueSVMMap(queue, CL_TRUE, flags, pointer, size, NO_EVENTS));
}

static void unmap(void *pointer) { OK(clEnqueueSVMUnmap(queue, pointer, NO_EVENTS)); }

static int *shared_filled(int value) {
    int *shared = clSVMAlloc(context, 0, BYTES, 0);
    CHECK(shared);
    OK(clEnqueueSVMMemFill(queue, shared, &value, sizeof value, BYTES, NO_EVENTS));
    return shared;
}

/* The host links nodes of many sizes, a kernel turns the list round, and the host follows its pointers. */
SCENARIO(linked_list) {
    typedef struct Node {
        struct Node *next;
        cl_long value;
    } Node;
    enum { NODES = 18 };
    open_devices();
    Node *nodes[NODES];
    for (int i = 0; i < NODES; i++) {
        nodes[i] = clSVMAlloc(context, 0, sizeof(Node) << (i + 1), i == 3 ? 8192 : 0);
        CHECK(nodes[i]);
        EQUAL((size_t)nodes[i] % (i == 3 ? 8192 : 128), 0);
        map(nodes[i], sizeof(Node), CL_MAP_WRITE_INVALIDATE_REGION);
        *nodes[i] = (Node){i ? nodes[i - 1] : NULL, i};
        unmap(nodes[i]);
    }
    cl_kernel kernel = make_kernel("typedef struct Node { global struct Node *next; long value; } Node;\n"
                                   "kernel void k(global Node *node) {\n"
                                   "    for (global Node *last = 0, *next; node; last = node, node = next)\n"
                                   "        next = node->next, node->next = last, node->value *= 3;\n"
                                   "}");
    OK(clSetKernelArgSVMPointer(kernel, 0, nodes[NODES - 1]));
    OK(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof nodes, nodes));
    launch_as_set(kernel, 1);
    int count = 0;
    for (Node *node = nodes[0], *next; node; node = next, count++) {
        map(node, sizeof *node, CL_MAP_READ);
        EQUAL(node->value, 3 * count);
        next = node->next;
        unmap(node);
    }
    EQUAL(count, NODES);
    OK(clEnqueueSVMFree(queue, NODES, (void **)nodes, NULL, NULL, NO_EVENTS));
    OK(clFinish(queue));
    EQUAL(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_READ, nodes[0], 1, 0, NULL, NULL), CL_INVALID_VALUE);
}

/* A shared pointer that is given as a host pointer means the newest bytes, wherever they are. */
SCENARIO(as_host_pointer) {
    open_devices();
    cl_kernel add = make_incrementer();
    int *shared = shared_filled(10);
    cl_mem buffer = MAKE(clCreateBuffer, context, 0, BYTES, NULL);
    OK(clSetKernelArgSVMPointer(add, 0, shared));
    launch_as_set(add, ITEMS);
    OK(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, BYTES, shared, NO_EVENTS));
    expect_all(buffer, BYTES, 11);

    expect_all(MAKE(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, BYTES, shared), BYTES, 11);
    cl_mem view = MAKE(clCreateBuffer, context, CL_MEM_USE_HOST_PTR, BYTES, shared);
    launch_as_set(add, ITEMS);
    expect_all(view, BYTES, 12);

    int *mapped = MAKE(clEnqueueMapBuffer, queue, view, CL_TRUE, CL_MAP_WRITE, 0, BYTES, 0, NULL, NULL);
    CHECK(mapped == shared);
    for (int i = 0; i < ITEMS; i++) mapped[i] = 20;
    OK(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, BYTES, shared, NO_EVENTS));
    OK(clEnqueueUnmapMemObject(queue, view, mapped, NO_EVENTS));
    expect_all(buffer, BYTES, 20);
    expect_all(view, BYTES, 20);
}

/* Each launch reads what the last one wrote, through pointers into the middle of an object and just past it.
 */
SCENARIO(hazards) {
    open_devices();
    cl_kernel step = make_kernel("kernel void k(global int *to, global int *end) {\n"
                                 "    to[get_global_id(0)] = end[-1 - (long)get_global_id(0)] + 1;\n"
                                 "}");
    int *a = shared_filled(0), *b = shared_filled(0);
    cl_mem_properties properties[] = {PRIVATE_ADDRESS, CL_TRUE, 0};
    cl_mem fixed = MAKE(clCreateBufferWithProperties, context, properties, 0, BYTES, NULL);
    cl_ulong c;
    OK(clGetMemObjectInfo(fixed, DEVICE_ADDRESS, sizeof c, &c, NULL));
    cl_int (*set_address)(cl_kernel, cl_uint, cl_ulong) =
        clGetExtensionFunctionAddressForPlatform(platform, "clSetKernelArgDevicePointerEXT");
    cl_ulong ring[] = {(cl_ulong)a, (cl_ulong)b, c};
    for (int i = 0; i < 32; i++) {
        OK(set_address(step, 0, ring[(i + 1) % 3]));
        OK(set_address(step, 1, ring[i % 3] + BYTES));
        launch_as_set(step, ITEMS);
    }
    expect_all(fixed, BYTES, 32);
}

/* With two devices. */
SCENARIO(misuse) {
    open_devices();
    CHECK(!clSVMAlloc(context, 0, 0, 0));
    CHECK(!clSVMAlloc(context, 0, 64, 48));
    CHECK(!clSVMAlloc(context, CL_MEM_USE_HOST_PTR, 64, 0));
    CHECK(!clSVMAlloc(context, CL_MEM_SVM_FINE_GRAIN_BUFFER, 64, 0));
    int *shared = shared_filled(5), plain[ITEMS];
    EQUAL(clEnqueueSVMMemcpy(queue, CL_TRUE, plain, shared + 1, BYTES, 0, NULL, NULL), CL_INVALID_VALUE);
    EQUAL(clEnqueueSVMMemcpy(queue, CL_TRUE, shared, shared + 1, 8, 0, NULL, NULL), CL_MEM_COPY_OVERLAP);
    EQUAL(clEnqueueSVMFree(queue, 1, (void *[]){shared + 1}, NULL, NULL, 0, NULL, NULL), CL_INVALID_VALUE);

    /* The second device can move the bytes, but its kernels would see them at other addresses. */
    OK(clFinish(queue));
    cl_command_queue other = make_queue(devices[1], 0);
    OK(clEnqueueSVMMemcpy(other, CL_TRUE, plain, shared, BYTES, NO_EVENTS));
    EQUAL(plain[ITEMS - 1], 5);
    cl_kernel kernel = make_kernel("kernel void k(global int *v) { *v = 1; }");
    OK(clSetKernelArgSVMPointer(kernel, 0, shared));
    EQUAL(clEnqueueNDRangeKernel(other, kernel, 1, NULL, &(size_t){1}, NULL, 0, NULL, NULL),
          CL_INVALID_OPERATION);
    clSVMFree(context, shared);
    clSVMFree(context, shared);
    CHECK(strstr(last_report, "freed once"));
}
