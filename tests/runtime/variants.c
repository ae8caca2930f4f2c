/* Variants: each assumption as it holds and stops holding. The trace shows which variant ran each launch. */
#include "common.h"
#include <sys/wait.h>
#include <vulcl.h>

enum { ITEMS = 64, BYTES = ITEMS * sizeof(int) };

static char trace_path[] = "/tmp/vulcl-variants-XXXXXX";
static FILE *trace;
/* What the trace has shown so far. */
static char assumptions[16][256];
static int modules, variant_count, last_variant, dispatches;

/* The file has no name once the library has opened it. */
static void begin(void) {
    trace = fdopen(mkstemp(trace_path), "r");
    OK(setenv("VULCL_TRACE", trace_path, true));
    open_devices();
    OK(unlink(trace_path));
}

static void read_trace(void) {
    char line[1024], *found;
    int number;
    clearerr(trace);
    while (fgets(line, sizeof line, trace)) {
        /* Another thread may be in the middle of writing it. */
        if (!strpbrk(line, "}\n")) {
            OK(fseek(trace, -(long)strlen(line), SEEK_CUR));
            return;
        }
        if (strstr(line, "SPIR-V of k")) {
            modules++;
        } else if (strstr(line, "kernel `k`") && (found = strstr(line, "\"variant "))) {
            EQUAL(sscanf(found, "\"variant %d of kernel `k`: %255[^\"]", &number, assumptions[variant_count]),
                  2);
            EQUAL(number, variant_count++);
        } else if ((found = strstr(line, "], variant "))) {
            EQUAL(sscanf(found, "], variant %d", &last_variant), 1);
            dispatches++;
        }
    }
}

/* The variant of the last launch. */
static int ran(void) {
    OK(clFinish(queue));
    read_trace();
    return last_variant;
}

static bool assumes(int variant, const char *words) {
    CHECK(variant < variant_count);
    return strstr(assumptions[variant], words);
}

static bool is_forced(void) { return getenv("VULCL_VARIANTS") && !strcmp(getenv("VULCL_VARIANTS"), "force"); }

static void fill(cl_mem buffer, size_t size, int value) {
    OK(clEnqueueFillBuffer(queue, buffer, &value, sizeof value, 0, size, NO_EVENTS));
}

static void run(cl_kernel kernel, size_t items) {
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, NO_EVENTS));
}

/* From ones it makes 6 if its arguments are distinct, and 32 if they are the same. */
static cl_kernel make_summer(void) {
    cl_kernel kernel = make_kernel("kernel void k(global int *sum, global int *term, int n) {\n"
                                   "    int i = get_global_id(0);\n"
                                   "    for (int j = 0; j < n; j++) sum[i] += term[i];\n"
                                   "}");
    SET(kernel, 2, (int){5});
    return kernel;
}

enum { APART = 6, ALIASED = 32 };

static void check_sum(cl_kernel kernel, cl_mem sum, cl_mem term, int expected, int variant) {
    fill(sum, BYTES, 1);
    fill(term, BYTES, 1);
    SET(kernel, 1, term);
    OK(launch(kernel, sum, ITEMS, NULL));
    expect_all(sum, BYTES, expected);
    EQUAL(ran(), variant);
    EQUAL(assumes(variant, "distinct buffers"), variant == 0);
}

SCENARIO(same_buffer_twice) {
    begin();
    cl_kernel kernel = make_summer();
    cl_mem a = filled(BYTES, 0), b = filled(BYTES, 0);
    for (int round = 0; round < 2; round++) {
        check_sum(kernel, a, b, APART, 0);
        check_sum(kernel, b, a, APART, 0);
        check_sum(kernel, a, a, ALIASED, 1);
    }
    EQUAL(variant_count, 2);
    CHECK(assumes(1, "aligned buffers"));
}

static cl_mem part_of(cl_mem whole, size_t origin, size_t size) {
    return MAKE(clCreateSubBuffer, whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){origin, size});
}

