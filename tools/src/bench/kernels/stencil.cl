kernel void stencil(global const float *in, global float *out, int size) {
    int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    int plane = size * size, i = z * plane + y * size + x;
    if (x == 0 || y == 0 || z == 0 || x == size - 1 || y == size - 1 || z == size - 1) {
        out[i] = in[i];
        return;
    }
    float around = in[i - 1] + in[i + 1] + in[i - size] + in[i + size] + in[i - plane] + in[i + plane];
    out[i] = 0.4f * in[i] + 0.1f * around;
}
