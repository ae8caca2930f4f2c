/* Unified shared memory. */
#include "common.h"
#include "intel.h"

static Intel intel;
static const cl_uint KINDS[] = {CL_MEM_TYPE_DEVICE_INTEL, CL_MEM_TYPE_HOST_INTEL, CL_MEM_TYPE_SHARED_INTEL};

static void begin(void) {
    open_devices();
    intel = load_intel(platform);
}

static void *allocate(cl_uint kind, size_t size) {
    if (kind == CL_MEM_TYPE_HOST_INTEL) return MAKE(intel.clHostMemAllocINTEL, context, NULL, size, 0);
    if (kind == CL_MEM_TYPE_DEVICE_INTEL)
        return MAKE(intel.clDeviceMemAllocINTEL, context, devices[0], NULL, size, 0);
    return MAKE(intel.clSharedMemAllocINTEL, context, devices[0], NULL, size, 0);
}

static void copy(void *to, const void *from, size_t size) {
    OK(intel.clEnqueueMemcpyINTEL(queue, CL_TRUE, to, from, size, NO_EVENTS));
}

static cl_int int_at(const cl_int *pointer) {
    cl_int value;
    copy(&value, pointer, sizeof value);
    return value;
}

static void launch_on(cl_kernel kernel, void *pointer, size_t items, cl_event *event) {
    OK(intel.clSetKernelArgMemPointerINTEL(kernel, 0, pointer));
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, 0, NULL, event));
}

static cl_kernel make_indirect_kernel(const char *source) {
    cl_kernel kernel = make_kernel(source);
    for (cl_uint kind = 0; kind < 3; kind++)
        OK(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL + kind, sizeof(cl_bool),
                               &(cl_bool){CL_TRUE}));
    return kernel;
}

SCENARIO(each_kind_is_filled_copied_and_computed_on) {
    begin();
    cl_kernel incrementer = make_incrementer();
    for (size_t count = 100; count <= 1000000; count *= 100) {
        for (size_t k = 0; k < COUNT(KINDS); k++) {
            cl_int *first = allocate(KINDS[k], count * 4), *second = allocate(KINDS[(k + 1) % 3], count * 4);
            OK(intel.clEnqueueMemsetINTEL(queue, first, 1, count * 4, NO_EVENTS));
            OK(intel.clEnqueueMemFillINTEL(queue, first + 1, &(cl_int){40}, 4, count * 4 - 4, NO_EVENTS));
            OK(intel.clEnqueueMigrateMemINTEL(queue, first, count * 4, 0, NO_EVENTS));
            OK(intel.clEnqueueMemAdviseINTEL(queue, first, count * 4, 0, NO_EVENTS));
            launch_on(incrementer, first + 2, count - 2, NULL);
            OK(intel.clEnqueueMemcpyINTEL(queue, CL_FALSE, second, first, count * 4, NO_EVENTS));
            EQUAL(int_at(second), 0x01010101);
            EQUAL(int_at(second + 1), 40);
            EQUAL(int_at(second + count - 1), 41);
            if (KINDS[k] != CL_MEM_TYPE_DEVICE_INTEL) {
                EQUAL(first[count - 1], 41);
                first[count - 1] = 6;
                launch_on(incrementer, first, count, NULL);
                OK(clFinish(queue));
                EQUAL(first[count - 1], 7);
            }
            OK(intel.clMemFreeINTEL(context, first));
            OK(intel.clMemBlockingFreeINTEL(context, second));
        }
    }
}

typedef struct Node {
    struct Node *next;
    cl_int value, sum;
} Node;

static const char *WALK = "typedef struct Node { global struct Node *next; int value, sum; } Node;\n"
                          "kernel void k(global Node *node) {\n"
                          "    for (int sum = 0; node; node = node->next) node->sum = sum += node->value;\n"
                          "}";

/* A list with values from 1 up, whose nodes are allocations of each kind in turn. */
static void make_list(Node **nodes, int count) {
    for (int i = count - 1; i >= 0; i--) {
        nodes[i] = allocate(KINDS[i % 3], sizeof(Node));
        Node node = {i + 1 < count ? nodes[i + 1] : NULL, i + 1};
        OK(intel.clEnqueueMemcpyINTEL(queue, CL_TRUE, nodes[i], &node, sizeof node, NO_EVENTS));
    }
}

/* Nothing but the queue's order puts the copies before and after the launch. */
SCENARIO(a_kernel_follows_a_list_through_all_kinds) {
    begin();
    Node *nodes[30];
    make_list(nodes, 30);
    cl_kernel walk = make_indirect_kernel(WALK);
    for (cl_int round = 0; round < 20; round++) {
        cl_int sum = 0;
        OK(intel.clEnqueueMemFillINTEL(queue, &nodes[15]->value, &round, 4, 4, NO_EVENTS));
        launch_on(walk, nodes[0], 1, NULL);
        copy(&sum, &nodes[27]->sum, 4);
        EQUAL(sum, 28 * 29 / 2 - 16 + round);
        EQUAL(nodes[29]->sum, 30 * 31 / 2 - 16 + round);
    }
}