SCENARIO(overlapping_sub_buffers) {
    begin();
    cl_kernel kernel = make_summer();
    cl_mem whole = filled(4 * BYTES, 0), first = part_of(whole, 0, BYTES),
           second = part_of(whole, BYTES, BYTES);
    check_sum(kernel, first, second, APART, 0);
    check_sum(kernel, second, part_of(whole, BYTES, 2 * BYTES), ALIASED, 1);
    check_sum(kernel, first, whole, ALIASED, 1);
    check_sum(kernel, second, part_of(whole, 0, BYTES + 1), APART, 1);
    check_sum(kernel, second, first, APART, 0);
}

SCENARIO(image_in_an_argument) {
    begin();
    cl_kernel kernel = make_kernel("kernel void k(global int *v, write_only image1d_buffer_t image) {\n"
                                   "    int i = get_global_id(0);\n"
                                   "    write_imagei(image, i, (int4)(v[i] + 1));\n"
                                   "}");
    cl_mem a = filled(BYTES, 1), b = filled(BYTES, 10);
    cl_image_desc shape = {CL_MEM_OBJECT_IMAGE1D_BUFFER, .image_width = ITEMS, .buffer = a};
    cl_mem image = MAKE(clCreateImage, context, 0, &(cl_image_format){CL_R, CL_SIGNED_INT32}, &shape, NULL);
    SET(kernel, 1, image);
    OK(launch(kernel, b, ITEMS, NULL));
    CHECK(ran() == 0 && assumes(0, "distinct buffers"));
    OK(launch(kernel, a, ITEMS, NULL));
    CHECK(ran() == 1 && !assumes(1, "distinct buffers"));
    expect_all(a, BYTES, 12);
}

/* A device may work on the application's pages or on copies, so either sum is right. */
SCENARIO(same_host_memory) {
    begin();
    cl_kernel kernel = make_summer();
    char *pages = aligned_alloc(4096, 8192);
    cl_mem buffers[3];
    for (int i = 0; i < 3; i++)
        buffers[i] = MAKE(clCreateBuffer, context, CL_MEM_USE_HOST_PTR, BYTES, pages + i % 2 * 4096);
    check_sum(kernel, buffers[0], buffers[1], APART, 0);
    fill(buffers[0], BYTES, 7);
    fill(buffers[2], BYTES, 8);
    OK(clFinish(queue));
    check_sum(kernel, buffers[0], buffers[2], read_int(buffers[0], 0) == 8 ? ALIASED : APART, 1);
}

/* Its size is odd, so that no other allocation starts at its end, where a pointer could belong to either. */
static int *shared_ones(void) {
    int *shared = clSVMAlloc(context, 0, 4 * BYTES + 1, 0);
    CHECK(shared);
    OK(clEnqueueSVMMemFill(queue, shared, &(int){1}, sizeof(int), 4 * BYTES, NO_EVENTS));
    return shared;
}

static int shared_int(const int *at) {
    int value;
    OK(clEnqueueSVMMemcpy(queue, CL_TRUE, &value, at, sizeof value, NO_EVENTS));
    return value;
}

static void run_on_pointers(cl_kernel kernel, int *first, int *second) {
    OK(clSetKernelArgSVMPointer(kernel, 0, first));
    OK(clSetKernelArgSVMPointer(kernel, 1, second));
    run(kernel, ITEMS);
}

SCENARIO(pointer_into_an_argument) {
    begin();
    cl_kernel kernel = make_summer();
    int *a = shared_ones(), *b = shared_ones();
    run_on_pointers(kernel, a, b);
    CHECK(ran() == 0 && assumes(0, "distinct buffers"));
    EQUAL(shared_int(a + 9), APART);
    run_on_pointers(kernel, b + ITEMS, b + ITEMS);
    EQUAL(ran(), 1);
    EQUAL(shared_int(b + ITEMS + 9), ALIASED);

    cl_mem wrapped = MAKE(clCreateBuffer, context, CL_MEM_USE_HOST_PTR, BYTES, b + 2 * ITEMS);
    OK(clSetKernelArgSVMPointer(kernel, 1, b + 2 * ITEMS));
    OK(launch(kernel, wrapped, ITEMS, NULL));
    EQUAL(ran(), 1);
    expect_all(wrapped, BYTES, ALIASED);
    run_on_pointers(kernel, a + ITEMS, b);
    EQUAL(ran(), 0);
}

