// A body is its position and its mass.
kernel void accelerate(global const float4 *bodies, global float4 *accelerations, local float4 *tile, int count) {
    int lid = get_local_id(0), group = get_local_size(0);
    float3 own = bodies[get_global_id(0)].xyz, total = 0.0f;
    for (int start = 0; start < count; start += group) {
        tile[lid] = bodies[start + lid];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int i = 0; i < group; i++) {
            float4 other = tile[i];
            float3 d = other.xyz - own;
            float inverse = rsqrt(dot(d, d) + 0.01f);
            total += d * (other.w * inverse * inverse * inverse);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    accelerations[get_global_id(0)] = (float4)(total, 0.0f);
}
