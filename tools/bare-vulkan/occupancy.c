// How many work-groups with so many bytes of shared memory the first device runs at once.
//
//     glslangValidator -V -DBYTES=49152 --vn SHADER tools/bare-vulkan/occupancy.comp -o shader.h
//     cc -I. tools/bare-vulkan/occupancy.c -o occupancy -lvulkan && ./occupancy [QUEUE_FAMILY]
#include "common.h"
#include "shader.h"

int main(int count, char **words) {
    Gpu g = open_device(first_device(), count > 1 ? atoi(words[1]) : 0, (VkPhysicalDeviceFeatures){0});
    struct { uint32_t running, most, sum; } *counts;
    VkBuffer near = make_buffer(g, sizeof *counts, (void **)&counts), far = make_buffer(g, sizeof *counts, NULL);
    begin(g);
    vkCmdFillBuffer(g.commands, far, 0, sizeof *counts, 0);
    submit_and_wait(g);
    run_kernel(g, make_kernel(g, SHADER, sizeof SHADER, far), 8192);
    begin(g);
    vkCmdCopyBuffer(g.commands, far, near, 1, &(VkBufferCopy){.size = sizeof *counts});
    submit_and_wait(g);
    printf("%u work-groups at once\n", counts->most);
    return 0;
}