SCENARIO(odd_alignment) {
    begin();
    cl_kernel kernel = make_kernel("kernel void k(global int *to, global int *from) {\n"
                                   "    int i = 2 * get_global_id(0);\n"
                                   "    to[i] = from[i] + i;\n"
                                   "    to[i + 1] = from[i + 1] - i;\n"
                                   "}");
    int *to = shared_ones(), *from = shared_ones();
    static const int SHIFTS[] = {0, 1, 4, 2, 3, 0};
    for (size_t i = 0; i < COUNT(SHIFTS); i++) {
        run_on_pointers(kernel, to + SHIFTS[i], from);
        EQUAL(ran(), SHIFTS[i] % 4 != 0);
        EQUAL(shared_int(to + SHIFTS[i] + 10), 11);
        EQUAL(shared_int(to + SHIFTS[i] + 11), -9);
    }
    CHECK(assumes(0, "aligned buffers") && !assumes(1, "aligned buffers"));
}

/* Its pages are never touched, but for one. */
SCENARIO(vast_buffer) {
    begin();
    cl_ulong most, size = (1ul << 31) - MIB;
    OK(clGetDeviceInfo(devices[0], CL_DEVICE_MAX_MEM_ALLOC_SIZE, sizeof most, &most, NULL));
    if (most < size) return (void)puts("the device has no buffers so large");
    if (most > (1ul << 32) + MIB) size = (1ul << 32) + MIB;
    cl_kernel kernel =
        make_kernel("kernel void k(global int *v, ulong at) { v[at + get_global_id(0)] = 7; }");
    cl_mem buffers[] = {filled(BYTES, 0), MAKE(clCreateBuffer, context, 0, size, NULL)};
    cl_ulong places[] = {3, size / sizeof(int) - 1};
    for (int i = 0; i < 2; i++) {
        SET(kernel, 1, places[i]);
        OK(launch(kernel, buffers[i], 1, NULL));
        EQUAL(read_int(buffers[i], places[i]), 7);
        EQUAL(ran(), i);
        EQUAL(assumes(i, "small buffers"), i == 0);
    }
}

static const char STRIDED[] = "kernel void k(global int *v, int stride) {\n"
                              "    global int *row = v + get_global_id(0) * stride;\n"
                              "    for (int i = 0; i < 4; i++) row[i] += i + 1;\n"
                              "}";

/* After so many launches with this stride, on zeros. */
static void expect_rows(cl_mem buffer, int stride, int launches) {
    for (int i = 0; i < 3 * stride; i++)
        EQUAL(read_int(buffer, i), i % stride < 4 ? launches * (i % stride + 1) : 0);
}

SCENARIO(stride_changes_late) {
    begin();
    cl_kernel kernel = make_kernel(STRIDED);
    cl_mem buffer = filled(32 * BYTES, 0);
    SET(kernel, 1, (int){32});
    for (int i = 0; i < 999; i++) OK(launch(kernel, buffer, 4, NULL));
    expect_rows(buffer, 32, 999);
    ran();
    EQUAL(dispatches, 999);
    CHECK(assumes(0, is_forced() ? "stride = 32" : "stride % 16 = 0"));
    static const struct {
        int stride;
        const char *assumption;
    } LATER[] = {{12, "stride % 4 = 0"}, {8, "stride % 4 = 0"}, {7, NULL}, {20, "stride % 4 = 0"}};
    for (size_t i = 0; i < COUNT(LATER); i++) {
        fill(buffer, 32 * BYTES, 0);
        SET(kernel, 1, LATER[i].stride);
        OK(launch(kernel, buffer, 4, NULL));
        expect_rows(buffer, LATER[i].stride, 1);
        CHECK(LATER[i].assumption ? assumes(ran(), LATER[i].assumption) : !assumes(ran(), "stride"));
    }
}

