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

    begin(g);
    vkCmdBindPipeline(g.commands, VK_PIPELINE_BIND_POINT_COMPUTE, make_pipeline(g, SHADER, sizeof SHADER, layout));
    vkCmdBindDescriptorSets(g.commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout, 0, 1, &set, 0, NULL);
    vkCmdDispatch(g.commands, 1, 1, 1);
    barrier(g);
    submit(g);
    poll_fence(g);

    int flushes = 0;
    for (int i = 0; i < 4; i++) {
        double exact = (double[]){a + b, a - b, a, a}[i];
        printf("%-12s %a, and should be %a\n", (const char *[]){"a + b", "a - b", "a * 1", "fma(a, 1, 0)"}[i], numbers[4 + i], exact);
        flushes |= numbers[4 + i] != exact;
    }
    return flushes;
}
