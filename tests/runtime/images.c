/* Images, one scenario a run: `images NAME`. */
#include "common.h"
#include <math.h>

static const size_t ZERO[3];
static const cl_image_format FLOATS = {CL_R, CL_FLOAT}, WORDS = {CL_R, CL_UNSIGNED_INT32};

static void launch(cl_command_queue on, cl_kernel kernel, size_t items) {
    OK(clEnqueueNDRangeKernel(on, kernel, 1, NULL, &items, NULL, 0, NULL, NULL));
}

static cl_mem plane(cl_mem_flags flags, cl_image_format format, size_t width, size_t height, void *host) {
    cl_image_desc shape = {CL_MEM_OBJECT_IMAGE2D, width, height};
    return MAKE(clCreateImage, context, flags, &format, &shape, host);
}

/* What reading gives back after (1, 2, 3, 4) is written, where 0 and -1 stand for zero and one. */
static const int *sources(cl_channel_order order) {
    static const int R[] = {1, 0, 0, -1}, A[] = {0, 0, 0, 4}, RG[] = {1, 2, 0, -1}, RA[] = {1, 0, 0, 4}, RGB[] = {1, 2, 3, -1},
                     INTENSITY[] = {1, 1, 1, 1}, LUMINANCE[] = {1, 1, 1, -1}, ALL[] = {1, 2, 3, 4};
    switch (order) {
    case CL_R: case CL_DEPTH: return R;
    case CL_A: return A;
    case CL_RG: return RG;
    case CL_RA: return RA;
    case CL_RGB: return RGB;
    case CL_INTENSITY: return INTENSITY;
    case CL_LUMINANCE: return LUMINANCE;
    default: return ALL;
    }
}

/* A kernel and a fill convert a colour independently, and must agree. Reading must give the colour back, in
 * the same bits from a Vulkan image and from a buffer. */
static void every_format(void) {
    cl_program program = build("#define K(s, T) \\\n"
                               "kernel void put##s(write_only image2d_t to, T c) { write_image##s(to, (int2)(1, 0), c); } \\\n"
                               "kernel void get##s(image2d_t a, image1d_buffer_t b, global T *c) { \\\n"
                               "    c[0] = read_image##s(a, (int2)(1, 0)), c[1] = read_image##s(b, 1); }\n"
                               "K(f, float4) K(i, int4) K(ui, uint4)");
    cl_image_format formats[200];
    cl_uint count;
    OK(clGetSupportedImageFormats(context, CL_MEM_READ_WRITE, CL_MEM_OBJECT_IMAGE2D, COUNT(formats), formats, &count));
    CHECK(count > 80);
    cl_mem bytes = MAKE(clCreateBuffer, context, 0, 32, NULL), results = MAKE(clCreateBuffer, context, 0, 32, NULL);
    for (cl_image_format *format = formats; format < formats + count; format++) {
        cl_channel_type type = format->image_channel_data_type;
        int kind = type < CL_SIGNED_INT8 || type > CL_UNSIGNED_INT32 ? 0 : type < CL_UNSIGNED_INT8 ? 1 : 2;
        union { float f[8]; int i[8]; } found, colours[] = {{.f = {0.13f, 0.9f, 0.42f, 0.667f}}, {.i = {-7, 100, 3, -128}}, {.i = {7, 200, 0, 255}}};
        cl_kernel put = MAKE(clCreateKernel, program, ((char *[]){"putf", "puti", "putui"})[kind]);
        cl_kernel get = MAKE(clCreateKernel, program, ((char *[]){"getf", "geti", "getui"})[kind]);
        cl_mem image = plane(0, *format, 2, 1, NULL);
        OK(clEnqueueFillImage(queue, image, &colours[kind], ZERO, (size_t[]){1, 1, 1}, 0, NULL, NULL));
        SET(put, 0, image);
        OK(clSetKernelArg(put, 1, 16, &colours[kind]));
        launch(queue, put, 1);
        size_t size;
        unsigned char texels[32];
        OK(clGetImageInfo(image, CL_IMAGE_ELEMENT_SIZE, sizeof size, &size, NULL));
        OK(clEnqueueReadImage(queue, image, CL_TRUE, ZERO, (size_t[]){2, 1, 1}, 0, 0, texels, 0, NULL, NULL));
        CHECK(!memcmp(texels, texels + size, size));

        OK(clEnqueueCopyImageToBuffer(queue, image, bytes, ZERO, (size_t[]){2, 1, 1}, 0, 0, NULL, NULL));
        cl_image_format flat = {format->image_channel_order == CL_DEPTH ? CL_R : format->image_channel_order, type};
        cl_mem row = MAKE(clCreateImage, context, 0, &flat, &(cl_image_desc){CL_MEM_OBJECT_IMAGE1D_BUFFER, 2, .buffer = bytes}, NULL);
        SET(get, 0, image);
        SET(get, 1, row);
        SET(get, 2, results);
        launch(queue, get, 1);
        OK(clEnqueueReadBuffer(queue, results, CL_TRUE, 0, 32, &found, 0, NULL, NULL));
        CHECK(!memcmp(found.i, found.i + 4, 16));
        for (int lane = 0; lane < 4; lane++) {
            int source = sources(format->image_channel_order)[lane];
            if (kind) EQUAL(found.i[lane], source > 0 ? colours[kind].i[source - 1] : -source);
            else CHECK(fabsf(found.f[lane] - (source > 0 ? colours[0].f[source - 1] : -source)) <= (size == 2 ? 0.5f / 31 : 0.005f));
        }
        OK(clReleaseMemObject(row));
        OK(clReleaseMemObject(image));
    }
}

