// Square roots that lie next to the middle of two doubles, and the ends of the range that has a short way.
//! range 12
//! double[] = 0x1.9581b6675e404p0, 0x1.3aaad09003843p0, 0x1.e6d250d4590b8p1, 0x1.e625b487e7145p1, \
//!     0x1.fffffffffffffp1, 0x1.fffffffffffffp-1, 0x1.0000000000001p0, 0x1.0000000000003p0, \
//!     0x1p-900, 0x1.fffffffffffffp-901, 0x1.fffffffffffffp999, 0x1p1000
//! double[] -> 0x1.4231f5213cbe3p0, 0x1.1bd2618c22929p0, 0x1.f34087cbcdc36p0, 0x1.f2e7fda4849d0p0, \
//!     0x1.fffffffffffffp0, 0x1.fffffffffffffp-1, 1, 0x1.0000000000001p0, \
//!     0x1p-450, 0x1.fffffffffffffp-451, 0x1.fffffffffffffp499, 0x1p500
kernel void k(global const double *in, global double *out) { out[get_global_id(0)] = sqrt(in[get_global_id(0)]); }
