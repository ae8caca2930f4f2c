// Dot products of four bytes. No sum of their products can overflow 32 bits.
#pragma provides char uchar: dot dot_acc_sat
#pragma provides int: dot_4x8packed_uu_uint dot_4x8packed_ss_int dot_4x8packed_us_int dot_4x8packed_su_int
#pragma provides int: dot_acc_sat_4x8packed_uu_uint dot_acc_sat_4x8packed_ss_int
#pragma provides int: dot_acc_sat_4x8packed_us_int dot_acc_sat_4x8packed_su_int

#if HAS_INTEGER_DOT
uint dot(uchar4 a, uchar4 b) { return __ir_udot(as_uint(a), as_uint(b)); }
int dot(char4 a, char4 b) { return __ir_sdot(as_uint(a), as_uint(b)); }
int dot(char4 a, uchar4 b) { return __ir_sudot(as_uint(a), as_uint(b)); }
#else
#define PRODUCTS (a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w)
uint dot(uchar4 a, uchar4 b) { return PRODUCTS; }
int dot(char4 a, char4 b) { return PRODUCTS; }
int dot(char4 a, uchar4 b) { return PRODUCTS; }
#endif
int dot(uchar4 a, char4 b) { return dot(b, a); }

#define FORMS(SUFFIX, R, A, B)                                                        \
    R dot_acc_sat(A a, B b, R sum) { return add_sat(dot(a, b), sum); }                \
    R dot_4x8packed_##SUFFIX(uint a, uint b) { return dot(as_##A(a), as_##B(b)); }    \
    R dot_acc_sat_4x8packed_##SUFFIX(uint a, uint b, R sum) { return dot_acc_sat(as_##A(a), as_##B(b), sum); }

FORMS(uu_uint, uint, uchar4, uchar4)
FORMS(ss_int, int, char4, char4)
FORMS(us_int, int, uchar4, char4)
FORMS(su_int, int, char4, uchar4)
