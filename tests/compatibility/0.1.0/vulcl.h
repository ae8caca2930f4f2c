/* vulcl on the Vulkan device of your application. docs/embedding.md has the rules, and examples/embed.c a whole program.
 *
 * The functions are looked up on vulcl's platform, like those of any OpenCL extension: call vulclLoad. They return
 * OpenCL's error codes, with the reason in the log at VULCL_LOG=warn. */
#ifndef VULCL_H
#define VULCL_H

#include <CL/cl.h>
#include <vulkan/vulkan.h>

/* The status of a command that Cancel ended. */
#define VULCL_CANCELLED (-1121)

/* Context properties, each a cl_bool: checked mode, and keeping #include from the file system. See docs/security.md. */
#define CL_CONTEXT_CHECKED_VULCL 0x76630001
#define CL_CONTEXT_NO_FILE_ACCESS_VULCL 0x76630002

/* One physical device of your instance. */
typedef struct _vulcl_host *vulcl_host;

/* Each function's result, name and parameters. */
#define VULCL_FUNCTIONS(F) \
    /* api_version is the instance's. CL_DEVICE_NOT_AVAILABLE means that the device cannot run OpenCL. The instance \
     * must outlive every device that is adopted from this. */ \
    F(vulcl_host, CreateHost, (cl_platform_id platform, PFN_vkGetInstanceProcAddr get_instance_proc_addr, \
                               VkInstance instance, uint32_t api_version, VkPhysicalDevice physical, cl_int *error)) \
    /* Adds the extensions and features that vulcl wants to yours. It writes to the feature structures in the chain, \
     * and info then points into host. Amend an empty info to read what is wanted. */ \
    F(cl_int, AmendDeviceCreateInfo, (vulcl_host host, VkDeviceCreateInfo *info)) \
    /* Takes a device that was created from an amended info, and one of its queues that can compute. If you use that \
     * queue too, give lock and unlock: any thread may call them, so do not call vulcl while you hold the lock. */ \
    F(cl_device_id, AdoptDevice, (vulcl_host host, VkDevice device, uint32_t family, VkQueue queue, \
                                  void (*lock)(void *), void (*unlock)(void *), void *data, cl_int *error)) \
    F(cl_int, ReleaseHost, (vulcl_host host)) \
    /* Waits for the device's work, ends vulcl's threads and destroys its Vulkan objects. The handle of an adopted \
     * device is then invalid. CL_INVALID_OPERATION means that a context or an object of one has not been released. */ \
    F(cl_int, ShutDown, (cl_device_id device)) \
\
    /* The buffer has the uses SHADER_DEVICE_ADDRESS, TRANSFER_SRC and TRANSFER_DST. The offset, and the device \
     * address there, are multiples of 16. */ \
    F(cl_mem, WrapBuffer, (cl_context context, cl_mem_flags flags, VkBuffer buffer, VkDeviceSize offset, \
                           VkDeviceSize size, cl_int *error)) \
    /* The image is 2D, a 2D array or 3D, with MUTABLE_FORMAT and the uses SAMPLED, STORAGE, TRANSFER_SRC and \
     * TRANSFER_DST. It is in the GENERAL layout whenever a command uses it. */ \
    F(cl_mem, WrapImage, (cl_context context, cl_mem_flags flags, const cl_image_format *format, \
                          const cl_image_desc *shape, VkImage image, cl_int *error)) \
    /* Our handles, which last as long as the memory object. The VkBuffer may hold other objects too. */ \
    F(cl_int, GetBuffer, (cl_mem memory, VkBuffer *buffer, VkDeviceSize *offset)) \
    F(cl_int, GetImage, (cl_mem memory, VkImage *image, VkFormat *format)) \
\
    /* Makes later commands wait on the device. A signal from vulcl's own VkQueue must have been submitted already. */ \
    F(cl_int, EnqueueWait, (cl_command_queue queue, VkSemaphore timeline, uint64_t value, cl_uint wait_count, \
                            const cl_event *wait_list, cl_event *event)) \
    /* Signals after all earlier commands. Call WaitSubmitted before you submit a wait to vulcl's own VkQueue. */ \
    F(cl_int, EnqueueSignal, (cl_command_queue queue, VkSemaphore timeline, uint64_t value, cl_uint wait_count, \
                              const cl_event *wait_list, cl_event *event)) \
    /* Blocks until the command is on the VkQueue, or has failed. */ \
    F(cl_int, WaitSubmitted, (cl_event event)) \
\
    /* These three work on any of vulcl's devices. Zero lifts a limit. */ \
    F(cl_int, SetMemoryBudget, (cl_device_id device, cl_ulong bytes)) \
    F(cl_int, SetTimeBound, (cl_device_id device, cl_ulong nanoseconds)) \
    /* Fails the queue's commands that are still CL_QUEUED, and the slices that are left of a launch. */ \
    F(cl_int, Cancel, (cl_command_queue queue))

typedef struct {
#define VULCL_MEMBER(result, name, parameters) result(CL_API_CALL *name) parameters;
    VULCL_FUNCTIONS(VULCL_MEMBER)
#undef VULCL_MEMBER
} vulcl_functions;

/* Fills in the functions. CL_INVALID_PLATFORM means that the platform is not vulcl, or is an older release. */
static inline cl_int vulclLoad(cl_platform_id platform, vulcl_functions *functions) {
#define VULCL_LOAD(result, name, parameters) \
    *(void **)&functions->name = clGetExtensionFunctionAddressForPlatform(platform, "vulcl" #name); \
    if (!functions->name) return CL_INVALID_PLATFORM;
    VULCL_FUNCTIONS(VULCL_LOAD)
#undef VULCL_LOAD
    return CL_SUCCESS;
}

#endif
