// The least Vulkan that runs one compute shader. The programs here show what a driver does with no vulcl in the way.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <vulkan/vulkan.h>

#define OK(call) ((call) < 0 ? (fprintf(stderr, "failed: %s\n", #call), exit(1)) : (void)0)
#define INFO(type, name, ...) &(Vk##type){.sType = VK_STRUCTURE_TYPE_##name, __VA_ARGS__}

typedef struct {
    VkPhysicalDevice gpu;
    VkDevice device;
    VkQueue queue;
    VkCommandPool pool;
    VkCommandBuffer commands;
    VkFence fence;
} Gpu;

static double microseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e6 + now.tv_nsec * 1e-3;
}

// Prints the first device's name.
static VkPhysicalDevice first_device(void) {
    VkInstance instance;
    VkPhysicalDevice gpu;
    VkPhysicalDeviceProperties properties;
    OK(vkCreateInstance(INFO(InstanceCreateInfo, INSTANCE_CREATE_INFO,
        .pApplicationInfo = INFO(ApplicationInfo, APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_2)), NULL, &instance));
    OK(vkEnumeratePhysicalDevices(instance, &(uint32_t){1}, &gpu));
    vkGetPhysicalDeviceProperties(gpu, &properties);
    puts(properties.deviceName);
    return gpu;
}

static Gpu open_device(VkPhysicalDevice gpu, uint32_t family, VkPhysicalDeviceFeatures features) {
    Gpu g = {gpu};
    OK(vkCreateDevice(gpu, INFO(DeviceCreateInfo, DEVICE_CREATE_INFO, .pEnabledFeatures = &features, .queueCreateInfoCount = 1,
        .pQueueCreateInfos = INFO(DeviceQueueCreateInfo, DEVICE_QUEUE_CREATE_INFO, .queueFamilyIndex = family, .queueCount = 1, .pQueuePriorities = &(float){1})), NULL, &g.device));
    vkGetDeviceQueue(g.device, family, 0, &g.queue);
    OK(vkCreateCommandPool(g.device, INFO(CommandPoolCreateInfo, COMMAND_POOL_CREATE_INFO, .queueFamilyIndex = family), NULL, &g.pool));
    OK(vkAllocateCommandBuffers(g.device, INFO(CommandBufferAllocateInfo, COMMAND_BUFFER_ALLOCATE_INFO, .commandPool = g.pool, .commandBufferCount = 1), &g.commands));
    OK(vkCreateFence(g.device, INFO(FenceCreateInfo, FENCE_CREATE_INFO), NULL, &g.fence));
    return g;
}

// With `mapped`, the buffer is in host memory.
static VkBuffer make_buffer(Gpu g, VkDeviceSize size, void **mapped) {
    VkBuffer buffer;
    VkDeviceMemory memory;
    VkMemoryRequirements needs;
    VkPhysicalDeviceMemoryProperties offered;
    VkMemoryPropertyFlags wanted = mapped ? VK_MEMORY_PROPERTY_HOST_CACHED_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT : VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
    VkBufferUsageFlags usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT;
    OK(vkCreateBuffer(g.device, INFO(BufferCreateInfo, BUFFER_CREATE_INFO, .size = size, .usage = usage), NULL, &buffer));
    vkGetBufferMemoryRequirements(g.device, buffer, &needs);
    vkGetPhysicalDeviceMemoryProperties(g.gpu, &offered);
    uint32_t type = 0;
    while (!(needs.memoryTypeBits >> type & 1) || (offered.memoryTypes[type].propertyFlags & wanted) != wanted)
        OK(++type < offered.memoryTypeCount ? VK_SUCCESS : VK_ERROR_FEATURE_NOT_PRESENT);
    OK(vkAllocateMemory(g.device, INFO(MemoryAllocateInfo, MEMORY_ALLOCATE_INFO, .allocationSize = needs.size, .memoryTypeIndex = type), NULL, &memory));
    OK(vkBindBufferMemory(g.device, buffer, memory, 0));
    if (mapped) OK(vkMapMemory(g.device, memory, 0, size, 0, mapped));
    return buffer;
}

