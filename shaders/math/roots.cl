// Cube roots and hypotenuses.
#pragma provides float double: cbrt hypot
#include "math/real.h"

// Newton's step for the cube root of x. Its correction is small, so a rough division will do.
T refine_cube_root(T y, T x) {
    T square = y * y;
    return y - __ir_fdiv(MAD(product_error(y, y, square), y, fused(square, y, -x)), 3 * square);
}

T cbrt(T x) {
    int exponent;
    T fraction = from_digits(unpack(x, &exponent));
    int third = (int)((uint)(exponent + 3000) / 3) - 1000;
    fraction = add_to_exponent(fraction, exponent - 3 * third);
    T y = refine_cube_root((T)__ir_exp2(__ir_log2((float)fraction) * 0x1.555556p-2f), fraction);
    if (T_BITS == 64) y = refine_cube_root(y, fraction);
    return is_special(x) ? x : times_sign(add_to_exponent(y, third), x);
}

T hypot(T x, T y) {
    T large = AS_T(max(magnitude(x), magnitude(y))), small = AS_T(min(magnitude(x), magnitude(y)));
    if (is_between_powers(large, -BIAS / 3, BIAS / 3)) return root(MAD(large, large, small * small));
    if (is_special(large)) return small == T_INFINITY ? small : large;
    int exponent;
    large = from_digits(unpack(large, &exponent));
    small = scale(small, -exponent);
    return scale(root(MAD(large, large, small * small)), exponent);
}