/* One axis of the specification's addressing: the texel's index, or -1 for the border. */
static int address(cl_addressing_mode mode, int index, int size) {
    if (mode == CL_ADDRESS_REPEAT) return (index % size + size) % size;
    if (mode == CL_ADDRESS_CLAMP && (index < 0 || index >= size)) return -1;
    if (mode == CL_ADDRESS_MIRRORED_REPEAT) {
        index = (index % (2 * size) + 2 * size) % (2 * size);
        return index < size ? index : 2 * size - 1 - index;
    }
    return index < 0 ? 0 : index >= size ? size - 1 : index;
}

static void every_sampler(void) {
    enum { SIDE = 4, POINTS = 64 };
    static const struct { cl_mem_object_type type; int axes, layered; const char *name, *coordinates; } shapes[] = {
        {CL_MEM_OBJECT_IMAGE1D, 1, 0, "image1d_t", "x"}, {CL_MEM_OBJECT_IMAGE1D_ARRAY, 1, 1, "image1d_array_t", "xy"},
        {CL_MEM_OBJECT_IMAGE2D, 2, 0, "image2d_t", "xy"}, {CL_MEM_OBJECT_IMAGE2D_ARRAY, 2, 1, "image2d_array_t", "xyzw"},
        {CL_MEM_OBJECT_IMAGE3D, 3, 0, "image3d_t", "xyzw"}};
    float texels[SIDE * SIDE * SIDE], points[POINTS][4], found[POINTS];
    for (size_t i = 0; i < COUNT(texels); i++) texels[i] = 1 + i * 37 % 64;
    cl_mem in = MAKE(clCreateBuffer, context, 0, sizeof points, NULL), out = MAKE(clCreateBuffer, context, 0, sizeof found, NULL);
    for (size_t s = 0; s < COUNT(shapes); s++) {
        char source[400];
        snprintf(source, sizeof source,
                 "float at(%1$s image, sampler_t sampler, float4 p) { return read_imagef(image, sampler, p.%2$s).x; }\n"
                 "kernel void k(%1$s image, sampler_t sampler, global float4 *in, global float *out) {\n"
                 "    out[get_global_id(0)] = at(image, sampler, in[get_global_id(0)]);\n"
                 "}", shapes[s].name, shapes[s].coordinates);
        cl_kernel kernel = make_kernel(source);
        cl_mem image = MAKE(clCreateImage, context, CL_MEM_COPY_HOST_PTR, &FLOATS, &(cl_image_desc){shapes[s].type, SIDE, SIDE, SIDE, SIDE}, texels);
        int axes = shapes[s].axes;
        for (int choice = 0; choice < 16; choice++) {
            int linear = choice & 1, normalized = choice >> 1 & 1;
            cl_addressing_mode mode = (cl_addressing_mode[]){CL_ADDRESS_CLAMP_TO_EDGE, CL_ADDRESS_CLAMP, CL_ADDRESS_REPEAT, CL_ADDRESS_MIRRORED_REPEAT}[choice >> 2];
            if (!normalized && choice >= 8) continue;
            cl_sampler sampler = MAKE(clCreateSamplerWithProperties, context, (cl_sampler_properties[]){
                CL_SAMPLER_NORMALIZED_COORDS, normalized, CL_SAMPLER_ADDRESSING_MODE, mode,
                CL_SAMPLER_FILTER_MODE, linear ? CL_FILTER_LINEAR : CL_FILTER_NEAREST, 0});
            /* Odd eighths of a texel lie on no boundary, and their weights are exact in any hardware. */
            for (int p = 0; p < POINTS; p++)
                for (int axis = 0; axis < 4; axis++)
                    points[p][axis] = (rand() % (p % 2 ? 16 : 64) * 2 + 1 - (p % 2 ? 0 : 48)) / 8.0f / (normalized && axis < axes ? SIDE : 1);
            OK(clEnqueueWriteBuffer(queue, in, CL_TRUE, 0, sizeof points, points, 0, NULL, NULL));
            SET(kernel, 0, image);
            SET(kernel, 1, sampler);
            SET(kernel, 2, in);
            SET(kernel, 3, out);
            launch(queue, kernel, POINTS);
            OK(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, sizeof found, found, 0, NULL, NULL));
            for (int p = 0; p < POINTS; p++) {
                double wanted = 0;
                for (int corner = 0; corner < (linear ? 1 << axes : 1); corner++) {
                    double weight = 1;
                    int index = shapes[s].layered ? address(CL_ADDRESS_CLAMP_TO_EDGE, rintf(points[p][axes]), SIDE) : 0;
                    for (int axis = axes - 1; axis >= 0; axis--) {
                        double u = points[p][axis] * (normalized ? SIDE : 1) - 0.5 * linear, part = u - floor(u);
                        int far = corner >> axis & 1, at = address(mode, floor(u) + far, SIDE);
                        weight *= at < 0 ? 0 : !linear ? 1 : far ? part : 1 - part;
                        index = index * SIDE + (at < 0 ? 0 : at);
                    }
                    wanted += weight * texels[index];
                }
                EQUAL(llround(found[p] * 512), llround(wanted * 512));
            }
            OK(clReleaseSampler(sampler));
        }
    }
}

