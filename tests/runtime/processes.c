/* Two processes take turns on memory that Vulkan exported: one as a buffer, and the other as an image. A semaphore
 * each way orders their kernels, and a byte on a socket says only that the signal has been enqueued. */
#include "host.h"
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum { SIDE = 256, ITEMS = SIDE * SIDE, BYTES = ITEMS * 4, TURNS = 10 };
enum { MEMORY_FD = 0x2060, TYPE = 0x203D, BINARY = 1, EXPORT_TYPES = 0x203F, SEMAPHORE_FD = 0x2055 };

static int exported_memory(void) {
    VkExternalMemoryHandleTypeFlags kind = VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT;
    VkBufferUsageFlags usage = VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT;
    void *external = INFO(ExternalMemoryBufferCreateInfo, EXTERNAL_MEMORY_BUFFER_CREATE_INFO, NULL, kind);
    VkBuffer buffer;
    OK(vkCreateBuffer(device, INFO(BufferCreateInfo, BUFFER_CREATE_INFO, external, 0, BYTES, usage), NULL, &buffer));
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(device, buffer, &needs);
    void *flags = INFO(MemoryAllocateFlagsInfo, MEMORY_ALLOCATE_FLAGS_INFO, NULL, VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT);
    VkDeviceMemory memory = allocate(needs, INFO(ExportMemoryAllocateInfo, EXPORT_MEMORY_ALLOCATE_INFO, flags, kind));
    int descriptor;
    PFN_vkGetMemoryFdKHR export = (PFN_vkGetMemoryFdKHR)vkGetDeviceProcAddr(device, "vkGetMemoryFdKHR");
    OK(export(device, INFO(MemoryGetFdInfoKHR, MEMORY_GET_FD_INFO_KHR, NULL, memory, kind), &descriptor));
    return descriptor;
}

static void *semaphore(cl_properties name, cl_properties value) {
    cl_int status;
    void *made = EXTENSION(void *, clCreateSemaphoreWithPropertiesKHR)(context, (cl_properties[]){TYPE, BINARY, name, value, 0, 0}, &status);
    OK(status);
    return made;
}

#define ENQUEUE(name, object) OK(EXTENSION(cl_int, name)(queue, 1, &(object), 0, NULL, NULL))
#define ENQUEUE_SEMAPHORE(name, object) OK(EXTENSION(cl_int, name)(queue, 1, &(object), NULL, 0, NULL, NULL))

static void take(cl_mem memory, void *from_other, int peer) {
    EQUAL(read(peer, &(char){0}, 1), 1);
    ENQUEUE_SEMAPHORE(clEnqueueWaitSemaphoresKHR, from_other);
    ENQUEUE(clEnqueueAcquireExternalMemObjectsKHR, memory);
}

static void give(cl_mem memory, void *to_other, int peer) {
    ENQUEUE(clEnqueueReleaseExternalMemObjectsKHR, memory);
    ENQUEUE_SEMAPHORE(clEnqueueSignalSemaphoresKHR, to_other);
    EQUAL(write(peer, "", 1), 1);
}

/* Its arguments are the descriptors of the memory, the two semaphores and the socket. */
static void child(char **numbers) {
    open_devices();
    cl_image_desc shape = {CL_MEM_OBJECT_IMAGE2D, .image_width = SIDE, .image_height = SIDE};
    cl_mem image = MAKE(clCreateImageWithProperties, context, (cl_properties[]){MEMORY_FD, atoi(numbers[0]), 0}, 0,
                        &(cl_image_format){CL_R, CL_SIGNED_INT32}, &shape, NULL);
    void *from_parent = semaphore(SEMAPHORE_FD, atoi(numbers[1])), *to_parent = semaphore(SEMAPHORE_FD, atoi(numbers[2]));
    cl_kernel kernel = make_kernel("kernel void k(read_write image2d_t image) {\n"
                                   "    int2 at = (int2)(get_global_id(0), get_global_id(1));\n"
                                   "    write_imagei(image, at, read_imagei(image, at) * 2);\n"
                                   "}");
    SET(kernel, 0, image);
    for (int turn = 0; turn < TURNS; turn++) {
        take(image, from_parent, atoi(numbers[3]));
        OK(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, (size_t[]){SIDE, SIDE}, NULL, 0, NULL, NULL));
        give(image, to_parent, atoi(numbers[3]));
    }
    OK(clFinish(queue));
}

int main(int argc, char **argv) {
    if (argc == 5) return child(argv + 1), 0;
    open_vulkan();
    open_devices();
    int memory = exported_memory(), peers[2], passed[4] = {memory};
    cl_mem buffer = MAKE(clCreateBufferWithProperties, context, (cl_properties[]){MEMORY_FD, dup(memory), 0}, 0, BYTES, NULL);
    void *semaphores[] = {semaphore(EXPORT_TYPES, SEMAPHORE_FD), semaphore(EXPORT_TYPES, SEMAPHORE_FD)};
    for (int i = 0; i < 2; i++)
        OK(EXTENSION(cl_int, clGetSemaphoreHandleForTypeKHR)(semaphores[i], devices[0], SEMAPHORE_FD, sizeof(int), passed + 1 + i, NULL));
    OK(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, peers));
    passed[3] = peers[1];
    char numbers[4][16];
    for (int i = 0; i < 4; i++) OK(fcntl(passed[i], F_SETFD, 0)), sprintf(numbers[i], "%d", passed[i]);
    pid_t other = fork();
    if (!other) execl(argv[0], argv[0], numbers[0], numbers[1], numbers[2], numbers[3], NULL), _exit(1);
    close(peers[1]);

    cl_kernel kernel = make_kernel("kernel void k(global int *v) { v[get_global_id(0)] += get_global_id(0); }");
    SET(kernel, 0, buffer);
    ENQUEUE(clEnqueueAcquireExternalMemObjectsKHR, buffer);
    OK(clEnqueueFillBuffer(queue, buffer, &(cl_int){0}, 4, 0, BYTES, 0, NULL, NULL));
    for (int turn = 0; turn < TURNS; turn++) {
        OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){ITEMS}, NULL, 0, NULL, NULL));
        give(buffer, semaphores[0], peers[0]);
        take(buffer, semaphores[1], peers[0]);
    }
    static cl_int found[ITEMS];
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, BYTES, found, 0, NULL, NULL));
    for (int i = 0; i < ITEMS; i++) EQUAL(found[i], i * ((2 << TURNS) - 2));
    int status;
    waitpid(other, &status, 0);
    EQUAL(status, 0);
}
