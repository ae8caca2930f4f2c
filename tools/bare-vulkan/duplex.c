// Whether a Vulkan driver copies both ways at once. It times an upload and a download of 64 MiB on each pair of queues of the
// first device, up to two of each family.
//
//     cc -O2 tools/bare-vulkan/duplex.c -o duplex -lvulkan && ./duplex
#include "common.h"

enum { COPY_SIZE = 64 << 20, COPIES = 4, MOST_FAMILIES = 16 };

typedef struct {
    Gpu g;
    uint32_t family, index;
    VkBuffer near, far;
} Queue;

static Queue take_queue(Gpu g, uint32_t family, uint32_t index) {
    vkGetDeviceQueue(g.device, family, index, &g.queue);
    OK(vkCreateCommandPool(g.device, INFO(CommandPoolCreateInfo, COMMAND_POOL_CREATE_INFO, .queueFamilyIndex = family), NULL, &g.pool));
    OK(vkAllocateCommandBuffers(g.device, INFO(CommandBufferAllocateInfo, COMMAND_BUFFER_ALLOCATE_INFO, .commandPool = g.pool, .commandBufferCount = 1), &g.commands));
    OK(vkCreateFence(g.device, INFO(FenceCreateInfo, FENCE_CREATE_INFO), NULL, &g.fence));
    return (Queue){g, family, index, make_buffer(g, COPY_SIZE, &(void *){NULL}), make_buffer(g, COPY_SIZE, NULL)};
}

static void start(Gpu g, VkBuffer from, VkBuffer to) {
    begin(g);
    for (int i = 0; i < COPIES; i++) {
        vkCmdCopyBuffer(g.commands, from, to, 1, &(VkBufferCopy){0, 0, COPY_SIZE});
        barrier(g);
    }
    submit(g);
}

static void finish(Gpu g) {
    poll_fence(g);
    OK(vkResetFences(g.device, 1, &g.fence));
}

// The least time for one copy on each of the queues that are given.
static double measure(const Queue *up, const Queue *down) {
    double least = 1e9;
    for (int round = 0; round < 3; round++) {
        double began = microseconds();
        if (up) start(up->g, up->near, up->far);
        if (down) start(down->g, down->far, down->near);
        if (up) finish(up->g);
        if (down) finish(down->g);
        double time = (microseconds() - began) / 1e3 / COPIES;
        if (time < least) least = time;
    }
    return least;
}

int main(void) {
    Gpu g = {first_device()};
    VkQueueFamilyProperties families[MOST_FAMILIES];
    VkDeviceQueueCreateInfo wanted[MOST_FAMILIES];
    uint32_t family_count = MOST_FAMILIES, wanted_count = 0, count = 0;
    const float priorities[] = {1, 1};
    vkGetPhysicalDeviceQueueFamilyProperties(g.gpu, &family_count, families);
    for (uint32_t family = 0; family < family_count; family++) {
        if (!(families[family].queueFlags & (VK_QUEUE_COMPUTE_BIT | VK_QUEUE_TRANSFER_BIT))) continue;
        wanted[wanted_count++] = *INFO(DeviceQueueCreateInfo, DEVICE_QUEUE_CREATE_INFO, .queueFamilyIndex = family,
            .queueCount = families[family].queueCount > 1 ? 2 : 1, .pQueuePriorities = priorities);
    }
    OK(vkCreateDevice(g.gpu, INFO(DeviceCreateInfo, DEVICE_CREATE_INFO, .queueCreateInfoCount = wanted_count, .pQueueCreateInfos = wanted), NULL, &g.device));
    Queue queues[2 * MOST_FAMILIES];
    for (uint32_t i = 0; i < wanted_count; i++)
        for (uint32_t index = 0; index < wanted[i].queueCount; index++) queues[count++] = take_queue(g, wanted[i].queueFamilyIndex, index);

    for (Queue *up = queues; up < queues + count; up++) {
        printf("queue %u.%u, ms: upload %.2f, download %.2f; both, with the download on", up->family, up->index, measure(up, NULL), measure(NULL, up));
        for (Queue *down = queues; down < queues + count; down++)
            if (down != up) printf(" %u.%u: %.2f", down->family, down->index, measure(up, down));
        puts("");
    }
}
