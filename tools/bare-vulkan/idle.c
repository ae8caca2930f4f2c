// Whether the first device slows down when it has little to do: the time of one short dispatch, twice a second and then
// without a pause.
//
//     glslangValidator -V --vn SHADER tools/bare-vulkan/idle.comp -o shader.h
//     cc -I. tools/bare-vulkan/idle.c -o idle -lvulkan && ./idle
#include <unistd.h>

#include "common.h"
#include "shader.h"

// The least of so many.
static double time_dispatch(Gpu g, Kernel kernel, int count) {
    double least = 1e9;
    while (count--) {
        double start = microseconds();
        run_kernel(g, kernel, 1);
        double time = microseconds() - start;
        if (time < least) least = time;
    }
    return least;
}

int main(void) {
    Gpu g = open_device(first_device(), 0, (VkPhysicalDeviceFeatures){0});
    Kernel kernel = make_kernel(g, SHADER, sizeof SHADER, make_buffer(g, 4, NULL));
    printf("microseconds, every half second:");
    for (int i = 0; i < 16; i++) printf(" %.0f", time_dispatch(g, kernel, 4)), usleep(500000);
    printf("\nand then every 200 dispatches:");
    for (int i = 0; i < 10; i++) printf(" %.0f", time_dispatch(g, kernel, 200));
    puts("");
    return 0;
}