static const char IDS[] = "kernel void k(global int *v) {\n"
                          "    v[get_global_id(0) - get_global_offset(0)] = get_global_id(0) / 8 + 1;\n"
                          "}";

static void check_ids(cl_kernel kernel, size_t offset, size_t items, const size_t *local) {
    cl_mem buffer = filled(4 * (items + 1), 0);
    SET(kernel, 0, buffer);
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, &offset, &items, local, NO_EVENTS));
    for (size_t i = 0; i < items; i++) EQUAL(read_int(buffer, i), (int)((offset + i) / 8 + 1));
    EQUAL(read_int(buffer, items), 0);
    OK(clReleaseMemObject(buffer));
}

SCENARIO(offsets) {
    begin();
    cl_kernel kernel = make_kernel(IDS);
    static const struct {
        size_t offset;
        int variant;
    } STEPS[] = {{0, 0}, {5, 1}, {(1ul << 31) - 9, 2}, {(1ul << 32) - 9, 2}, {1000, 1}, {0, 0}};
    for (size_t i = 0; i < COUNT(STEPS); i++) {
        check_ids(kernel, STEPS[i].offset, ITEMS, &(size_t){16});
        EQUAL(ran(), STEPS[i].variant);
    }
    CHECK(assumes(0, "one dispatch") && !assumes(1, "one dispatch"));
    CHECK(assumes(1, "small ids") && !assumes(2, "small ids"));
}

SCENARIO(ragged_range) {
    begin();
    cl_kernel kernel = make_kernel(IDS);
    static const size_t SIZES[] = {256, 253, 3, 256};
    for (size_t i = 0; i < COUNT(SIZES); i++) {
        check_ids(kernel, 0, SIZES[i], NULL);
        EQUAL(ran(), SIZES[i] != 256);
    }
    CHECK(assumes(0, "unpadded") && !assumes(1, "unpadded"));
    EQUAL(assumes(0, "global size [256, 1, 1], coarsened by 4"), is_forced());
}

SCENARIO(several_dispatches) {
    begin();
    cl_kernel kernel = make_kernel(IDS);
    check_ids(kernel, 0, 32, &(size_t){4});
    CHECK(ran() == 0 && dispatches == 1 && assumes(0, "one dispatch"));
    check_ids(kernel, 0, 36, &(size_t){4});
    CHECK(ran() == 1 && dispatches == 3 && !assumes(1, "one dispatch"));
}

SCENARIO(local_size_and_dimensions) {
    begin();
    cl_kernel kernel =
        make_kernel("kernel void k(global int *v) {\n"
                    "    v[get_global_linear_id()] = get_local_size(0) + 100 * get_global_id(1);\n"
                    "}");
    cl_mem buffer = filled(2 * BYTES, 0);
    SET(kernel, 0, buffer);
    static const struct {
        cl_uint dimensions;
        size_t size[2], local[2];
        int last_value, variant;
    } STEPS[] = {{1, {64, 1}, {16}, 16, 0},
                 {1, {64, 1}, {8}, 8, 1},
                 {2, {64, 2}, {8, 1}, 108, 2},
                 {1, {64, 1}, {32}, 32, 1},
                 {1, {64, 1}, {16}, 16, 0}};
    for (size_t i = 0; i < COUNT(STEPS); i++) {
        OK(clEnqueueNDRangeKernel(queue, kernel, STEPS[i].dimensions, NULL, STEPS[i].size, STEPS[i].local,
                                  NO_EVENTS));
        EQUAL(read_int(buffer, STEPS[i].size[0] * STEPS[i].size[1] - 1), STEPS[i].last_value);
        EQUAL(ran(), STEPS[i].variant);
    }
    CHECK(assumes(0, "local size [16, 1, 1]") && !assumes(1, "local size"));
    CHECK(assumes(1, "1-dimensional") && assumes(2, "2-dimensional"));

    /* The last group is short. */
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){61}, &(size_t){16}, NO_EVENTS));
    EQUAL(read_int(buffer, 60), 13);
    CHECK(!assumes(ran(), "local size"));
}

