#version 450
// The shader of denormals.c.
layout(binding = 0) buffer Numbers { double a, b, one, zero, results[4]; };

void main() {
    precise double sum = a + b, difference = a - b, product = a * one, fused = fma(a, one, zero);
    results = double[](sum, difference, product, fused);
}
