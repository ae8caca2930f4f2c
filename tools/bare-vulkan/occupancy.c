// How many work-groups with so many bytes of shared memory the first device runs at once.
//
//     glslangValidator -V -DBYTES=49152 --vn SHADER tools/bare-vulkan/occupancy.comp -o shader.h
//     cc -I. tools/bare-vulkan/occupancy.c -o occupancy -lvulkan && ./occupancy
#include "common.h"
#include "shader.h"

int main(void) {
    Gpu g = open_device(first_device(), 0, (VkPhysicalDeviceFeatures){0});
    struct { uint32_t running, most, sum; } *counts;
    VkBuffer buffer = make_buffer(g, sizeof *counts, (void **)&counts);
    counts->running = counts->most = 0;
    run_on_buffer(g, SHADER, sizeof SHADER, buffer, 8192);
    printf("%u work-groups at once\n", counts->most);
    return 0;
}