/* If the second array stayed where it was, the first would grow over it. */
SCENARIO(local_arguments_move) {
    begin();
    cl_kernel kernel = make_kernel("kernel void k(global int *v, local int *first, local int *second) {\n"
                                   "    int i = get_local_id(0), last = v[i] - 1;\n"
                                   "    second[i] = 1;\n"
                                   "    barrier(CLK_LOCAL_MEM_FENCE);\n"
                                   "    first[last - i] = 20;\n"
                                   "    barrier(CLK_LOCAL_MEM_FENCE);\n"
                                   "    v[i] = first[last] + second[i];\n"
                                   "}");
    OK(clSetKernelArg(kernel, 2, BYTES, NULL));
    static const int LENGTHS[] = {ITEMS, 2 * ITEMS, ITEMS};
    for (size_t i = 0; i < COUNT(LENGTHS); i++) {
        cl_mem buffer = filled(BYTES, LENGTHS[i]);
        SET(kernel, 0, buffer);
        OK(clSetKernelArg(kernel, 1, LENGTHS[i] * sizeof(int), NULL));
        OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){ITEMS}, &(size_t){ITEMS}, NO_EVENTS));
        expect_all(buffer, BYTES, 21);
        EQUAL(ran(), LENGTHS[i] != ITEMS);
    }
    CHECK(assumes(0, "second = 256") && !assumes(1, "second"));
}

SCENARIO(few_variants_at_most) {
    begin();
    cl_kernel kernel = make_kernel(STRIDED);
    static const struct {
        int stride;
        size_t offset, items;
    } STEPS[] = {{16, 0, 256}, {4, 0, 256}, {5, 0, 256}, {5, 0, 9}, {5, 1, 9}, {6, 2, 3}, {16, 0, 256}};
    static const int VARIANTS[] = {0, 1, 2, 3, 4, 4, 0};
    for (size_t i = 0; i < COUNT(STEPS); i++) {
        cl_mem buffer = filled(64 * BYTES, 0);
        SET(kernel, 0, buffer);
        SET(kernel, 1, STEPS[i].stride);
        OK(clEnqueueNDRangeKernel(queue, kernel, 1, &STEPS[i].offset, &STEPS[i].items, NULL, NO_EVENTS));
        EQUAL(read_int(buffer, 2 * STEPS[i].stride + 3), 4);
        EQUAL(ran(), VARIANTS[i]);
    }
    CHECK(variant_count == 5 && assumes(4, "general"));
}

SCENARIO(only_the_general_form) {
    begin();
    cl_kernel kernel = make_summer();
    cl_mem a = filled(BYTES, 1), b = filled(BYTES, 1);
    SET(kernel, 1, b);
    OK(launch(kernel, a, ITEMS, NULL));
    OK(launch(kernel, b, ITEMS, NULL));
    expect_all(a, BYTES, APART);
    expect_all(b, BYTES, ALIASED);
    CHECK(ran() == 0 && variant_count == 1 && assumes(0, "general"));
}

