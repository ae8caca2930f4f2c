/* The entry points that few applications call: old ones, aliases, and those of features that vulcl lacks. */
#define CL_USE_DEPRECATED_OPENCL_1_0_APIS
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#define CL_USE_DEPRECATED_OPENCL_2_0_APIS
#define CL_USE_DEPRECATED_OPENCL_2_2_APIS
#include "common.h"
#include <CL/cl_egl.h>
#include <CL/cl_ext.h>
#include <CL/cl_gl.h>

/* The function `name`, which has the type of `like`. */
#define LOOK_UP(name, like) ((__typeof__(like) *)clGetExtensionFunctionAddressForPlatform(platform, #name))

#define REFUSED(error, function, ...) \
    do { \
        cl_int status; \
        CHECK(!function(__VA_ARGS__, &status)); \
        EQUAL(status, error); \
    } while (0)

#define QUERY(type, function, ...) \
    ({ \
        type value_; \
        OK(function(__VA_ARGS__, sizeof value_, &value_, NULL)); \
        value_; \
    })

SCENARIO(absent_features) {
    open_devices();
    cl_mem buffer = filled(4, 0);
    cl_device_id device = devices[0];
    cl_uint count;
    EQUAL(clCreateSubDevices(device, (cl_device_partition_property[]){CL_DEVICE_PARTITION_EQUALLY, 1, 0}, 0,
                             NULL, &count),
          CL_INVALID_VALUE);
    EQUAL(clCreateSubDevicesEXT(device,
                                (cl_device_partition_property_ext[]){CL_DEVICE_PARTITION_EQUALLY_EXT, 1, 0},
                                0, NULL, &count),
          CL_INVALID_VALUE);
    OK(clRetainDeviceEXT(device));
    OK(clReleaseDeviceEXT(device));
    REFUSED(CL_INVALID_VALUE, clCreateProgramWithBuiltInKernels, context, 1, &device, "k");
    EQUAL(clEnqueueNativeKernel(queue, free, NULL, 0, 0, NULL, NULL, NO_EVENTS), CL_INVALID_OPERATION);
    EQUAL(clGetPipeInfo(buffer, CL_PIPE_PACKET_SIZE, sizeof count, &count, NULL), CL_INVALID_MEM_OBJECT);
    EQUAL(clSetProgramReleaseCallback(build("kernel void k() {}"), NULL, NULL), CL_INVALID_OPERATION);
    EQUAL(clSetCommandQueueProperty(queue, CL_QUEUE_PROFILING_ENABLE, CL_TRUE, NULL), CL_INVALID_OPERATION);
}

SCENARIO(sharing_with_opengl) {
    enum { GL_TEXTURE_2D = 0x0DE1, GL_TEXTURE_3D = 0x806F };
    open_devices();
    cl_mem buffer = filled(4, 0);
    size_t size;
    EQUAL(clGetGLContextInfoKHR(NULL, CL_DEVICES_FOR_GL_CONTEXT_KHR, 0, NULL, &size), CL_INVALID_OPERATION);
    REFUSED(CL_INVALID_OPERATION, clCreateFromGLBuffer, context, 0, 1);
    REFUSED(CL_INVALID_OPERATION, clCreateFromGLRenderbuffer, context, 0, 1);
    REFUSED(CL_INVALID_OPERATION, clCreateFromGLTexture, context, 0, GL_TEXTURE_2D, 0, 1);
    REFUSED(CL_INVALID_OPERATION, clCreateFromGLTexture2D, context, 0, GL_TEXTURE_2D, 0, 1);
    REFUSED(CL_INVALID_OPERATION, clCreateFromGLTexture3D, context, 0, GL_TEXTURE_3D, 0, 1);
    REFUSED(CL_INVALID_OPERATION, clCreateEventFromGLsyncKHR, context, NULL);
    REFUSED(CL_INVALID_OPERATION, clCreateFromEGLImageKHR, context, NULL, NULL, 0, NULL);
    REFUSED(CL_INVALID_OPERATION, clCreateEventFromEGLSyncKHR, context, NULL, NULL);
    EQUAL(clGetGLObjectInfo(buffer, NULL, NULL), CL_INVALID_OPERATION);
    EQUAL(clGetGLTextureInfo(buffer, CL_GL_TEXTURE_TARGET, 0, NULL, &size), CL_INVALID_OPERATION);
    EQUAL(clEnqueueAcquireGLObjects(queue, 1, &buffer, NO_EVENTS), CL_INVALID_OPERATION);
    EQUAL(clEnqueueReleaseGLObjects(queue, 1, &buffer, NO_EVENTS), CL_INVALID_OPERATION);
    EQUAL(clEnqueueAcquireEGLObjectsKHR(queue, 1, &buffer, NO_EVENTS), CL_INVALID_OPERATION);
    EQUAL(clEnqueueReleaseEGLObjectsKHR(queue, 1, &buffer, NO_EVENTS), CL_INVALID_OPERATION);
}

