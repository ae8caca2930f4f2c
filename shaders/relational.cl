// Tests of floats, which give 0 or 1, and bitselect.
#pragma provides half float double: isequal isnotequal isgreater isgreaterequal isless islessequal
#pragma provides half float double: islessgreater isordered isunordered isfinite isinf isnan isnormal signbit
#pragma provides integer half float double: bitselect

T bitselect(T a, T b, T mask) { return AS_T((TU)(AS_TU(a) ^ ((AS_TU(a) ^ AS_TU(b)) & AS_TU(mask)))); }

#if T_FLOAT
// A number's class is read from its bits, which no driver's flushing or folding can change.
#define FRACTION_BITS (T_BITS == 16 ? 10 : T_BITS == 32 ? 23 : 52)
#define MAGNITUDE(x) (AS_TU(x) & ((TU)-1 >> 1))
#define SMALLEST_NORMAL ((TU)1 << FRACTION_BITS)
#define INFINITE (((TU)-1 >> 1) - SMALLEST_NORMAL + 1)

int isfinite(T x) { return MAGNITUDE(x) < INFINITE; }
int isinf(T x) { return MAGNITUDE(x) == INFINITE; }
int isnan(T x) { return MAGNITUDE(x) > INFINITE; }
int isnormal(T x) { return MAGNITUDE(x) >= SMALLEST_NORMAL && MAGNITUDE(x) < INFINITE; }
int signbit(T x) { return AS_TI(x) < 0; }
int isunordered(T a, T b) { return isnan(a) | isnan(b); }
int isordered(T a, T b) { return !isunordered(a, b); }

#if T_BITS == 64 && QUIRK_FLUSHES_F64_DENORMALS
// An integer that orders as the number does, with both zeros equal.
long rank(T x) { return signbit(x) ? -(long)MAGNITUDE(x) : (long)MAGNITUDE(x); }
#define COMPARE(a, operator, b) (isordered(a, b) & (rank(a) operator rank(b)))
#else
#define COMPARE(a, operator, b) (a operator b)
#endif

int isequal(T a, T b) { return COMPARE(a, ==, b); }
int isnotequal(T a, T b) { return !COMPARE(a, ==, b); }
int isgreater(T a, T b) { return COMPARE(a, >, b); }
int isgreaterequal(T a, T b) { return COMPARE(a, >=, b); }
int isless(T a, T b) { return COMPARE(a, <, b); }
int islessequal(T a, T b) { return COMPARE(a, <=, b); }
int islessgreater(T a, T b) { return isless(a, b) | isgreater(a, b); }
#endif
