// What a Vulkan driver itself takes for a launch and a wait, and for a copy to or from pinned memory. It runs on each
// queue family of the first device.
//
//     cc -O2 tools/bare-vulkan/floor.c -o floor -lvulkan && ./floor
#include "common.h"

enum { COPY_SIZE = 256 << 20 };
enum work { LAUNCH, LAUNCH_AND_WORD, WRITE, READ };
static const char *NAMES[] = {"launch and poll the fence", "launch and poll a word", "write 256 MiB", "read 256 MiB"};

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

static int ascending(const void *a, const void *b) { return (*(double *)a > *(double *)b) - (*(double *)a < *(double *)b); }

static void measure(VkPhysicalDevice gpu, uint32_t family, int computes) {
    Gpu g = open_device(gpu, family, (VkPhysicalDeviceFeatures){0});
    VkPipelineLayout layout;
    OK(vkCreatePipelineLayout(g.device, INFO(PipelineLayoutCreateInfo, PIPELINE_LAYOUT_CREATE_INFO), NULL, &layout));
    VkPipeline pipeline = computes ? make_pipeline(g, SHADER, sizeof SHADER, layout) : VK_NULL_HANDLE;
    volatile uint32_t *word;
    VkBuffer near = make_buffer(g, COPY_SIZE, (void **)&word), far = make_buffer(g, COPY_SIZE, NULL);

    printf("queue family %u (%s):", family, computes ? "compute" : "transfer only");
    for (enum work work = computes ? LAUNCH : WRITE; work <= READ; work++) {
        static double times[2001];
        int rounds = work < WRITE ? 2001 : 21;
        for (int round = 0; round < rounds; round++) {
            *word = 0;
            double start = microseconds();
            begin(g);
            if (work < WRITE) {
                vkCmdBindPipeline(g.commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
                vkCmdDispatch(g.commands, 1, 1, 1);
            } else {
                vkCmdCopyBuffer(g.commands, work == WRITE ? near : far, work == WRITE ? far : near, 1, &(VkBufferCopy){0, 0, COPY_SIZE});
            }
            barrier(g);
            if (work == LAUNCH_AND_WORD) vkCmdFillBuffer(g.commands, near, 0, 4, 1);
            submit(g);
            if (work != LAUNCH_AND_WORD) poll_fence(g);
            while (work == LAUNCH_AND_WORD && !*word) continue;
            times[round] = microseconds() - start;
            poll_fence(g);
            OK(vkResetFences(g.device, 1, &g.fence));
        }
        qsort(times, rounds, sizeof *times, ascending);
        printf(" %s %.1f us;", NAMES[work], times[rounds / 2]);
    }
    puts("");
}

int main(void) {
    VkPhysicalDevice gpu = first_device();
    VkQueueFamilyProperties families[16];
    uint32_t count = 16;
    vkGetPhysicalDeviceQueueFamilyProperties(gpu, &count, families);
    for (uint32_t family = 0; family < count; family++) {
        VkQueueFlags flags = families[family].queueFlags & ~VK_QUEUE_SPARSE_BINDING_BIT;
        if (flags & VK_QUEUE_COMPUTE_BIT || flags == VK_QUEUE_TRANSFER_BIT) measure(gpu, family, flags & VK_QUEUE_COMPUTE_BIT);
    }
}
