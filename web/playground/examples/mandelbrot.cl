// One work-item colours one pixel. Try a zoom of 0.5, or other colours.
kernel void mandelbrot(global uchar4 *pixels,
                       float2 center, float zoom, int limit) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    int2 size = (int2)(get_global_size(0), get_global_size(1));
    float2 c = center + convert_float2(2 * at - size) / (zoom * size.y);

    float2 z = 0;
    int steps = 0;
    while (steps < limit && dot(z, z) < 256) {
        z = (float2)(z.x * z.x - z.y * z.y, 2 * z.x * z.y) + c;
        steps++;
    }

    float3 colour = 0;
    if (steps < limit) {
        float smooth = steps + 1 - log2(log2(dot(z, z)));
        float3 phase = (float3)(3.0f, 3.5f, 4.0f);
        colour = 0.5f + 0.5f * cos(0.7f * sqrt(fmax(smooth, 0)) + phase);
    }
    uchar3 bytes = convert_uchar3_sat(255 * colour);
    pixels[at.y * size.x + at.x] = (uchar4)(bytes, 255);
}
