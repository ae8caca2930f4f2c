/* A Vulkan application lends vulcl its device, its one queue and a buffer. Vulkan fills the buffer, a kernel changes it,
 * and Vulkan copies the result, ordered by a timeline semaphore with no wait on the host in between.
 *
 *     cc -Iinclude examples/embed.c -o embed -pthread -lvulkan -lOpenCL && vulcl exec -- ./embed
 */
#define CL_TARGET_OPENCL_VERSION 300
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <vulcl.h>

enum { ITEMS = 1024, BYTES = ITEMS * sizeof(cl_uint) };

/* Success is zero in both APIs. */
#define TRY(call) \
    do { \
        int code = (call); \
        if (code) fprintf(stderr, "line %d: error %d\n", __LINE__, code), exit(1); \
    } while (0)

static pthread_mutex_t queue_mutex = PTHREAD_MUTEX_INITIALIZER;
static void lock(void *mutex) { pthread_mutex_lock(mutex); }
static void unlock(void *mutex) { pthread_mutex_unlock(mutex); }

/* Submits commands that wait for `value` on the timeline, and then raise it by one. */
static void submit(VkQueue queue, VkCommandBuffer commands, VkSemaphore timeline, uint64_t value) {
    VkTimelineSemaphoreSubmitInfo values = {VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO, NULL, 1, &value, 1, &(uint64_t){value + 1}};
    VkPipelineStageFlags stage = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    VkSubmitInfo info = {VK_STRUCTURE_TYPE_SUBMIT_INFO, &values, 1, &timeline, &stage, 1, &commands, 1, &timeline};
    TRY(vkEndCommandBuffer(commands));
    lock(&queue_mutex);
    TRY(vkQueueSubmit(queue, 1, &info, VK_NULL_HANDLE));
    unlock(&queue_mutex);
}

