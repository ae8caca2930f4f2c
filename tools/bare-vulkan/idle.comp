#version 450
// The shader of idle.c: one chain of arithmetic, whose time is the GPU's clock.
layout(local_size_x = 1) in;
layout(binding = 0) buffer Word { uint word; };

void main() {
    uint x = word;
    for (uint i = 0; i < 20000; i++) x = x * x + i;
    word = x;
}
