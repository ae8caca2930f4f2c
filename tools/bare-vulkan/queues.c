// What a driver's queues cost a process that never uses them. It times whole processes that open the first device with more
// and more of the queues that vulcl takes: three that compute, and two that only copy.
//
//     cc -O2 tools/bare-vulkan/queues.c -o queues -lvulkan && ./queues
#include <sys/wait.h>
#include <unistd.h>

#include "common.h"

enum { ROUNDS = 5, MOST_FAMILIES = 16 };

// Asks for queues of the first family that has just these abilities, beside copying.
static VkDeviceQueueCreateInfo queues_of(VkPhysicalDevice gpu, VkQueueFlags wanted, uint32_t count) {
    static const float priorities[] = {0.5f, 0.5f, 0.5f};
    const VkQueueFlags ignored = VK_QUEUE_TRANSFER_BIT | VK_QUEUE_SPARSE_BINDING_BIT | VK_QUEUE_PROTECTED_BIT;
    VkQueueFamilyProperties families[MOST_FAMILIES];
    uint32_t family_count = MOST_FAMILIES, family = 0;
    vkGetPhysicalDeviceQueueFamilyProperties(gpu, &family_count, families);
    while ((families[family].queueFlags & ~ignored) != wanted || families[family].queueCount < count)
        OK(++family < family_count ? VK_SUCCESS : VK_ERROR_FEATURE_NOT_PRESENT);
    return *INFO(DeviceQueueCreateInfo, DEVICE_QUEUE_CREATE_INFO, .queueFamilyIndex = family, .queueCount = count, .pQueuePriorities = priorities);
}

static void open_and_exit(uint32_t computing, uint32_t copying) {
    if (!freopen("/dev/null", "w", stdout)) exit(1);
    VkPhysicalDevice gpu = first_device();
    VkDeviceQueueCreateInfo queues[] = {queues_of(gpu, VK_QUEUE_COMPUTE_BIT, computing), queues_of(gpu, 0, copying)};
    VkDevice device;
    OK(vkCreateDevice(gpu, INFO(DeviceCreateInfo, DEVICE_CREATE_INFO, .queueCreateInfoCount = copying ? 2 : 1, .pQueueCreateInfos = queues), NULL, &device));
    exit(0);
}

int main(void) {
    const uint32_t counts[][2] = {{1, 0}, {2, 1}, {3, 2}};
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++) {
        double least = 1e9;
        for (int round = 0; round < ROUNDS; round++) {
            int status;
            double began = microseconds();
            if (fork() == 0) open_and_exit(counts[i][0], counts[i][1]);
            if (wait(&status) < 0 || status != 0) return 1;
            double time = (microseconds() - began) / 1e3;
            if (time < least) least = time;
        }
        printf("%u compute and %u copy queues: %.0f ms\n", counts[i][0], counts[i][1], least);
        fflush(stdout);
    }
}
