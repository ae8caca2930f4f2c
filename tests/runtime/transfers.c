/* The runtime's own accesses to a buffer: first uploads, large transfers, maps, write-backs and migrations.
 */
#include "common.h"

/* The first contents are too many bytes for the host to write directly, and few enough to be staged in a
 * batch. The accesses that follow are small enough to be direct. */
static void access_new_buffers(cl_command_queue busy_queue) {
    static cl_int contents[25000];
    cl_mem other = MAKE(clCreateBuffer, context, 0, 8 * MIB, NULL);
    for (cl_int round = 1; round <= 100; round++) {
        for (size_t i = 0; i < COUNT(contents); i++) contents[i] = round;
        if (busy_queue) {
            OK(clEnqueueFillBuffer(busy_queue, other, &round, sizeof round, 0, 8 * MIB, NO_EVENTS));
            OK(clFlush(busy_queue));
        }
        cl_mem buffer = MAKE(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, sizeof contents, contents);
        if (round % 2) EQUAL(read_int(buffer, COUNT(contents) - 1), round);
        OK(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, sizeof(cl_int), &(cl_int){-round}, NO_EVENTS));
        OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof contents, contents, NO_EVENTS));
        EQUAL(contents[0], -round);
        EQUAL(contents[1], round);
        OK(clReleaseMemObject(buffer));
    }
}

SCENARIO(first_contents_come_first) {
    open_devices();
    access_new_buffers(NULL);
}

SCENARIO(first_contents_come_first_on_a_busy_device) {
    open_devices();
    access_new_buffers(make_queue(devices[0], 0));
}

SCENARIO(large_transfers) {
    enum { ROW = 5003, ROWS = 3001, PITCH = 5100, SIZE = PITCH * ROWS, LEFT = 7 };
    open_devices();
    unsigned char *data = malloc(SIZE), *found = calloc(SIZE, 1);
    for (size_t i = 0; i < SIZE; i++) data[i] = i * 2654435761u >> 24;
    cl_mem buffer = MAKE(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, SIZE, data);
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 3, SIZE - 3, found, NO_EVENTS));
    CHECK(memcmp(found, data + 3, SIZE - 3) == 0);

    size_t origin[3] = {LEFT, 0, 0}, zero[3] = {0}, region[3] = {ROW, ROWS, 1};
    OK(clEnqueueWriteBufferRect(queue, buffer, CL_FALSE, origin, zero, region, PITCH, 0, 0, 0, data,
                                NO_EVENTS));
    OK(clFinish(queue));
    cl_command_queue last = make_queue(devices[device_count - 1], 0);
    unsigned char *mapped = MAKE(clEnqueueMapBuffer, last, buffer, CL_TRUE, CL_MAP_READ, 0, SIZE, NO_EVENTS);
    for (size_t i = 0; i < SIZE; i++) {
        size_t column = i % PITCH;
        bool was_written = column >= LEFT && column < LEFT + ROW;
        EQUAL(mapped[i], data[was_written ? i / PITCH * ROW + column - LEFT : i]);
    }
    OK(clEnqueueReadBufferRect(last, buffer, CL_TRUE, origin, zero, region, PITCH, 0, 0, 0, found,
                               NO_EVENTS));
    CHECK(memcmp(found, data, ROW * ROWS) == 0);
}

SCENARIO(failed_map_changes_nothing) {
    static const cl_map_flags FLAGS[] = {CL_MAP_READ | CL_MAP_WRITE, CL_MAP_WRITE,
                                         CL_MAP_WRITE_INVALIDATE_REGION};
    open_devices();
    for (size_t i = 0; i < COUNT(FLAGS); i++) {
        cl_mem buffer = filled(4096, 7);
        cl_event gate = MAKE(clCreateUserEvent, context), mapped;
        void *pointer =
            MAKE(clEnqueueMapBuffer, queue, buffer, CL_FALSE, FLAGS[i], 0, 4096, 1, &gate, &mapped);
        OK(clSetUserEventStatus(gate, -1));
        EQUAL(clWaitForEvents(1, &mapped), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
        OK(clEnqueueUnmapMemObject(queue, buffer, pointer, NO_EVENTS));
        expect_all(buffer, 4096, 7);
    }
}

SCENARIO(read_map_spares_a_write_map) {
    static cl_int own_memory[1024];
    open_devices();
    cl_mem buffers[] = {filled(4096, 0),
                        MAKE(clCreateBuffer, context, CL_MEM_USE_HOST_PTR, 4096, own_memory)};
    for (size_t i = 0; i < COUNT(buffers); i++) {
        cl_int *written =
            MAKE(clEnqueueMapBuffer, queue, buffers[i], CL_TRUE, CL_MAP_WRITE, 1024, 1024, NO_EVENTS);
        written[0] = 42;
        void *whole = MAKE(clEnqueueMapBuffer, queue, buffers[i], CL_TRUE, CL_MAP_READ, 0, 4096, NO_EVENTS);
        OK(clEnqueueUnmapMemObject(queue, buffers[i], whole, NO_EVENTS));
        OK(clEnqueueUnmapMemObject(queue, buffers[i], written, NO_EVENTS));
        EQUAL(read_int(buffers[i], 256), 42);
    }
}

SCENARIO(overlapping_write_maps_are_refused) {
    open_devices();
    cl_mem buffer = filled(4096, 0);
    cl_mem part =
        MAKE(clCreateSubBuffer, buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){1024, 256});
    void *pointer = MAKE(clEnqueueMapBuffer, queue, buffer, CL_TRUE, CL_MAP_WRITE, 0, 1025, NO_EVENTS);
    cl_int status;
    CHECK(!clEnqueueMapBuffer(queue, part, CL_TRUE, CL_MAP_WRITE, 0, 128, NO_EVENTS, &status));
    EQUAL(status, CL_INVALID_OPERATION);
    MAKE(clEnqueueMapBuffer, queue, part, CL_TRUE, CL_MAP_WRITE, 1, 127, NO_EVENTS);
    OK(clEnqueueUnmapMemObject(queue, buffer, pointer, NO_EVENTS));
    MAKE(clEnqueueMapBuffer, queue, part, CL_TRUE, CL_MAP_WRITE, 0, 1, NO_EVENTS);
}

