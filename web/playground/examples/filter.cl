// Kuwahara's filter makes a picture look painted: each pixel takes the mean
// of the calmest of four squares around it. Choose a picture of your own.
float3 pixel(global const uchar4 *image, int2 at, int2 size) {
    at = clamp(at, (int2)0, size - 1);
    return convert_float3(image[at.y * size.x + at.x].xyz);
}

kernel void paint(global const uchar4 *picture,
                  global uchar4 *painted, int radius) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    int2 size = (int2)(get_global_size(0), get_global_size(1));

    float3 best = 0;
    float least = MAXFLOAT;
    for (int corner = 0; corner < 4; corner++) {
        int2 step = (int2)(corner & 1 ? 1 : -1, corner & 2 ? 1 : -1);
        float3 sum = 0, squares = 0;
        for (int y = 0; y <= radius; y++)
            for (int x = 0; x <= radius; x++) {
                float3 c = pixel(picture, at + step * (int2)(x, y), size);
                sum += c;
                squares += c * c;
            }
        float count = (radius + 1) * (radius + 1);
        float3 mean = sum / count;
        float variance = dot(squares / count - mean * mean, (float3)1);
        if (variance < least) {
            least = variance;
            best = mean;
        }
    }
    uchar3 bytes = convert_uchar3_sat(best);
    painted[at.y * size.x + at.x] = (uchar4)(bytes, 255);
}