/* What the query leaves of the device's local memory can all be used. */
SCENARIO(queries_compile_nothing) {
    begin();
    cl_kernel kernel = make_kernel("kernel void k(global int *v, local int *rest) {\n"
                                   "    local char bytes[101];\n"
                                   "    local long longs[33];\n"
                                   "    int i = get_local_id(0);\n"
                                   "    bytes[i] = longs[i] = rest[i] = 2;\n"
                                   "    barrier(CLK_LOCAL_MEM_FENCE);\n"
                                   "    v[i] = bytes[i ^ 1] + longs[i ^ 1] + rest[i ^ 1];\n"
                                   "}");
    cl_ulong used, all;
    OK(clGetKernelWorkGroupInfo(kernel, devices[0], CL_KERNEL_LOCAL_MEM_SIZE, sizeof used, &used, NULL));
    OK(clGetDeviceInfo(devices[0], CL_DEVICE_LOCAL_MEM_SIZE, sizeof all, &all, NULL));
    EQUAL(used, 368);
    read_trace();
    EQUAL(variant_count, 0);
    cl_mem buffer = filled(BYTES, 0);
    OK(clSetKernelArg(kernel, 1, all - used, NULL));
    OK(launch(kernel, buffer, 32, NULL));
    expect_all(buffer, 32 * sizeof(int), 6);
    CHECK(ran() == 0 && variant_count == 1);
}

/* While `first` is launched, `k` is compiled for the same range, and for a stride that is a multiple of 16.
 */
SCENARIO(compiled_ahead) {
    begin();
    char source[512];
    snprintf(source, sizeof source, "%s\nkernel void first(global int *v) { v[get_global_id(0)] = 0; }",
             STRIDED);
    static const struct {
        int stride, variant, variant_count;
    } ROUNDS[] = {{32, 0, 1}, {7, 1, 2}};
    for (size_t i = 0; i < COUNT(ROUNDS); i++) {
        variant_count = 0;
        cl_program program = build(source);
        cl_kernel first = MAKE(clCreateKernel, program, "first"), kernel = MAKE(clCreateKernel, program, "k");
        cl_mem buffer = filled(32 * BYTES, 0);
        OK(launch(first, buffer, ITEMS, NULL));
        EVENTUALLY((read_trace(), variant_count == 1));
        CHECK(assumes(0, "stride % 16 = 0"));
        SET(kernel, 1, ROUNDS[i].stride);
        OK(launch(kernel, buffer, ITEMS, NULL));
        expect_rows(buffer, ROUNDS[i].stride, 1);
        EQUAL(ran(), ROUNDS[i].variant);
        EQUAL(variant_count, ROUNDS[i].variant_count);
    }
}

/* The build compiles a kernel with so many calls, so the guess must be that form. */
SCENARIO(vast_kernel_made_ahead) {
    begin();
    cl_program program =
        build("#define EIGHT(f) x == 1 ? f(2) : x == 2 ? f(3) : x == 3 ? f(4) : x == 4 ? f(5) : \\\n"
              "    x == 5 ? f(6) : x == 6 ? f(7) : x == 7 ? f(8) : f(1)\n"
              "#define LEVEL(name, f) int name(int x) { return EIGHT(f); }\n"
              "int f0(int x) { return 10 * x; }\n"
              "LEVEL(f1, f0) LEVEL(f2, f1) LEVEL(f3, f2) LEVEL(f4, f3) LEVEL(f5, f4) LEVEL(f6, f5)\n"
              "kernel void k(global int *v) { v[get_global_id(0)] = f6(v[get_global_id(0)]); }\n"
              "kernel void first(global int *v) { v[get_global_id(0)] = 1; }");
    cl_kernel first = MAKE(clCreateKernel, program, "first"), kernel = MAKE(clCreateKernel, program, "k");
    cl_mem buffer = filled(BYTES, 0);
    SET(kernel, 0, buffer);
    OK(launch(first, buffer, ITEMS, NULL));
    EVENTUALLY((read_trace(), variant_count == 1));
    CHECK(assumes(0, "general"));
    run(kernel, ITEMS);
    expect_all(buffer, BYTES, 70);
    CHECK(ran() == 0 && variant_count == 1);
}

