/* A Vulkan application for the tests to be: one device with one queue, made with all that vulcl wants. */
#pragma once
#include "common.h"
#include <vulcl.h>

/* The address of a Vulkan structure, from the members that follow its sType. */
#define INFO(type, name, ...) (&(Vk##type){VK_STRUCTURE_TYPE_##name, __VA_ARGS__})

static vulcl_functions vulcl;
static vulcl_host host;
static VkInstance instance;
static VkPhysicalDevice physical;
static VkDevice device;
static VkQueue shared_queue;

/* With the structures of whole versions in its chain, which exclude those that vulcl would add. */
static inline void open_vulkan(void) {
    OK(clGetPlatformIDs(1, &platform, NULL));
    khr = load_extensions(platform);
    OK(vulclLoad(platform, &vulcl));
    VkApplicationInfo *application =
        INFO(ApplicationInfo, APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_3);
    OK(vkCreateInstance(INFO(InstanceCreateInfo, INSTANCE_CREATE_INFO, .pApplicationInfo = application), NULL,
                        &instance));
    vkEnumeratePhysicalDevices(instance, &(uint32_t){1}, &physical);
    host = MAKE(vulcl.CreateHost, platform, vkGetInstanceProcAddr, instance, VK_API_VERSION_1_3, physical);
    void *chain = INFO(PhysicalDeviceVulkan11Features, PHYSICAL_DEVICE_VULKAN_1_1_FEATURES, NULL);
    chain = INFO(PhysicalDeviceVulkan12Features, PHYSICAL_DEVICE_VULKAN_1_2_FEATURES, chain);
    chain = INFO(PhysicalDeviceVulkan13Features, PHYSICAL_DEVICE_VULKAN_1_3_FEATURES, chain);
    chain = INFO(PhysicalDeviceFeatures2, PHYSICAL_DEVICE_FEATURES_2, chain);
    VkDeviceQueueCreateInfo *queues = INFO(DeviceQueueCreateInfo, DEVICE_QUEUE_CREATE_INFO, .queueCount = 1,
                                           .pQueuePriorities = &(float){1});
    VkDeviceCreateInfo *info = INFO(DeviceCreateInfo, DEVICE_CREATE_INFO, chain, 0, 1, queues);
    OK(vulcl.AmendDeviceCreateInfo(host, info));
    OK(vkCreateDevice(physical, info, NULL, &device));
    vkGetDeviceQueue(device, 0, 0, &shared_queue);
}

static pthread_mutex_t queue_mutex = PTHREAD_MUTEX_INITIALIZER;
/* How often vulcl has taken the queue. */
static atomic_int submissions;

static inline void lock_queue(void *mutex) {
    pthread_mutex_lock(mutex);
    submissions++;
}

static inline void unlock_queue(void *mutex) { pthread_mutex_unlock(mutex); }

/* In place of open_devices. */
static inline void adopt_device(void) {
    devices[0] =
        MAKE(vulcl.AdoptDevice, host, device, 0, shared_queue, lock_queue, unlock_queue, &queue_mutex);
    context = MAKE(clCreateContext, NULL, 1, devices, remember, NULL);
    queue = make_queue(devices[0], 0);
}

/* In the first type of the device's own memory that will do. */
static inline VkDeviceMemory allocate(VkMemoryRequirements needs, const void *next) {
    VkPhysicalDeviceMemoryProperties types;
    vkGetPhysicalDeviceMemoryProperties(physical, &types);
    uint32_t type = 0;
    for (;; type++) {
        bool is_local = types.memoryTypes[type].propertyFlags & VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
        if (is_local && needs.memoryTypeBits >> type & 1) break;
    }
    VkDeviceMemory memory;
    OK(vkAllocateMemory(device, INFO(MemoryAllocateInfo, MEMORY_ALLOCATE_INFO, next, needs.size, type), NULL,
                        &memory));
    return memory;
}
