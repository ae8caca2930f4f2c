// The rounding suffixes, as the compiler numbers them.
#define RTE 0
#define RTZ 1
#define RTP 2
#define RTN 3

// Whether a directed mode takes an inexact number of this sign away from zero.
#define ROUNDS_AWAY(mode, negative) ((mode) == ((negative) ? RTN : RTP))
