// Turns each particle about the centre, the inner ones faster.
kernel void turn(global float2 *particles, float step) {
    float2 at = particles[get_global_id(0)];
    float c, s = sincos(step / (length(at) + 0.2f), &c);
    particles[get_global_id(0)] = (float2)(c * at.x - s * at.y, s * at.x + c * at.y);
}