SCENARIO(updated_command_buffer) {
    begin();
    cl_kernel kernel = make_summer();
    cl_mem a = filled(BYTES, 0), b = filled(BYTES, 1);
    SET(kernel, 0, a);
    SET(kernel, 1, b);
    CommandBuffer commands = make_command_buffer(MUTABLE);
    MutableCommand command = record_launch(commands, kernel, ITEMS);
    OK(khr.FinalizeCommandBuffer(commands));
    for (int round = 0; round < 4; round++) {
        fill(a, BYTES, 1);
        OK(replay(commands, NULL));
        expect_all(a, BYTES, round % 2 ? ALIASED : APART);
        EQUAL(ran(), round % 2);
        Argument term = {1, sizeof a, round % 2 ? &b : &a};
        OK(update(commands, (Update){command, .argument_count = 1, .arguments = &term}));
    }
}

SCENARIO(time_bound_after_recording) {
    enum { MANY = 64 * KIB };
    begin();
    cl_kernel kernel = make_incrementer();
    cl_mem buffer = filled(4 * MANY, 0);
    SET(kernel, 0, buffer);
    CommandBuffer commands = make_command_buffer(0);
    record_launch(commands, kernel, MANY);
    OK(khr.FinalizeCommandBuffer(commands));
    OK(replay(commands, NULL));
    CHECK(ran() == 0 && dispatches == 1);
    vulcl_functions vulcl;
    OK(vulclLoad(platform, &vulcl));
    OK(vulcl.SetTimeBound(devices[0], 1000));
    OK(replay(commands, NULL));
    CHECK(ran() == 1 && dispatches > 2 && !assumes(1, "one dispatch"));
    expect_all(buffer, 4 * MANY, 2);
}

enum { HOT_ITEMS = 16 * KIB, TRIPS = 100 };

/* Each launch adds `trips / divisor + 1` to every element. */
static cl_kernel make_hot_kernel(cl_mem buffer) {
    cl_kernel kernel = make_kernel("kernel void k(global int *v, int trips, int divisor, int step) {\n"
                                   "    int sum = 0, i = get_global_id(0);\n"
                                   "    for (int j = 0; j < trips; j++) sum += (i + j) % divisor == 0;\n"
                                   "    v[i] += sum + (step > 0);\n"
                                   "}");
    SET(kernel, 0, buffer);
    SET(kernel, 1, (int){TRIPS});
    SET(kernel, 2, (int){4});
    SET(kernel, 3, (int){1});
    return kernel;
}

/* The hot variant assumes the scalar that kept its value and not the one that did not, and is left with it.
 */
SCENARIO(hot_kernel) {
    begin();
    cl_mem buffer = filled(4 * HOT_ITEMS, 0);
    cl_kernel kernel = make_hot_kernel(buffer);
    int launches = 0, runs[2] = {0};
    double deadline = seconds(CLOCK_MONOTONIC) + 120;
    while (runs[1] == 0 || runs[0] + runs[1] < 8) {
        CHECK(seconds(CLOCK_MONOTONIC) < deadline);
        SET(kernel, 3, (int){++launches});
        run(kernel, HOT_ITEMS);
        if (ran() == 1 || runs[1] > 0) runs[last_variant]++;
    }
    CHECK(runs[0] == 4 && runs[1] == 4);
    CHECK(assumes(1, "global size [16384, 1, 1], trips = 100, divisor = 4") && !assumes(1, "step"));

    /* The trial is over, one way or the other. */
    run(kernel, HOT_ITEMS);
    int winner = ran();
    run(kernel, HOT_ITEMS);
    run(kernel, HOT_ITEMS);
    EQUAL(ran(), winner);
    SET(kernel, 2, (int){5});
    run(kernel, HOT_ITEMS);
    EQUAL(ran(), 0);
    expect_all(buffer, 4 * HOT_ITEMS, (launches + 3) * (TRIPS / 4 + 1) + TRIPS / 5 + 1);
}