int main(void) {
    cl_platform_id platforms[16], platform = NULL;
    cl_uint count;
    cl_int error;
    vulcl_functions vulcl = {0};
    TRY(clGetPlatformIDs(16, platforms, &count));
    for (cl_uint i = 0; i < count && i < 16 && !platform; i++)
        if (vulclLoad(platforms[i], &vulcl) == CL_SUCCESS) platform = platforms[i];
    TRY(platform ? CL_SUCCESS : CL_INVALID_PLATFORM);

    /* The application's own instance and device, with what vulcl wants added. */
    VkApplicationInfo application = {VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_2};
    VkInstance instance;
    TRY(vkCreateInstance(&(VkInstanceCreateInfo){VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &application}, NULL, &instance));
    VkPhysicalDevice physical;
    vkEnumeratePhysicalDevices(instance, &(uint32_t){1}, &physical);
    vulcl_host host = vulcl.CreateHost(platform, vkGetInstanceProcAddr, instance, application.apiVersion, physical, &error);
    TRY(error);
    VkDeviceQueueCreateInfo queue_info = {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueCount = 1, .pQueuePriorities = &(float){1}};
    VkPhysicalDeviceVulkan12Features features = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES, .timelineSemaphore = VK_TRUE};
    VkDeviceCreateInfo device_info = {VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, &features, .queueCreateInfoCount = 1, .pQueueCreateInfos = &queue_info};
    TRY(vulcl.AmendDeviceCreateInfo(host, &device_info));
    VkDevice device;
    VkQueue queue;
    TRY(vkCreateDevice(physical, &device_info, NULL, &device));
    vkGetDeviceQueue(device, 0, 0, &queue);
    cl_device_id adopted = vulcl.AdoptDevice(host, device, 0, queue, lock, unlock, &queue_mutex, &error);
    TRY(error);
    TRY(vulcl.ReleaseHost(host));

    /* Its buffer: the first half to work in, and the second for the copy. */
    VkBufferUsageFlags usage = VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
    VkBuffer buffer;
    TRY(vkCreateBuffer(device, &(VkBufferCreateInfo){VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = 2 * BYTES, .usage = usage}, NULL, &buffer));
    VkMemoryRequirements needs;
    VkPhysicalDeviceMemoryProperties types;
    vkGetBufferMemoryRequirements(device, buffer, &needs);
    vkGetPhysicalDeviceMemoryProperties(physical, &types);
    uint32_t type = 0;
    while (!(needs.memoryTypeBits >> type & 1 && types.memoryTypes[type].propertyFlags & VK_MEMORY_PROPERTY_HOST_COHERENT_BIT)) type++;
    VkMemoryAllocateFlagsInfo addressed = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO, .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    VkDeviceMemory memory;
    TRY(vkAllocateMemory(device, &(VkMemoryAllocateInfo){VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &addressed, needs.size, type}, NULL, &memory));
    TRY(vkBindBufferMemory(device, buffer, memory, 0));

    VkSemaphoreTypeCreateInfo kind = {VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO, .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
    VkSemaphore timeline;
    TRY(vkCreateSemaphore(device, &(VkSemaphoreCreateInfo){VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &kind}, NULL, &timeline));
    VkCommandPool pool;
    VkCommandBuffer commands[2];
    TRY(vkCreateCommandPool(device, &(VkCommandPoolCreateInfo){VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO}, NULL, &pool));
    TRY(vkAllocateCommandBuffers(device, &(VkCommandBufferAllocateInfo){VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, .commandPool = pool, .commandBufferCount = 2}, commands));
    for (int i = 0; i < 2; i++) TRY(vkBeginCommandBuffer(commands[i], &(VkCommandBufferBeginInfo){VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO}));

    /* From here on, the adopted device is an OpenCL device like any other. */
    cl_context context = clCreateContext(NULL, 1, &adopted, NULL, NULL, &error);
    TRY(error);
    cl_command_queue cl_queue = clCreateCommandQueueWithProperties(context, adopted, NULL, &error);
    TRY(error);
    const char *source = "kernel void scale(global uint *v) { v[get_global_id(0)] *= get_global_id(0); }";
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &error);
    TRY(error);
    TRY(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    cl_kernel kernel = clCreateKernel(program, "scale", &error);
    TRY(error);
    cl_mem wrapped = vulcl.WrapBuffer(context, CL_MEM_READ_WRITE, buffer, 0, BYTES, &error);
    TRY(error);
    TRY(clSetKernelArg(kernel, 0, sizeof wrapped, &wrapped));

    /* Vulkan takes the timeline to 1, OpenCL to 2, and Vulkan to 3. */
    vkCmdFillBuffer(commands[0], buffer, 0, BYTES, 3);
    submit(queue, commands[0], timeline, 0);

    cl_event signal;
    TRY(vulcl.EnqueueWait(cl_queue, timeline, 1, 0, NULL, NULL));
    TRY(clEnqueueNDRangeKernel(cl_queue, kernel, 1, NULL, &(size_t){ITEMS}, NULL, 0, NULL, NULL));
    TRY(vulcl.EnqueueSignal(cl_queue, timeline, 2, 0, NULL, &signal));
    TRY(vulcl.WaitSubmitted(signal));

    vkCmdCopyBuffer(commands[1], buffer, buffer, 1, &(VkBufferCopy){0, BYTES, BYTES});
    VkMemoryBarrier to_host = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, VK_ACCESS_TRANSFER_WRITE_BIT, VK_ACCESS_HOST_READ_BIT};
    vkCmdPipelineBarrier(commands[1], VK_PIPELINE_STAGE_TRANSFER_BIT, VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &to_host, 0, NULL, 0, NULL);
    submit(queue, commands[1], timeline, 2);

    /* vulcl leaves, and the device goes on. */
    TRY(clReleaseEvent(signal) | clReleaseMemObject(wrapped) | clReleaseKernel(kernel) | clReleaseProgram(program));
    TRY(clReleaseCommandQueue(cl_queue) | clReleaseContext(context));
    TRY(vulcl.ShutDown(adopted));

    TRY(vkQueueWaitIdle(queue));
    cl_uint *copy, right = 0;
    TRY(vkMapMemory(device, memory, BYTES, BYTES, 0, (void **)&copy));
    for (cl_uint i = 0; i < ITEMS; i++) right += copy[i] == 3 * i;
    printf("%u of %d values are right\n", right, ITEMS);

    vkDestroyCommandPool(device, pool, NULL);
    vkDestroySemaphore(device, timeline, NULL);
    vkDestroyBuffer(device, buffer, NULL);
    vkFreeMemory(device, memory, NULL);
    vkDestroyDevice(device, NULL);
    vkDestroyInstance(instance, NULL);
    return right != ITEMS;
}
