#define N 512

// One group does one transform, by Stockham's radix-2 algorithm.
kernel void fft(global const float2 *in, global float2 *out) {
    local float2 data[N];
    int lid = get_local_id(0), first = get_group_id(0) * N;
    float2 a = in[first + lid], b = in[first + lid + N / 2];
    for (int span = 1; span < N; span *= 2) {
        int k = lid & (span - 1), to = 2 * lid - k;
        float angle = -M_PI_F * k / span;
        float c = cos(angle), s = sin(angle);
        float2 turned = (float2)(b.x * c - b.y * s, b.x * s + b.y * c);
        data[to] = a + turned;
        data[to + span] = a - turned;
        barrier(CLK_LOCAL_MEM_FENCE);
        a = data[lid];
        b = data[lid + N / 2];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[first + lid] = a;
    out[first + lid + N / 2] = b;
}
