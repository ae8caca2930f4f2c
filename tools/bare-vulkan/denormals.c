// Whether the first device keeps double-precision denormals in sums and products, and whether it can be asked to.
// It exits with 1 if one is flushed.
//
//     glslangValidator -V --vn SHADER tools/bare-vulkan/denormals.comp -o shader.h
//     cc -I. tools/bare-vulkan/denormals.c -o denormals -lvulkan && ./denormals
#include "common.h"
#include "shader.h"

int main(void) {
    VkPhysicalDevice gpu = first_device();
    VkPhysicalDeviceFloatControlsProperties *controls = INFO(PhysicalDeviceFloatControlsProperties, PHYSICAL_DEVICE_FLOAT_CONTROLS_PROPERTIES);
    vkGetPhysicalDeviceProperties2(gpu, INFO(PhysicalDeviceProperties2, PHYSICAL_DEVICE_PROPERTIES_2, .pNext = controls));
    printf("shaderDenormPreserveFloat64: %u\n", controls->shaderDenormPreserveFloat64);

    Gpu g = open_device(gpu, 0, (VkPhysicalDeviceFeatures){.shaderFloat64 = VK_TRUE});
    double *numbers, a = 0x3p-1060, b = 0x1p-1060;
    VkBuffer buffer = make_buffer(g, 64, (void **)&numbers);
    numbers[0] = a, numbers[1] = b, numbers[2] = 1, numbers[3] = 0;
    run_kernel(g, make_kernel(g, SHADER, sizeof SHADER, buffer), 1);

    int flushes = 0;
    for (int i = 0; i < 4; i++) {
        double exact = (double[]){a + b, a - b, a, a}[i];
        printf("%-12s %a, and should be %a\n", (const char *[]){"a + b", "a - b", "a * 1", "fma(a, 1, 0)"}[i], numbers[4 + i], exact);
        flushes |= numbers[4 + i] != exact;
    }
    return flushes;
}
