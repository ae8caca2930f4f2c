// What a Vulkan driver itself takes for a launch and a wait, and for a copy to or from pinned memory, with no
// OpenCL in the way. It runs on each queue family of the first device that has compute.
//
//     cc -O2 tools/speed/vulkan_floor.c -o vulkan-floor -lvulkan && ./vulkan-floor
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <vulkan/vulkan.h>

#define OK(call) ((call) < 0 ? (fprintf(stderr, "failed: %s\n", #call), exit(1)) : (void)0)
#define INFO(type, name, ...) &(Vk##type){.sType = VK_STRUCTURE_TYPE_##name, __VA_ARGS__}

enum { COPY_SIZE = 256 << 20 };
enum work { LAUNCH, WRITE, READ };

// A compute shader that does nothing.
static const uint32_t SHADER[] = {
    0x07230203, 0x10000, 0, 5, 0,     // header
    0x20011, 1, 0x3000e, 0, 1,        // Shader capability, logical GLSL450 memory model
    0x5000f, 5, 1, 0x6e69616d, 0,     // entry point "main"
    0x60010, 1, 17, 256, 1, 1,        // local size
    0x20013, 2, 0x30021, 3, 2,        // void, and its function type
    0x50036, 2, 1, 0, 3, 0x200f8, 4,  // function, label
    0x100fd, 0x10038,                 // return, end
};

static double microseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e6 + now.tv_nsec * 1e-3;
}

static int ascending(const void *a, const void *b) { return (*(double *)a > *(double *)b) - (*(double *)a < *(double *)b); }

static VkBuffer make_buffer(VkPhysicalDevice gpu, VkDevice device, VkMemoryPropertyFlags wanted) {
    VkBuffer buffer;
    VkDeviceMemory memory;
    VkMemoryRequirements needs;
    VkPhysicalDeviceMemoryProperties offered;
    VkBufferUsageFlags usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
    OK(vkCreateBuffer(device, INFO(BufferCreateInfo, BUFFER_CREATE_INFO, .size = COPY_SIZE, .usage = usage), NULL, &buffer));
    vkGetBufferMemoryRequirements(device, buffer, &needs);
    vkGetPhysicalDeviceMemoryProperties(gpu, &offered);
    uint32_t type = 0;
    while (!(needs.memoryTypeBits >> type & 1) || (offered.memoryTypes[type].propertyFlags & wanted) != wanted)
        OK(++type < offered.memoryTypeCount ? VK_SUCCESS : VK_ERROR_FEATURE_NOT_PRESENT);
    OK(vkAllocateMemory(device, INFO(MemoryAllocateInfo, MEMORY_ALLOCATE_INFO, .allocationSize = needs.size, .memoryTypeIndex = type), NULL, &memory));
    OK(vkBindBufferMemory(device, buffer, memory, 0));
    return buffer;
}

static void measure(VkPhysicalDevice gpu, uint32_t family) {
    VkDevice device;
    VkQueue queue;
    VkCommandPool pool;
    VkCommandBuffer commands;
    VkShaderModule module;
    VkPipelineLayout layout;
    VkPipeline pipeline;
    VkFence fence;
    OK(vkCreateDevice(gpu, INFO(DeviceCreateInfo, DEVICE_CREATE_INFO, .queueCreateInfoCount = 1,
        .pQueueCreateInfos = INFO(DeviceQueueCreateInfo, DEVICE_QUEUE_CREATE_INFO, .queueFamilyIndex = family, .queueCount = 1, .pQueuePriorities = &(float){1})), NULL, &device));
    vkGetDeviceQueue(device, family, 0, &queue);
    OK(vkCreateCommandPool(device, INFO(CommandPoolCreateInfo, COMMAND_POOL_CREATE_INFO, .queueFamilyIndex = family), NULL, &pool));
    OK(vkAllocateCommandBuffers(device, INFO(CommandBufferAllocateInfo, COMMAND_BUFFER_ALLOCATE_INFO, .commandPool = pool, .commandBufferCount = 1), &commands));
    OK(vkCreateShaderModule(device, INFO(ShaderModuleCreateInfo, SHADER_MODULE_CREATE_INFO, .codeSize = sizeof SHADER, .pCode = SHADER), NULL, &module));
    OK(vkCreatePipelineLayout(device, INFO(PipelineLayoutCreateInfo, PIPELINE_LAYOUT_CREATE_INFO), NULL, &layout));
    OK(vkCreateComputePipelines(device, VK_NULL_HANDLE, 1, INFO(ComputePipelineCreateInfo, COMPUTE_PIPELINE_CREATE_INFO, .layout = layout,
        .stage = *INFO(PipelineShaderStageCreateInfo, PIPELINE_SHADER_STAGE_CREATE_INFO, .stage = VK_SHADER_STAGE_COMPUTE_BIT, .module = module, .pName = "main")), NULL, &pipeline));
    OK(vkCreateFence(device, INFO(FenceCreateInfo, FENCE_CREATE_INFO), NULL, &fence));
    VkBuffer near = make_buffer(gpu, device, VK_MEMORY_PROPERTY_HOST_CACHED_BIT);
    VkBuffer far = make_buffer(gpu, device, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);

    printf("queue family %u:", family);
    for (enum work work = LAUNCH; work <= READ; work++) {
        static double times[2001];
        int rounds = work == LAUNCH ? 2001 : 21;
        for (int round = 0; round < rounds; round++) {
            double start = microseconds();
            OK(vkResetCommandPool(device, pool, 0));
            OK(vkBeginCommandBuffer(commands, INFO(CommandBufferBeginInfo, COMMAND_BUFFER_BEGIN_INFO, .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT)));
            if (work == LAUNCH) {
                vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
                vkCmdDispatch(commands, 1, 1, 1);
            } else {
                vkCmdCopyBuffer(commands, work == WRITE ? near : far, work == WRITE ? far : near, 1, &(VkBufferCopy){0, 0, COPY_SIZE});
            }
            // Without this, the host may not read the results.
            vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT, VK_PIPELINE_STAGE_HOST_BIT, 0, 1,
                INFO(MemoryBarrier, MEMORY_BARRIER, .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT, .dstAccessMask = VK_ACCESS_HOST_READ_BIT), 0, NULL, 0, NULL);
            OK(vkEndCommandBuffer(commands));
            OK(vkQueueSubmit(queue, 1, INFO(SubmitInfo, SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands), fence));
            while (vkGetFenceStatus(device, fence) == VK_NOT_READY) continue;
            times[round] = microseconds() - start;
            OK(vkResetFences(device, 1, &fence));
        }
        qsort(times, rounds, sizeof *times, ascending);
        printf(" %s %.1f us;", (const char *[]){"launch and wait", "write 256 MiB", "read 256 MiB"}[work], times[rounds / 2]);
    }
    puts("");
}

int main(void) {
    VkInstance instance;
    VkPhysicalDevice gpu;
    VkPhysicalDeviceProperties properties;
    VkQueueFamilyProperties families[16];
    uint32_t one = 1, count = 16;
    OK(vkCreateInstance(INFO(InstanceCreateInfo, INSTANCE_CREATE_INFO), NULL, &instance));
    OK(vkEnumeratePhysicalDevices(instance, &one, &gpu));
    vkGetPhysicalDeviceProperties(gpu, &properties);
    puts(properties.deviceName);
    vkGetPhysicalDeviceQueueFamilyProperties(gpu, &count, families);
    for (uint32_t family = 0; family < count; family++)
        if (families[family].queueFlags & VK_QUEUE_COMPUTE_BIT) measure(gpu, family);
}
