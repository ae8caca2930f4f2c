#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

// Sums F(x, y) over STEPS values of x, so that the function and not memory sets the pace.
kernel void apply(global const REAL *in, global REAL *out, REAL y) {
    size_t id = get_global_id(0);
    REAL x = in[id], sum = 0;
    for (int i = 0; i < STEPS; i++) {
        sum += F;
        x += (REAL)0.03125f;
    }
    out[id] = sum;
}
