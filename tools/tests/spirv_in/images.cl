// Writes an image, and then reads and measures it.
kernel void fill(write_only image2d_t image) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imagei(image, at, (int4)(-at.x, at.y, -1000, 1000));
}

constant sampler_t edge = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;

kernel void k(read_only image2d_t image, global int4 *out) {
    out[0] = read_imagei(image, (int2)(2, 1));
    out[1] = read_imagei(image, edge, (float2)(7.0f, 0.1f));
    out[2] = (int4)(get_image_dim(image), get_image_channel_order(image) == CLK_RGBA,
                    get_image_channel_data_type(image) == CLK_SIGNED_INT8);
}
