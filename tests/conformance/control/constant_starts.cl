// Values that begin as constants, and go through operations that a driver's optimizer may fail to fold.

//! case loop_steps_by_a_minimum
//! float[] -> 2
kernel void k(global float *out) {
    int left = 30;
    float trips = 0;
#pragma nounroll
    do trips += 1, left -= min(left, 18);
    while (left > 0);
    *out = trips;
}

//! case one_arm_is_a_root
//! range 4 local 4
//! float[] = 1, 0, 1, 0 -> 2, 7, 2, 7 within 3
kernel void k(global float *v) {
    size_t i = get_global_id(0);
    float x = 7;
    if (v[i] > 0) {
        x = native_sqrt(4.0f);
        atomic_xchg(v + i, 0);
    }
    v[i] = x;
}

//! case remainder_of_constants
//! float[] -> 3
kernel void k(global float *out) { *out = fmod(1e10f, 13.0f); }
