/* Device memory that is nearly full. A program whose live objects fit is never refused. */
#include "common.h"

/* With a limit of 64M. */
SCENARIO(out_of_device_memory) {
    enum { SIZE = 20 * MIB };
    open_devices();
    cl_mem kept[] = {filled(SIZE, 1), filled(SIZE, 2), filled(SIZE, 3)};
    cl_int status;
    CHECK(!clCreateBuffer(context, 0, SIZE, NULL, &status));
    EQUAL(status, CL_MEM_OBJECT_ALLOCATION_FAILURE);
    CHECK(strstr(last_report, "out of memory"));
    still_works();
    for (int i = 0; i < 3; i++) expect_all(kept[i], SIZE, i + 1);
    /* Memory that only queued work still holds is waited for. */
    for (int i = 0; i < 20; i++) {
        OK(clReleaseMemObject(kept[0]));
        kept[0] = filled(SIZE, i);
    }
    expect_all(kept[0], SIZE, 19);
}

/* With a limit of 64M. Each temporary is released while its commands wait for the host to take them further.
 */
static void use_temporaries(cl_kernel kernel, void *read_target) {
    enum { SIZE = 16 * MIB, ITEMS = 1 << 16 };
    for (int i = 0; i < 12; i++) {
        cl_mem temporary = MAKE(clCreateBuffer, context, 0, SIZE, NULL);
        for (int use = 0; use < 3; use++) {
            OK(launch(kernel, temporary, ITEMS, NULL));
            if (read_target)
                OK(clEnqueueReadBuffer(queue, temporary, CL_FALSE, 0, MIB, read_target, NO_EVENTS));
        }
        OK(clReleaseMemObject(temporary));
    }
    OK(clFinish(queue));
}

/* Where a driver limits loops, such a kernel can report a fault, and so holds back the next. */
SCENARIO(temporaries_held_by_loops) {
    open_devices();
    cl_kernel kernel = make_kernel("kernel void k(global int *v, int trips) {\n"
                                   "    for (int i = 0; i < trips; i++) v[get_global_id(0)] *= i + 3;\n"
                                   "}");
    SET(kernel, 1, (cl_int){50});
    use_temporaries(kernel, NULL);
}

SCENARIO(temporaries_held_by_reads) {
    open_devices();
    cl_kernel kernel = make_kernel(
        "kernel void k(global float *v) { v[get_global_id(0)] = tgamma((float)get_global_id(0)); }");
    use_temporaries(kernel, malloc(MIB));
}

/* With a limit of 32M. The read is streamed by another thread, whose batches hold the buffer after it has
 * ended. */
SCENARIO(memory_comes_back_from_a_streamed_read) {
    enum { SIZE = 24 * MIB, READ = 300 * KIB };
    static char found[READ];
    open_devices();
    cl_kernel kernel = make_incrementer();
    for (int i = 0; i < 50; i++) {
        cl_mem buffer = MAKE(clCreateBuffer, context, 0, SIZE, NULL);
        OK(launch(kernel, buffer, READ / 4, NULL));
        OK(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, READ, found, NO_EVENTS));
        OK(clReleaseMemObject(buffer));
    }
    OK(clFinish(queue));
}

/* With a limit of 64M. Each kernel wants 34 MB for its private arrays, and so does the last buffer. */
SCENARIO(scratch_is_given_back) {
    enum { ITEMS = 4096, KERNELS = 4 };
    open_devices();
    cl_mem buffer = filled(ITEMS * 4, 0);
    for (int i = 0; i < KERNELS; i++) {
        cl_kernel kernel = make_kernel("kernel void k(global int *v) {\n"
                                       "    int slots[2100], x = v[get_global_id(0)];\n"
                                       "    slots[x] = x;\n"
                                       "    slots[x * x + 1] = 1;\n"
                                       "    v[get_global_id(0)] = slots[x] + slots[x * x + 1];\n"
                                       "}");
        OK(launch(kernel, buffer, ITEMS, NULL));
        OK(clFinish(queue));
    }
    expect_all(buffer, ITEMS * 4, KERNELS);
    EQUAL(read_int(filled(56 * MIB, 7), 14 * MIB - 1), 7);
}

/* With a limit of 32M, which leaves room for one printf buffer. The printing kernel comes second, so a replay
 * that is begun again for want of one would run the first kernel twice. */
static void replay_in_tight_memory(bool is_gated) {
    enum { REPLAYS = 50 };
    open_devices();
    cl_mem counts = filled(8, 0);
    filled(24 * MIB, 0);
    cl_kernel silent = make_incrementer();
    cl_kernel printing =
        make_kernel("kernel void k(global int *v) { if (v[1]++ < 0) printf(\"negative\"); }");
    SET(silent, 0, counts);
    SET(printing, 0, counts);
    CommandBuffer commands = make_command_buffer(SIMULTANEOUS_USE);
    record_launch(commands, silent, 1);
    record_launch(commands, printing, 1);
    OK(khr.FinalizeCommandBuffer(commands));

    cl_event gate = MAKE(clCreateUserEvent, context), events[REPLAYS];
    if (is_gated) OK(clEnqueueBarrierWithWaitList(queue, 1, &gate, NULL));
    for (int i = 0; i < REPLAYS; i++) OK(khr.EnqueueCommandBuffer(0, NULL, commands, 0, NULL, &events[i]));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clWaitForEvents(REPLAYS, events));
    expect_all(counts, 8, REPLAYS);
}

SCENARIO(replays_run_once) { replay_in_tight_memory(false); }
SCENARIO(gated_replays_run_once) { replay_in_tight_memory(true); }

/* With heap=80M. The allocator's blocks double, so its second no longer fits, though most of the heap is
 * free. */
SCENARIO(small_buffers_fill_the_heap) {
    open_devices();
    cl_mem buffers[80];
    size_t count = 0;
    cl_int status = CL_SUCCESS;
    while (count < COUNT(buffers)) {
        buffers[count] = clCreateBuffer(context, 0, MIB + 1, NULL, &status);
        if (status != CL_SUCCESS) break;
        count++;
    }
    EQUAL(status, CL_MEM_OBJECT_ALLOCATION_FAILURE);
    /* Rounding a size up wastes at most a fifth. */
    CHECK(count >= 56);
    for (size_t i = 0; i < count; i++) OK(clReleaseMemObject(buffers[i]));
    still_works();
}