SCENARIO(freed_memory_outlasts_a_launch_that_may_reach_it) {
    begin();
    Node *nodes[6];
    make_list(nodes, 6);
    cl_event gate = MAKE(clCreateUserEvent, context);
    OK(clEnqueueBarrierWithWaitList(queue, 1, &gate, NULL));
    launch_on(make_indirect_kernel(WALK), nodes[0], 1, NULL);
    for (int i = 1; i < 5; i++) {
        OK((i % 2 ? intel.clMemFreeINTEL : intel.clMemBlockingFreeINTEL)(context, nodes[i]));
        void *next = allocate(KINDS[i % 3], sizeof(Node));
        CHECK(next != nodes[i]);
    }
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(queue));
    EQUAL(nodes[5]->sum, 21);
}

/* The first run goes command by command, and later ones are baked. */
SCENARIO(freed_memory_outlasts_a_replay_that_may_reach_it) {
    begin();
    Node *head = allocate(CL_MEM_TYPE_HOST_INTEL, sizeof(Node)), *nodes[2];
    cl_kernel walk = make_indirect_kernel(WALK);
    OK(intel.clSetKernelArgMemPointerINTEL(walk, 0, head));
    CommandBuffer commands = make_command_buffer(0);
    record_launch(commands, walk, 1);
    OK(khr.FinalizeCommandBuffer(commands));
    for (int round = 0; round < 4; round++) {
        make_list(nodes, 2);
        *head = (Node){nodes[0], round};
        cl_event gate = MAKE(clCreateUserEvent, context);
        OK(replay(commands, gate));
        OK(clSetUserEventStatus(gate, CL_COMPLETE));
        /* With a long delay, the run has been recorded by now, and has not begun. */
        OK(intel.clMemFreeINTEL(context, nodes[0]));
        CHECK(allocate(KINDS[0], sizeof(Node)) != nodes[0]);
        OK(clFinish(queue));
        EQUAL(nodes[1]->sum, round + 3);
    }
}

/* With a memory limit of 32M. */
SCENARIO(an_idle_command_buffer_keeps_no_freed_memory) {
    begin();
    Node *node;
    make_list(&node, 1);
    cl_kernel walk = make_indirect_kernel(WALK);
    OK(intel.clSetKernelArgMemPointerINTEL(walk, 0, node));
    CommandBuffer commands = make_command_buffer(0);
    record_launch(commands, walk, 1);
    OK(khr.FinalizeCommandBuffer(commands));
    for (int round = 0; round < 10; round++)
        OK(intel.clMemFreeINTEL(context, allocate(CL_MEM_TYPE_DEVICE_INTEL, 8 * MIB)));
    OK(replay(commands, NULL));
    EQUAL(int_at(&node->sum), 1);
}

/* The host's memory that so many launches take while they wait, if a free follows each. */
static size_t room_for_frees(cl_kernel walk, Node *node, int count) {
    cl_event gate = MAKE(clCreateUserEvent, context);
    OK(clEnqueueBarrierWithWaitList(queue, 1, &gate, NULL));
    long before = heap_bytes();
    for (int i = 0; i < count; i++) {
        launch_on(walk, node, 1, NULL);
        OK(intel.clMemFreeINTEL(context, allocate(CL_MEM_TYPE_DEVICE_INTEL, 4)));
    }
    size_t room = heap_bytes() - before;
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(queue));
    return room;
}

SCENARIO(frees_among_launches_take_linear_room) {
    enum { LAUNCHES = 4000 };
    begin();
    Node *node;
    make_list(&node, 1);
    cl_kernel walk = make_indirect_kernel(WALK);
    room_for_frees(walk, node, 1);
    size_t each = room_for_frees(walk, node, LAUNCHES) / LAUNCHES;
    printf("each takes %zu bytes\n", each);
    CHECK(each < 8 * KIB);
}

SCENARIO(a_blocking_free_waits) {
    begin();
    cl_uint *words = allocate(CL_MEM_TYPE_DEVICE_INTEL, 4096 * 4);
    cl_event event;
    launch_on(make_scrambler(), words, 4096, &event);
    OK(intel.clMemBlockingFreeINTEL(context, words));
    EQUAL(status_of(event), CL_COMPLETE);
}

static size_t query(const void *pointer, cl_uint name) {
    size_t value = 0;
    OK(intel.clGetMemAllocInfoINTEL(context, pointer, name, sizeof value, &value, NULL));
    return value;
}

