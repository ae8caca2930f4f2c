/* The extensions' functions in the revisions that vulcl has. System headers lack them, or have older ones. */
#pragma once
#include "check.h"

typedef struct CommandBuffer *CommandBuffer;
typedef struct MutableCommand *MutableCommand;
typedef struct Semaphore *Semaphore;

enum { COMMAND_BUFFER_FLAGS = 0x1293, SIMULTANEOUS_USE = 1, MUTABLE = 2 };
enum { SEMAPHORE_TYPE = 0x203D, BINARY = 1, SEMAPHORE_EXPORT_TYPES = 0x203F, SEMAPHORE_FD = 0x2055 };

/* The parameters that begin and end every recording call, and that end every enqueuing one. */
#define RECORDS CommandBuffer, cl_command_queue, const cl_properties *
#define SYNC_POINTS cl_uint, const cl_uint *, cl_uint *, MutableCommand *
#define EVENTS cl_uint, const cl_event *, cl_event *
#define TRIPLE const size_t *

#define EXTENSION_FUNCTIONS(X) \
    X(CommandBuffer, CreateCommandBuffer, cl_uint, const cl_command_queue *, const cl_properties *, \
      cl_int *) \
    X(cl_int, FinalizeCommandBuffer, CommandBuffer) \
    X(cl_int, RetainCommandBuffer, CommandBuffer) \
    X(cl_int, ReleaseCommandBuffer, CommandBuffer) \
    X(cl_int, GetCommandBufferInfo, CommandBuffer, cl_uint, size_t, void *, size_t *) \
    X(cl_int, EnqueueCommandBuffer, cl_uint, cl_command_queue *, CommandBuffer, EVENTS) \
    X(cl_int, UpdateMutableCommands, CommandBuffer, cl_uint, const cl_uint *, const void **) \
    X(cl_int, GetMutableCommandInfo, MutableCommand, cl_uint, size_t, void *, size_t *) \
    X(cl_int, CommandBarrierWithWaitList, RECORDS, SYNC_POINTS) \
    X(cl_int, CommandCopyBuffer, RECORDS, cl_mem, cl_mem, size_t, size_t, size_t, SYNC_POINTS) \
    X(cl_int, CommandCopyBufferRect, RECORDS, cl_mem, cl_mem, TRIPLE, TRIPLE, TRIPLE, size_t, size_t, \
      size_t, size_t, SYNC_POINTS) \
    X(cl_int, CommandCopyBufferToImage, RECORDS, cl_mem, cl_mem, size_t, TRIPLE, TRIPLE, SYNC_POINTS) \
    X(cl_int, CommandCopyImage, RECORDS, cl_mem, cl_mem, TRIPLE, TRIPLE, TRIPLE, SYNC_POINTS) \
    X(cl_int, CommandCopyImageToBuffer, RECORDS, cl_mem, cl_mem, TRIPLE, TRIPLE, size_t, SYNC_POINTS) \
    X(cl_int, CommandFillBuffer, RECORDS, cl_mem, const void *, size_t, size_t, size_t, SYNC_POINTS) \
    X(cl_int, CommandFillImage, RECORDS, cl_mem, const void *, TRIPLE, TRIPLE, SYNC_POINTS) \
    X(cl_int, CommandNDRangeKernel, RECORDS, cl_kernel, cl_uint, TRIPLE, TRIPLE, TRIPLE, SYNC_POINTS) \
    X(cl_int, CommandSVMMemcpy, RECORDS, void *, const void *, size_t, SYNC_POINTS) \
    X(cl_int, CommandSVMMemFill, RECORDS, void *, const void *, size_t, size_t, SYNC_POINTS) \
    X(Semaphore, CreateSemaphoreWithProperties, cl_context, const cl_properties *, cl_int *) \
    X(cl_int, RetainSemaphore, Semaphore) \
    X(cl_int, ReleaseSemaphore, Semaphore) \
    X(cl_int, GetSemaphoreInfo, Semaphore, cl_uint, size_t, void *, size_t *) \
    X(cl_int, GetSemaphoreHandleForType, Semaphore, cl_device_id, cl_uint, size_t, void *, size_t *) \
    X(cl_int, EnqueueWaitSemaphores, cl_command_queue, cl_uint, const Semaphore *, const cl_ulong *, EVENTS) \
    X(cl_int, EnqueueSignalSemaphores, cl_command_queue, cl_uint, const Semaphore *, const cl_ulong *, \
      EVENTS) \
    X(cl_int, EnqueueAcquireExternalMemObjects, cl_command_queue, cl_uint, const cl_mem *, EVENTS) \
    X(cl_int, EnqueueReleaseExternalMemObjects, cl_command_queue, cl_uint, const cl_mem *, EVENTS)

/* The member `Name` is the function clNameKHR. */
typedef struct {
#define DECLARE(result, name, ...) result (*name)(__VA_ARGS__);
    EXTENSION_FUNCTIONS(DECLARE)
#undef DECLARE
} Extensions;

static inline Extensions load_extensions(cl_platform_id platform) {
    Extensions found;
#define LOAD(result, name, ...) \
    found.name = clGetExtensionFunctionAddressForPlatform(platform, "cl" #name "KHR"); \
    CHECK(found.name);
    EXTENSION_FUNCTIONS(LOAD)
#undef LOAD
    return found;
}