SCENARIO(hot_command_buffer) {
    begin();
    cl_mem buffer = filled(4 * HOT_ITEMS, 0);
    CommandBuffer commands = make_command_buffer(0);
    record_launch(commands, make_hot_kernel(buffer), HOT_ITEMS);
    OK(khr.FinalizeCommandBuffer(commands));
    int replays = 0;
    for (double deadline = seconds(CLOCK_MONOTONIC) + 120; ran() == 0; replays++) {
        CHECK(seconds(CLOCK_MONOTONIC) < deadline);
        OK(replay(commands, NULL));
    }
    CHECK(assumes(last_variant, "divisor = 4"));
    expect_all(buffer, 4 * HOT_ITEMS, replays * (TRIPS / 4 + 1));
}

/* Neither the range nor the kernel's own bound is a multiple of anything. */
SCENARIO(coarsened) {
    enum { SIZE = 500003, BOUND = SIZE - 6 };
    begin();
    cl_kernel kernel = make_kernel("kernel void k(global int *v, global int *all, int n) {\n"
                                   "    int i = get_global_id(0);\n"
                                   "    if (i < n) v[i] += 1;\n"
                                   "    all[i] += 1;\n"
                                   "}");
    cl_mem bounded = filled(4 * (SIZE + 1), 0), all = filled(4 * (SIZE + 1), 0);
    SET(kernel, 1, all);
    SET(kernel, 2, (int){BOUND});
    int launches = 0;
    double deadline = seconds(CLOCK_MONOTONIC) + 120;
    do {
        CHECK(seconds(CLOCK_MONOTONIC) < deadline);
        OK(launch(kernel, bounded, SIZE, NULL));
        launches++;
    } while (!assumes(ran(), "coarsened by 4"));
    expect_all(bounded, 4 * BOUND, launches);
    expect_all(all, 4 * SIZE, launches);
    CHECK(read_int(bounded, BOUND) == 0 && read_int(all, SIZE) == 0);

    OK(launch(kernel, bounded, SIZE + 1, NULL));
    CHECK(!assumes(ran(), "coarsened"));
    EQUAL(read_int(all, SIZE), 1);
}

/* A launch adds one to each element whose local memory is its own group's. The groups are no multiple of
 * four. */
SCENARIO(interleaved) {
    enum { GROUP = 64, SIZE = 8195 * GROUP };
    begin();
    cl_kernel kernel =
        make_kernel("kernel void k(global int *v) {\n"
                    "    local int ids[64];\n"
                    "    int i = get_global_id(0) - get_global_offset(0), l = get_local_id(0);\n"
                    "    ids[l] = i;\n"
                    "    barrier(CLK_LOCAL_MEM_FENCE);\n"
                    "    v[i] += ids[63 - l] + i == 2 * (i - l) + 63;\n"
                    "}");
    cl_mem buffer = filled(4 * (SIZE + 1), 0);
    SET(kernel, 0, buffer);
    size_t size = SIZE, group = GROUP;
    int launches = 0;
    double deadline = seconds(CLOCK_MONOTONIC) + 120;
    do {
        CHECK(seconds(CLOCK_MONOTONIC) < deadline);
        OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &size, &group, NO_EVENTS));
        launches++;
    } while (!assumes(ran(), "interleaved groups"));
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, &group, &size, &group, NO_EVENTS));
    CHECK(!assumes(ran(), "interleaved groups"));
    expect_all(buffer, 4 * SIZE, launches + 1);
    EQUAL(read_int(buffer, SIZE), 0);
}

/* Children exit, with or without releasing everything, just as the driver gets a hot variant. */
SCENARIO(leaving_while_compiling) {
    for (int round = 0; round < 2; round++) {
        pid_t child = fork();
        if (child == 0) {
            alarm(120);
            begin();
            cl_mem buffer = filled(4 * HOT_ITEMS, 0);
            cl_kernel kernel = make_hot_kernel(buffer);
            for (; modules < 2; ran()) run(kernel, 64);
            if (round % 2) {
                OK(clReleaseKernel(kernel));
                OK(clReleaseMemObject(buffer));
                OK(clReleaseCommandQueue(queue));
                OK(clReleaseContext(context));
            }
            exit(0);
        }
        int status;
        EQUAL(waitpid(child, &status, 0), child);
        EQUAL(status, 0);
    }
}