static VkPipeline make_pipeline(Gpu g, const uint32_t *code, size_t size, VkPipelineLayout layout) {
    VkShaderModule module;
    VkPipeline pipeline;
    OK(vkCreateShaderModule(g.device, INFO(ShaderModuleCreateInfo, SHADER_MODULE_CREATE_INFO, .codeSize = size, .pCode = code), NULL, &module));
    OK(vkCreateComputePipelines(g.device, VK_NULL_HANDLE, 1, INFO(ComputePipelineCreateInfo, COMPUTE_PIPELINE_CREATE_INFO, .layout = layout,
        .stage = *INFO(PipelineShaderStageCreateInfo, PIPELINE_SHADER_STAGE_CREATE_INFO, .stage = VK_SHADER_STAGE_COMPUTE_BIT, .module = module, .pName = "main")), NULL, &pipeline));
    return pipeline;
}

static void begin(Gpu g) {
    OK(vkResetCommandPool(g.device, g.pool, 0));
    OK(vkBeginCommandBuffer(g.commands, INFO(CommandBufferBeginInfo, COMMAND_BUFFER_BEGIN_INFO, .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT)));
}

// Makes what the commands so far wrote readable by the host, and by later commands.
static void barrier(Gpu g) {
    vkCmdPipelineBarrier(g.commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT, 0, 1,
        INFO(MemoryBarrier, MEMORY_BARRIER, .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT, .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_HOST_READ_BIT), 0, NULL, 0, NULL);
}

static void submit(Gpu g) {
    OK(vkEndCommandBuffer(g.commands));
    OK(vkQueueSubmit(g.queue, 1, INFO(SubmitInfo, SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &g.commands), g.fence));
}

static void poll_fence(Gpu g) {
    while (vkGetFenceStatus(g.device, g.fence) == VK_NOT_READY) continue;
}

static void submit_and_wait(Gpu g) {
    barrier(g);
    submit(g);
    poll_fence(g);
    OK(vkResetFences(g.device, 1, &g.fence));
}

typedef struct {
    VkPipeline pipeline;
    VkPipelineLayout layout;
    VkDescriptorSet set;
} Kernel;

// A shader whose one binding is the buffer.
static Kernel make_kernel(Gpu g, const uint32_t *code, size_t size, VkBuffer buffer) {
    VkDescriptorType type = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
    VkDescriptorSetLayout set_layout;
    VkDescriptorPool pool;
    VkDescriptorSet set;
    VkPipelineLayout layout;
    OK(vkCreateDescriptorSetLayout(g.device, INFO(DescriptorSetLayoutCreateInfo, DESCRIPTOR_SET_LAYOUT_CREATE_INFO, .bindingCount = 1,
        .pBindings = &(VkDescriptorSetLayoutBinding){0, type, 1, VK_SHADER_STAGE_COMPUTE_BIT}), NULL, &set_layout));
    OK(vkCreateDescriptorPool(g.device, INFO(DescriptorPoolCreateInfo, DESCRIPTOR_POOL_CREATE_INFO, .maxSets = 1, .poolSizeCount = 1,
        .pPoolSizes = &(VkDescriptorPoolSize){type, 1}), NULL, &pool));
    OK(vkAllocateDescriptorSets(g.device, INFO(DescriptorSetAllocateInfo, DESCRIPTOR_SET_ALLOCATE_INFO, .descriptorPool = pool,
        .descriptorSetCount = 1, .pSetLayouts = &set_layout), &set));
    vkUpdateDescriptorSets(g.device, 1, INFO(WriteDescriptorSet, WRITE_DESCRIPTOR_SET, .dstSet = set, .descriptorCount = 1,
        .descriptorType = type, .pBufferInfo = &(VkDescriptorBufferInfo){buffer, 0, VK_WHOLE_SIZE}), 0, NULL);
    OK(vkCreatePipelineLayout(g.device, INFO(PipelineLayoutCreateInfo, PIPELINE_LAYOUT_CREATE_INFO, .setLayoutCount = 1, .pSetLayouts = &set_layout), NULL, &layout));
    return (Kernel){make_pipeline(g, code, size, layout), layout, set};
}

static void run_kernel(Gpu g, Kernel kernel, uint32_t groups) {
    begin(g);
    vkCmdBindPipeline(g.commands, VK_PIPELINE_BIND_POINT_COMPUTE, kernel.pipeline);
    vkCmdBindDescriptorSets(g.commands, VK_PIPELINE_BIND_POINT_COMPUTE, kernel.layout, 0, 1, &kernel.set, 0, NULL);
    vkCmdDispatch(g.commands, groups, 1, 1);
    submit_and_wait(g);
}