/* An image inside a buffer with guard bytes around it shows any stray write. */
static void wild_coordinates(void) {
    cl_kernel kernel = make_kernel("kernel void k(read_only image2d_t from, write_only image2d_t to) {\n"
                                   "    int wild[] = {-1, 2, INT_MIN, INT_MAX, 1 << 20};\n"
                                   "    float wilder[] = {NAN, INFINITY, -INFINITY, 1e30f, -3e9f};\n"
                                   "    int i = get_global_id(0);\n"
                                   "    const sampler_t none = CLK_ADDRESS_NONE | CLK_FILTER_NEAREST;\n"
                                   "    const sampler_t repeat = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_REPEAT | CLK_FILTER_NEAREST;\n"
                                   "    uint4 c = read_imageui(from, (int2)wild[i]) + read_imageui(from, none, (float2)wilder[i])\n"
                                   "        + read_imageui(from, repeat, (float2)wilder[i]);\n"
                                   "    write_imageui(to, (int2)(wild[i], 0), c);\n"
                                   "    write_imageui(to, (int2)(0, wild[i]), c);\n"
                                   "    write_imageui(to, (int2)(1, 1), c);\n"
                                   "}");
    cl_uint words[96] = {0}, fives[] = {5, 5, 5, 5};
    cl_mem all = MAKE(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, sizeof words, words);
    cl_mem middle = MAKE(clCreateSubBuffer, all, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){128, 128});
    cl_image_desc pitched = {CL_MEM_OBJECT_IMAGE2D, 2, 2, .image_row_pitch = 12, .buffer = middle};
    cl_mem targets[] = {MAKE(clCreateImage, context, 0, &WORDS, &pitched, NULL), plane(CL_MEM_COPY_HOST_PTR, WORDS, 2, 2, words)};
    cl_image_desc packed = {CL_MEM_OBJECT_IMAGE2D, 2, 2, .buffer = MAKE(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, 16, fives)};
    cl_mem sources[] = {MAKE(clCreateImage, context, 0, &WORDS, &packed, NULL), plane(CL_MEM_COPY_HOST_PTR, WORDS, 2, 2, fives)};
    for (int i = 0; i < 2; i++) {
        SET(kernel, 0, sources[i]);
        SET(kernel, 1, targets[i]);
        launch(queue, kernel, 5);
        OK(clEnqueueReadImage(queue, targets[i], CL_TRUE, ZERO, (size_t[]){2, 2, 1}, 0, 0, words, 0, NULL, NULL));
        CHECK(!memcmp(words, (cl_uint[]){0, 0, 0, 15}, 16));
    }
    OK(clEnqueueReadBuffer(queue, all, CL_TRUE, 0, sizeof words, words, 0, NULL, NULL));
    for (size_t i = 0; i < COUNT(words); i++) EQUAL(words[i], i == 32 + 3 + 1 ? 15 : 0);
}

