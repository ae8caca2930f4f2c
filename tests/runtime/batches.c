/* Many slow kernels must not become one submission, which a GPU's watchdog would time as a whole. */
#include "host.h"

enum { LAUNCHES = 60, TRIPS = 20000 };

static cl_kernel make_spinner(cl_int trips) {
    cl_kernel kernel = make_kernel("kernel void k(global uint *v, int trips) {\n"
                                   "    uint x = v[get_global_id(0)];\n"
                                   "    for (int i = 0; i < trips; i++) x = x * x + i;\n"
                                   "    v[get_global_id(0)] = x;\n"
                                   "}");
    SET(kernel, 1, trips);
    return kernel;
}

static double time_launch(cl_kernel kernel, cl_mem buffer, size_t items) {
    double start = seconds(CLOCK_MONOTONIC);
    OK(launch(kernel, buffer, items, NULL));
    OK(clFinish(queue));
    return seconds(CLOCK_MONOTONIC) - start;
}

typedef struct {
    cl_kernel kernel;
    cl_mem buffer;
    size_t items;
} Work;

/* A launch of 20 ms or more, of a kernel that the runtime has seen only when it was quick. */
static Work prepare_slow_launch(void) {
    enum { MOST_ITEMS = 32 * MIB };
    Work work = {make_spinner(TRIPS / 20),
                 MAKE(clCreateBuffer, context, 0, is_cpu() ? MIB : MOST_ITEMS * 4, NULL), 256};
    cl_kernel twin = make_spinner(TRIPS);
    time_launch(twin, work.buffer, work.items);
    while (work.items < MOST_ITEMS && (time_launch(twin, work.buffer, work.items) < 0.02 ||
                                       time_launch(twin, work.buffer, work.items) < 0.02))
        work.items *= 2;
    time_launch(work.kernel, work.buffer, work.items);
    SET(work.kernel, 1, (cl_int){TRIPS});
    return work;
}

/* Events end with their batch, so the longest silence between two is the longest batch. */
SCENARIO(slow_launches_are_submitted_apart) {
    open_devices();
    Work work = prepare_slow_launch();
    cl_event events[LAUNCHES];
    double start = seconds(CLOCK_MONOTONIC), last = start, longest = 0;
    for (int i = 0; i < LAUNCHES; i++) OK(launch(work.kernel, work.buffer, work.items, &events[i]));
    for (int i = 0; i < LAUNCHES; i++) {
        OK(clWaitForEvents(1, &events[i]));
        double now = seconds(CLOCK_MONOTONIC);
        if (now - last > longest) longest = now - last;
        last = now;
    }
    printf("the longest silence was %.2f s of %.2f s\n", longest, last - start);
    CHECK(longest < (last - start) / 4);
}

/* A host application sees each submission, since it is asked for the queue's lock. */
SCENARIO(slow_command_buffer_is_submitted_in_parts) {
    open_vulkan();
    adopt_device();
    Work work = prepare_slow_launch();
    CommandBuffer commands = make_command_buffer(0);
    for (int i = 0; i < LAUNCHES; i++) record_launch(commands, work.kernel, work.items);
    OK(khr.FinalizeCommandBuffer(commands));
    for (int replay = 0; replay < 2; replay++) {
        int before = submissions;
        OK(khr.EnqueueCommandBuffer(0, NULL, commands, NO_EVENTS));
        OK(clFinish(queue));
        printf("a replay took %d submissions\n", submissions - before);
        CHECK(submissions - before >= 4);
    }
}
