// Every star pulls on every other. A body is (x, y, vx, vy), and each frame
// reads one half of `bodies` and writes the other. Press Animate.
float4 first_state(uint i) {
    uint hash = (i + 1) * 2654435761u;
    hash = (hash ^ hash >> 15) * 2246822519u;
    float radius = 0.01f + 0.3f * (hash >> 16) / 65536;
    float angle = (hash & 0xffff) * (2 * M_PI_F / 65536);
    float2 out = (float2)(cos(angle), sin(angle));
    float2 spin = (float2)(-out.y, out.x) * 2.0f * sqrt(radius);
    // Two discs that fall towards each other.
    float side = i & 1 ? 1 : -1;
    float4 disc = side * (float4)(0.45f, 0.1f, -0.2f, 0.25f);
    return disc + (float4)(radius * out, spin);
}

kernel void gravity(global float4 *bodies, local float2 *tile,
                    float dt, int frame) {
    int i = get_global_id(0), count = get_global_size(0);
    int lane = get_local_id(0), width = get_local_size(0);
    global float4 *old = bodies + frame % 2 * count;
    global float4 *new = bodies + (frame + 1) % 2 * count;
    if (frame == 0) {
        old[i] = new[i] = first_state(i);
        return;
    }

    float4 self = old[i];
    float2 pull = 0;
    for (int start = 0; start < count; start += width) {
        // The work-group loads a tile of positions once, for all to read.
        tile[lane] = old[start + lane].xy;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int j = 0; j < width; j++) {
            float2 d = tile[j] - self.xy;
            float r = native_rsqrt(dot(d, d) + 0.003f);
            pull += d * (r * r * r);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    self.zw += pull * (dt / count);
    self.xy += self.zw * dt;
    new[i] = self;
}