/* Each step depends on the last, and with two devices runs on the other one. */
static void hazards_and_migration(void) {
    enum { WIDTH = 300, HEIGHT = 250, PITCH = 310, STEPS = 6 };
    static cl_uint host[HEIGHT][PITCH];
    for (int i = 0; i < HEIGHT * PITCH; i++) host[i / PITCH][i % PITCH] = i;
    cl_image_desc shape = {CL_MEM_OBJECT_IMAGE2D, WIDTH, HEIGHT, .image_row_pitch = sizeof *host};
    cl_mem image = MAKE(clCreateImage, context, CL_MEM_USE_HOST_PTR, &WORDS, &shape, host), other = plane(0, WORDS, WIDTH, HEIGHT, NULL);
    cl_mem bytes = MAKE(clCreateBuffer, context, 0, WIDTH * HEIGHT * 4 + 1, NULL);
    cl_kernel kernel = make_kernel("kernel void k(read_write image2d_t image) {\n"
                                   "    int2 at = (int2)(get_global_id(0) % get_image_width(image), get_global_id(0) / get_image_width(image));\n"
                                   "    write_imageui(image, at, read_imageui(image, at) + 1);\n"
                                   "    atomic_work_item_fence(CLK_IMAGE_MEM_FENCE, memory_order_acq_rel, memory_scope_work_item);\n"
                                   "    write_imageui(image, at, read_imageui(image, at) + get_image_height(image));\n"
                                   "}");
    SET(kernel, 0, other);
    size_t whole[] = {WIDTH, HEIGHT, 1}, pitch;
    cl_command_queue second = make_queue(devices[device_count - 1], 0);
    cl_event last = NULL;
    for (int step = 0; step < STEPS; step++) {
        cl_command_queue on = step % 2 ? second : queue;
        OK(clEnqueueCopyImage(on, image, other, ZERO, ZERO, whole, step > 0, step ? &last : NULL, NULL));
        launch(on, kernel, WIDTH * HEIGHT);
        OK(clEnqueueCopyImageToBuffer(on, other, bytes, ZERO, whole, step % 2, 0, NULL, NULL));
        OK(clEnqueueCopyBufferToImage(on, bytes, image, step % 2, ZERO, whole, 0, NULL, &last));
    }
    CHECK(MAKE(clEnqueueMapImage, queue, image, CL_TRUE, CL_MAP_READ, ZERO, whole, &pitch, NULL, 1, &last, NULL) == host);
    EQUAL(pitch, sizeof *host);
    for (int i = 0; i < HEIGHT * PITCH; i++) EQUAL(host[i / PITCH][i % PITCH], i + (i % PITCH < WIDTH ? STEPS * (1 + HEIGHT) : 0));
}