SCENARIO(allocations_are_known_until_they_are_freed) {
    begin();
    cl_context other = MAKE(clCreateContext, NULL, 1, devices, NULL, NULL);
    for (size_t k = 0; k < COUNT(KINDS); k++) {
        char *bytes = allocate(KINDS[k], 100);
        EQUAL(query(bytes + 99, CL_MEM_ALLOC_TYPE_INTEL), KINDS[k]);
        EQUAL(query(bytes + 99, CL_MEM_ALLOC_BASE_PTR_INTEL), (size_t)bytes);
        EQUAL(query(bytes, CL_MEM_ALLOC_SIZE_INTEL), 100);
        EQUAL(query(bytes, CL_MEM_ALLOC_DEVICE_INTEL),
              KINDS[k] == CL_MEM_TYPE_HOST_INTEL ? 0 : (size_t)devices[0]);
        EQUAL(query(bytes + 100, CL_MEM_ALLOC_TYPE_INTEL), CL_MEM_TYPE_UNKNOWN_INTEL);
        EQUAL(intel.clEnqueueMemsetINTEL(queue, bytes + 1, 0, 100, NO_EVENTS), CL_INVALID_VALUE);
        EQUAL(intel.clMemFreeINTEL(context, bytes + 1), CL_INVALID_VALUE);
        EQUAL(intel.clMemFreeINTEL(other, bytes), CL_INVALID_VALUE);
        OK(intel.clMemFreeINTEL(context, bytes));
        EQUAL(intel.clMemBlockingFreeINTEL(context, bytes), CL_INVALID_VALUE);
        EQUAL(query(bytes, CL_MEM_ALLOC_TYPE_INTEL), CL_MEM_TYPE_UNKNOWN_INTEL);
    }
    EQUAL(intel.clMemFreeINTEL(context, clSVMAlloc(context, 0, 4, 0)), CL_INVALID_VALUE);
    OK(intel.clMemFreeINTEL(context, NULL));

    cl_int status;
    intel.clHostMemAllocINTEL(context, NULL, 0, 0, &status);
    EQUAL(status, CL_INVALID_BUFFER_SIZE);
    intel.clHostMemAllocINTEL(context, NULL, 4, 3, &status);
    EQUAL(status, CL_INVALID_VALUE);
    cl_mem_properties_intel near_host[] = {CL_MEM_ALLOC_FLAGS_INTEL,
                                           CL_MEM_ALLOC_INITIAL_PLACEMENT_HOST_INTEL, 0};
    intel.clDeviceMemAllocINTEL(context, devices[0], near_host, 4, 0, &status);
    EQUAL(status, CL_INVALID_PROPERTY);
    void *hinted = MAKE(intel.clSharedMemAllocINTEL, context, NULL, near_host, 4, 0);
    EQUAL(query(hinted, CL_MEM_ALLOC_FLAGS_INTEL), CL_MEM_ALLOC_INITIAL_PLACEMENT_HOST_INTEL);
}

/* With VULCL_CHECK=1. */
SCENARIO(a_pointer_past_an_allocation_is_reported) {
    begin();
    Node *nodes[3];
    make_list(nodes, 3);
    nodes[1]->next += 2;
    cl_event event;
    launch_on(make_indirect_kernel(WALK), nodes[0], 1, &event);
    EQUAL(clWaitForEvents(1, &event), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    EVENTUALLY(strstr(last_report, "stray"));
    EQUAL(nodes[1]->sum, 3);
}

/* With two devices. */
SCENARIO(each_device_has_its_own_allocations) {
    begin();
    cl_command_queue first = queue, second = make_queue(devices[1], 0);
    cl_int *near = allocate(CL_MEM_TYPE_DEVICE_INTEL, 4), *on_host = allocate(CL_MEM_TYPE_HOST_INTEL, 4);
    cl_int *far = MAKE(intel.clDeviceMemAllocINTEL, context, devices[1], NULL, 4, 0);
    cl_kernel incrementer = make_incrementer();
    queue = second;
    for (*on_host = 10; *on_host < 12; ++*on_host) copy(far, on_host, 4);
    launch_on(incrementer, far, 1, NULL);
    copy(near, far, 4);
    OK(intel.clSetKernelArgMemPointerINTEL(incrementer, 0, near));
    EQUAL(clEnqueueNDRangeKernel(queue, incrementer, 1, NULL, &(size_t){1}, NULL, NO_EVENTS),
          CL_INVALID_OPERATION);
    queue = first;
    launch_on(incrementer, near, 1, NULL);
    EQUAL(int_at(near), 13);
}

static double time_allocations(int count) {
    void **pointers = malloc(count * sizeof *pointers);
    cl_kernel walk = make_indirect_kernel(WALK);
    double start = seconds(CLOCK_THREAD_CPUTIME_ID);
    for (int i = 0; i < count; i++) {
        pointers[i] = allocate(KINDS[i % 3], 64);
        if (i % 1000 == 0) launch_on(walk, NULL, 1, NULL);
    }
    for (int i = 0; i < count; i++) OK(intel.clMemBlockingFreeINTEL(context, pointers[i]));
    free(pointers);
    return seconds(CLOCK_THREAD_CPUTIME_ID) - start;
}

SCENARIO(many_small_allocations_take_linear_time) {
    begin();
    double few = time_allocations(10000), many = time_allocations(100000);
    printf("10,000 take %.3f s, and 100,000 take %.3f s\n", few, many);
    CHECK(many < 30 * few);
}
