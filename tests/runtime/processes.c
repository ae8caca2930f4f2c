/* Two processes take turns on memory that Vulkan exported: one as a buffer, and the other as an image. A
 * semaphore each way orders their kernels, and a byte on a socket says only that the signal has been
 * enqueued. */
#include "host.h"
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum { SIDE = 256, ITEMS = SIDE * SIDE, BYTES = ITEMS * 4, TURNS = 10 };
enum { MEMORY_FD = 0x2060 };

/* The descriptors that the second process gets, as its arguments. */
enum { MEMORY, TO_CHILD, TO_PARENT, SOCKET, DESCRIPTORS };

static int exported_memory(void) {
    VkExternalMemoryHandleTypeFlags kind = VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT;
    VkBufferUsageFlags usage = VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT;
    void *external = INFO(ExternalMemoryBufferCreateInfo, EXTERNAL_MEMORY_BUFFER_CREATE_INFO, NULL, kind);
    VkBuffer buffer;
    OK(vkCreateBuffer(device, INFO(BufferCreateInfo, BUFFER_CREATE_INFO, external, 0, BYTES, usage), NULL,
                      &buffer));
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(device, buffer, &needs);
    void *flags = INFO(MemoryAllocateFlagsInfo, MEMORY_ALLOCATE_FLAGS_INFO, NULL,
                       VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT);
    VkDeviceMemory memory =
        allocate(needs, INFO(ExportMemoryAllocateInfo, EXPORT_MEMORY_ALLOCATE_INFO, flags, kind));
    int descriptor;
    PFN_vkGetMemoryFdKHR export = (PFN_vkGetMemoryFdKHR)vkGetDeviceProcAddr(device, "vkGetMemoryFdKHR");
    OK(export(device, INFO(MemoryGetFdInfoKHR, MEMORY_GET_FD_INFO_KHR, NULL, memory, kind), &descriptor));
    return descriptor;
}

static Semaphore make_semaphore(cl_properties name, cl_properties value) {
    cl_properties properties[] = {SEMAPHORE_TYPE, BINARY, name, value, 0, 0};
    return MAKE(khr.CreateSemaphoreWithProperties, context, properties);
}

static Semaphore export_semaphore(int *descriptor) {
    Semaphore semaphore = make_semaphore(SEMAPHORE_EXPORT_TYPES, SEMAPHORE_FD);
    OK(khr.GetSemaphoreHandleForType(semaphore, devices[0], SEMAPHORE_FD, sizeof *descriptor, descriptor,
                                     NULL));
    return semaphore;
}

static void take(cl_mem memory, Semaphore from_other, int peer) {
    EQUAL(read(peer, &(char){0}, 1), 1);
    OK(khr.EnqueueWaitSemaphores(queue, 1, &from_other, NULL, NO_EVENTS));
    OK(khr.EnqueueAcquireExternalMemObjects(queue, 1, &memory, NO_EVENTS));
}

static void give(cl_mem memory, Semaphore to_other, int peer) {
    OK(khr.EnqueueReleaseExternalMemObjects(queue, 1, &memory, NO_EVENTS));
    OK(khr.EnqueueSignalSemaphores(queue, 1, &to_other, NULL, NO_EVENTS));
    EQUAL(write(peer, "", 1), 1);
}

static void be_child(char **numbers) {
    int descriptors[DESCRIPTORS];
    for (int i = 0; i < DESCRIPTORS; i++) descriptors[i] = atoi(numbers[i]);
    open_devices();
    cl_properties import[] = {MEMORY_FD, descriptors[MEMORY], 0};
    cl_image_desc shape = {CL_MEM_OBJECT_IMAGE2D, .image_width = SIDE, .image_height = SIDE};
    cl_mem image = MAKE(clCreateImageWithProperties, context, import, 0,
                        &(cl_image_format){CL_R, CL_SIGNED_INT32}, &shape, NULL);
    Semaphore from_parent = make_semaphore(SEMAPHORE_FD, descriptors[TO_CHILD]);
    Semaphore to_parent = make_semaphore(SEMAPHORE_FD, descriptors[TO_PARENT]);
    cl_kernel kernel = make_kernel("kernel void k(read_write image2d_t image) {\n"
                                   "    int2 at = (int2)(get_global_id(0), get_global_id(1));\n"
                                   "    write_imagei(image, at, read_imagei(image, at) * 2);\n"
                                   "}");
    SET(kernel, 0, image);
    for (int turn = 0; turn < TURNS; turn++) {
        take(image, from_parent, descriptors[SOCKET]);
        OK(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, (size_t[]){SIDE, SIDE}, NULL, NO_EVENTS));
        give(image, to_parent, descriptors[SOCKET]);
    }
    OK(clFinish(queue));
}

static pid_t start_child(const int descriptors[DESCRIPTORS]) {
    char *words[2 + DESCRIPTORS + 1] = {arguments[0], arguments[1]};
    for (int i = 0; i < DESCRIPTORS; i++) {
        OK(fcntl(descriptors[i], F_SETFD, 0));
        CHECK(asprintf(&words[2 + i], "%d", descriptors[i]) > 0);
    }
    pid_t child = fork();
    if (child == 0) OK(execv(words[0], words));
    return child;
}

static void be_parent(void) {
    open_vulkan();
    open_devices();
    int descriptors[DESCRIPTORS] = {[MEMORY] = exported_memory()}, peers[2];
    cl_properties import[] = {MEMORY_FD, dup(descriptors[MEMORY]), 0};
    cl_mem buffer = MAKE(clCreateBufferWithProperties, context, import, 0, BYTES, NULL);
    Semaphore to_child = export_semaphore(&descriptors[TO_CHILD]);
    Semaphore from_child = export_semaphore(&descriptors[TO_PARENT]);
    OK(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, peers));
    descriptors[SOCKET] = peers[1];
    pid_t child = start_child(descriptors);
    close(peers[1]);

    cl_kernel kernel =
        make_kernel("kernel void k(global int *v) { v[get_global_id(0)] += get_global_id(0); }");
    OK(khr.EnqueueAcquireExternalMemObjects(queue, 1, &buffer, NO_EVENTS));
    OK(clEnqueueFillBuffer(queue, buffer, &(cl_int){0}, 4, 0, BYTES, NO_EVENTS));
    for (int turn = 0; turn < TURNS; turn++) {
        OK(launch(kernel, buffer, ITEMS, NULL));
        give(buffer, to_child, peers[0]);
        take(buffer, from_child, peers[0]);
    }
    static cl_int found[ITEMS];
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, BYTES, found, NO_EVENTS));
    for (int i = 0; i < ITEMS; i++) EQUAL(found[i], i * ((2 << TURNS) - 2));
    int status;
    EQUAL(waitpid(child, &status, 0), child);
    EQUAL(status, 0);
}

SCENARIO(sharing_between_processes) {
    if (arguments[2])
        be_child(arguments + 2);
    else
        be_parent();
}