static void refused(cl_image_format format, cl_image_desc shape, void *host, cl_int wanted, const char *reason) {
    cl_int status;
    CHECK(!clCreateImage(context, host ? CL_MEM_COPY_HOST_PTR : 0, &format, &shape, host, &status));
    EQUAL(status, wanted);
    CHECK(strstr(last_report, reason));
}

static void misuse(void) {
    char host[256];
    cl_image_desc square = {CL_MEM_OBJECT_IMAGE2D, 4, 4};
    refused((cl_image_format){CL_RGB, CL_FLOAT}, square, NULL, CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, "0x10b4");
    refused((cl_image_format){CL_RGx, CL_FLOAT}, square, NULL, CL_IMAGE_FORMAT_NOT_SUPPORTED, "Rgx");
    refused(FLOATS, (cl_image_desc){CL_MEM_OBJECT_IMAGE2D, 4, -1}, NULL, CL_INVALID_IMAGE_SIZE, "at most");
    refused(FLOATS, (cl_image_desc){CL_MEM_OBJECT_IMAGE2D, 4, 4, .image_row_pitch = 12}, host, CL_INVALID_IMAGE_DESCRIPTOR, "hold a row");
    refused(FLOATS, (cl_image_desc){CL_MEM_OBJECT_IMAGE2D, 4, 4, .image_row_pitch = 18}, host, CL_INVALID_IMAGE_DESCRIPTOR, "whole texels");
    cl_mem image = plane(CL_MEM_READ_ONLY, FLOATS, 4, 4, NULL), buffer = MAKE(clCreateBuffer, context, 0, 63, NULL);
    refused(FLOATS, (cl_image_desc){CL_MEM_OBJECT_IMAGE2D, 4, 4, .buffer = buffer}, NULL, CL_INVALID_IMAGE_DESCRIPTOR, "hold the image");
    size_t one[] = {1, 1, 1};
    EQUAL(clEnqueueReadImage(queue, image, CL_TRUE, (size_t[]){-1, 0, 0}, one, 0, 0, host, 0, NULL, NULL), CL_INVALID_VALUE);
    EQUAL(clEnqueueReadImage(queue, image, CL_TRUE, (size_t[]){0, 0, 1}, one, 0, 0, host, 0, NULL, NULL), CL_INVALID_VALUE);
    EQUAL(clEnqueueReadImage(queue, buffer, CL_TRUE, ZERO, one, 0, 0, host, 0, NULL, NULL), CL_INVALID_MEM_OBJECT);
    EQUAL(clEnqueueReadBuffer(queue, image, CL_TRUE, 0, 4, host, 0, NULL, NULL), CL_INVALID_MEM_OBJECT);
    EQUAL(clEnqueueCopyImage(queue, image, image, ZERO, ZERO, one, 0, NULL, NULL), CL_MEM_COPY_OVERLAP);
    EQUAL(clEnqueueCopyImage(queue, image, plane(0, WORDS, 1, 1, NULL), ZERO, ZERO, one, 0, NULL, NULL), CL_IMAGE_FORMAT_MISMATCH);
    cl_kernel kernel = make_kernel("kernel void k(write_only image2d_t a, image3d_t b, sampler_t c, global int *d) {}");
    EQUAL(clSetKernelArg(kernel, 0, sizeof image, &image), CL_INVALID_ARG_VALUE);
    EQUAL(clSetKernelArg(kernel, 1, sizeof image, &image), CL_INVALID_MEM_OBJECT);
    EQUAL(clSetKernelArg(kernel, 2, sizeof image, &image), CL_INVALID_SAMPLER);
    EQUAL(clSetKernelArg(kernel, 3, sizeof image, &image), CL_INVALID_MEM_OBJECT);
}

int main(int argc, char **argv) {
    static const Scenario scenarios[] = {
        SCENARIO(every_format), SCENARIO(every_sampler), SCENARIO(wild_coordinates), SCENARIO(hazards_and_migration), SCENARIO(misuse),
    };
    open_devices();
    return run_named(scenarios, COUNT(scenarios), argc, argv);
}