static cl_int read_shared(const cl_int *shared) {
    cl_int value;
    OK(clEnqueueSVMMemcpy(queue, CL_TRUE, &value, shared, sizeof value, NO_EVENTS));
    return value;
}

/* With two devices. */
SCENARIO(migration_spares_mapped_shared_memory) {
    enum { HALF = 1024, HALF_BYTES = HALF * 4 };
    open_devices();
    cl_command_queue second = make_queue(devices[1], 0);
    cl_int *shared = clSVMAlloc(context, 0, 2 * HALF_BYTES, 0);
    CHECK(shared);
    OK(clEnqueueSVMMemFill(queue, shared, &(cl_int){1}, 4, 2 * HALF_BYTES, NO_EVENTS));

    /* The second device takes the allocation over while its first half is mapped. */
    OK(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_WRITE, shared, HALF_BYTES, NO_EVENTS));
    OK(clEnqueueSVMMemFill(second, shared + HALF, &(cl_int){2}, 4, HALF_BYTES, NO_EVENTS));
    OK(clFinish(second));
    shared[0] = 3;
    OK(clEnqueueSVMUnmap(queue, shared, NO_EVENTS));
    EQUAL(read_shared(shared), 3);
    EQUAL(read_shared(shared + HALF), 2);

    /* It is mapped through one device and unmapped through the other. */
    OK(clEnqueueSVMMemFill(second, shared, &(cl_int){4}, 4, 2 * HALF_BYTES, NO_EVENTS));
    OK(clEnqueueSVMMap(second, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, shared, HALF_BYTES, NO_EVENTS));
    shared[0] += 1;
    OK(clEnqueueSVMUnmap(queue, shared, NO_EVENTS));
    EQUAL(read_shared(shared), 5);
    EQUAL(read_shared(shared + HALF), 4);
}

#define MAP(flags) ((cl_int *)MAKE(clEnqueueMapBuffer, queue, buffer, CL_TRUE, flags, 0, 4, NO_EVENTS))
#define UNMAP(pointer) OK(clEnqueueUnmapMemObject(queue, buffer, pointer, NO_EVENTS)), OK(clFinish(queue))

SCENARIO(maps_with_one_pointer) {
    open_devices();
    cl_mem buffer = filled(4, 1);
    /* The unmap of the one for reading may come first, whichever is the newer. */
    for (int newer_writes = 0; newer_writes < 2; newer_writes++) {
        cl_int *older = MAP(newer_writes ? CL_MAP_READ : CL_MAP_WRITE);
        cl_int *newer = MAP(newer_writes ? CL_MAP_WRITE : CL_MAP_READ);
        cl_int *writing = newer_writes ? newer : older;
        UNMAP(newer_writes ? older : newer);
        *writing = 2 + newer_writes;
        UNMAP(writing);
        expect_all(buffer, 4, 2 + newer_writes);
    }
    /* One that is never unmapped does not keep a later one for writing alive. */
    MAP(CL_MAP_READ);
    UNMAP(MAP(CL_MAP_WRITE));
    OK(clEnqueueFillBuffer(queue, buffer, &(cl_int){4}, 4, 0, 4, NO_EVENTS));
    EQUAL(*MAP(CL_MAP_READ), 4);
}

SCENARIO(refused_unmap_changes_nothing) {
    open_devices();
    cl_context other = MAKE(clCreateContext, NULL, 1, devices, NULL, NULL);
    cl_event foreign = MAKE(clCreateUserEvent, other);
    cl_mem buffer = filled(4, 1);
    cl_int *reading = MAP(CL_MAP_READ), *writing = MAP(CL_MAP_WRITE);
    UNMAP(reading);
    *writing = 2;
    EQUAL(clEnqueueUnmapMemObject(queue, buffer, writing, 1, &foreign, NULL), CL_INVALID_CONTEXT);
    UNMAP(writing);
    expect_all(buffer, 4, 2);
}
