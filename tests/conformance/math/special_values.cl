// Infinities, NaNs and zeros through the functions that are one instruction of GLSL's.
//! range 6
//! for T in float double
//! $T[] = inf, -inf, nan, 0.0, -0.0, -0.25
#define MAP(expression) \
    kernel void k(global const $T *in, global $T *out) { \
        $T x = in[get_global_id(0)]; \
        out[get_global_id(0)] = expression; \
    }

//! case floor
//! $T[] -> inf, -inf, nan, 0.0, -0.0, -1
MAP(floor(x))

//! case ceil
//! $T[] -> inf, -inf, nan, 0.0, -0.0, -0.0
MAP(ceil(x))

//! case rint
//! $T[] -> inf, -inf, nan, 0.0, -0.0, -0.0
MAP(rint(x))

//! case fmin
//! $T[] -> 2, -inf, 2, 0.0, -0.0, -0.25
MAP(fmin(x, 2))

//! case sqrt
//! $T[] -> inf, nan, nan, 0.0, -0.0, nan
MAP(sqrt(x))

//! case rsqrt
//! $T[] -> 0.0, nan, nan, inf, -inf, nan
MAP(rsqrt(x))