/* Each of the three calls must hold for the marker to wait, and for the fills to keep their order. */
SCENARIO(ordering_of_version_1_0) {
    open_devices();
    cl_mem buffer = MAKE(clCreateBuffer, context, 0, 8, NULL);
    cl_queue_properties properties[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 0};
    cl_command_queue unordered =
        MAKE(LOOK_UP(clCreateCommandQueueWithPropertiesKHR, clCreateCommandQueueWithProperties), context,
             devices[0], properties);
    cl_event first = MAKE(clCreateUserEvent, context), second = MAKE(clCreateUserEvent, context), marker;
    OK(clEnqueueFillBuffer(unordered, buffer, &(cl_int){1}, 4, 0, 4, 1, &first, NULL));
    OK(clEnqueueBarrier(unordered));
    OK(clEnqueueFillBuffer(unordered, buffer, &(cl_int){2}, 4, 0, 4, NO_EVENTS));
    OK(clEnqueueWaitForEvents(unordered, 1, &second));
    OK(clEnqueueMarker(unordered, &marker));
    OK(clSetUserEventStatus(first, CL_COMPLETE));
    OK(clFlush(unordered));
    usleep(50000);
    CHECK(status_of(marker) > CL_COMPLETE);
    OK(clSetUserEventStatus(second, CL_COMPLETE));
    OK(clWaitForEvents(1, &marker));
    EQUAL(read_int(buffer, 0), 2);
    OK(clUnloadCompiler());
    still_works();
}

SCENARIO(images_of_version_1_0) {
    open_devices();
    cl_sampler sampler =
        MAKE(clCreateSampler, context, CL_FALSE, CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_NEAREST);
    OK(clRetainSampler(sampler));
    EQUAL(QUERY(cl_uint, clGetSamplerInfo, sampler, CL_SAMPLER_REFERENCE_COUNT), 2);
    EQUAL(QUERY(cl_addressing_mode, clGetSamplerInfo, sampler, CL_SAMPLER_ADDRESSING_MODE),
          CL_ADDRESS_CLAMP_TO_EDGE);
    cl_mem image =
        MAKE(clCreateImage3D, context, 0, &(cl_image_format){CL_R, CL_SIGNED_INT32}, 2, 1, 2, 0, 0, NULL);
    OK(clEnqueueWriteImage(queue, image, CL_TRUE, (size_t[]){0, 0, 0}, (size_t[]){2, 1, 2}, 0, 0,
                           (cl_int[]){1, 2, 3, 4}, NO_EVENTS));
    cl_kernel kernel = make_kernel("kernel void k(global int *v, image3d_t image, sampler_t sampler) {\n"
                                   "    *v = read_imagei(image, sampler, (int4)(-5, 0, 5, 0)).x;\n"
                                   "}");
    cl_mem result = filled(4, 0);
    SET(kernel, 1, image);
    SET(kernel, 2, sampler);
    OK(launch(kernel, result, 1, NULL));
    EQUAL(read_int(result, 0), 3);
}

SCENARIO(timers) {
    open_devices();
    cl_ulong device_time, host_time, later;
    OK(clGetDeviceAndHostTimer(devices[0], &device_time, &host_time));
    cl_event event;
    queue = make_queue(devices[0], CL_QUEUE_PROFILING_ENABLE);
    OK(launch(make_incrementer(), filled(4, 0), 1, &event));
    OK(clFinish(queue));
    OK(clGetHostTimer(devices[0], &later));
    cl_ulong elapsed_on_device =
        QUERY(cl_ulong, clGetEventProfilingInfo, event, CL_PROFILING_COMMAND_END) - device_time;
    CHECK(elapsed_on_device > 0 && elapsed_on_device <= later - host_time);
}

/* OpenCL 3.1's, which system headers may lack. */
cl_int clGetKernelSuggestedLocalWorkSize(cl_command_queue, cl_kernel, cl_uint, const size_t *, const size_t *,
                                         size_t *);

/* The answers are what a launch then sees. */
SCENARIO(launch_queries) {
    open_devices();
    cl_kernel kernel =
        make_kernel("kernel void k(global int *v) {\n"
                    "    if (get_global_id(0) == 0) v[0] = get_local_size(0), v[1] = get_num_sub_groups();\n"
                    "}");
    cl_mem seen = filled(8, 0);
    size_t global = 3072, local, local_by_alias, sub_groups;
    OK(launch(kernel, seen, global, NULL));
    OK(clGetKernelSuggestedLocalWorkSize(queue, kernel, 1, NULL, &global, &local));
    OK(LOOK_UP(clGetKernelSuggestedLocalWorkSizeKHR,
               clGetKernelSuggestedLocalWorkSize)(queue, kernel, 1, NULL, &global, &local_by_alias));
    OK(clGetKernelSubGroupInfoKHR(kernel, devices[0], CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, sizeof local,
                                  &local, sizeof sub_groups, &sub_groups, NULL));
    EQUAL(local, read_int(seen, 0));
    EQUAL(local_by_alias, local);
    EQUAL(sub_groups, read_int(seen, 1));
    REFUSED(CL_INVALID_VALUE, LOOK_UP(clCreateProgramWithILKHR, clCreateProgramWithIL), context,
            "no SPIR-V at all", 16);
}

