#version 450
// The shader of occupancy.c.
layout(local_size_x = 12) in;
layout(binding = 0) coherent buffer Counts { uint running, most, sum; };
shared uint words[BYTES / 4];

void main() {
    uint id = gl_LocalInvocationID.x, x = id;
    if (id == 0) atomicMax(most, atomicAdd(running, 1) + 1);
    for (uint i = id; i < BYTES / 4; i += 12) words[i] = i * 2654435761u;
    barrier();
    for (uint i = 0; i < 20000; i++) x = words[(x + i) % (BYTES / 4)];
    atomicAdd(sum, x);
    barrier();
    if (id == 0) atomicAdd(running, -1);
}