/* The first and the last arguments of a recording call. */
#define INTO(commands) commands, NULL, NULL
#define UNORDERED 0, NULL, NULL, NULL

/* One value passes through every kind of recorded copy. */
SCENARIO(recorded_commands) {
    enum { INFO_REFERENCE_COUNT = 0x1296, INFO_COMMAND_TYPE = 0x12AD };
    static const size_t ZERO[3] = {0}, TEXEL[3] = {1, 1, 1}, BYTES[3] = {4, 1, 1};
    open_devices();
    cl_image_format format = {CL_R, CL_SIGNED_INT32};
    cl_mem first = MAKE(clCreateImage2D, context, 0, &format, 1, 1, 0, NULL),
           second = MAKE(clCreateImage2D, context, 0, &format, 1, 1, 0, NULL);
    cl_int *shared = clSVMAlloc(context, 0, 12, 0), found[3];
    cl_mem between = filled(4, 0), view = MAKE(clCreateBuffer, context, CL_MEM_USE_HOST_PTR, 12, shared);
    cl_kernel increment = make_incrementer();
    SET(increment, 0, view);

    CommandBuffer commands = make_command_buffer(MUTABLE);
    OK(khr.CommandSVMMemFill(INTO(commands), shared, &(cl_int){-1}, 4, 12, UNORDERED));
    OK(khr.CommandFillImage(INTO(commands), first, (cl_int[4]){41}, ZERO, TEXEL, UNORDERED));
    OK(khr.CommandCopyImage(INTO(commands), first, second, ZERO, ZERO, TEXEL, UNORDERED));
    OK(khr.CommandCopyImageToBuffer(INTO(commands), second, between, ZERO, TEXEL, 0, UNORDERED));
    OK(khr.CommandCopyBufferRect(INTO(commands), between, view, ZERO, ZERO, BYTES, 0, 0, 0, 0, UNORDERED));
    OK(khr.CommandBarrierWithWaitList(INTO(commands), UNORDERED));
    MutableCommand command = record_launch(commands, increment, 1);
    OK(khr.CommandSVMMemcpy(INTO(commands), shared + 2, shared, 4, UNORDERED));
    OK(khr.FinalizeCommandBuffer(commands));
    OK(khr.RetainCommandBuffer(commands));
    EQUAL(QUERY(cl_uint, khr.GetCommandBufferInfo, commands, INFO_REFERENCE_COUNT), 2);
    EQUAL(QUERY(cl_command_type, khr.GetMutableCommandInfo, command, INFO_COMMAND_TYPE),
          CL_COMMAND_NDRANGE_KERNEL);

    OK(khr.EnqueueCommandBuffer(0, NULL, commands, NO_EVENTS));
    OK(clEnqueueMigrateMemObjects(queue, 1, &view, CL_MIGRATE_MEM_OBJECT_HOST, NO_EVENTS));
    OK(clEnqueueSVMMigrateMem(queue, 1, &(const void *){shared}, NULL, 0, NO_EVENTS));
    OK(clEnqueueSVMMemcpy(queue, CL_TRUE, found, shared, sizeof found, NO_EVENTS));
    CHECK(memcmp(found, (cl_int[]){42, -1, 42}, sizeof found) == 0);
}

SCENARIO(semaphore_queries) {
    enum { INFO_REFERENCE_COUNT = 0x203A, INFO_PAYLOAD = 0x203C };
    open_devices();
    Semaphore semaphore =
        MAKE(khr.CreateSemaphoreWithProperties, context, (cl_properties[]){SEMAPHORE_TYPE, BINARY, 0});
    OK(khr.RetainSemaphore(semaphore));
    EQUAL(QUERY(cl_uint, khr.GetSemaphoreInfo, semaphore, INFO_REFERENCE_COUNT), 2);
    OK(khr.ReleaseSemaphore(semaphore));
    EQUAL(QUERY(cl_ulong, khr.GetSemaphoreInfo, semaphore, INFO_PAYLOAD), 0);
    OK(khr.EnqueueSignalSemaphores(queue, 1, &semaphore, NULL, NO_EVENTS));
    OK(clFinish(queue));
    EQUAL(QUERY(cl_ulong, khr.GetSemaphoreInfo, semaphore, INFO_PAYLOAD), 1);
}
