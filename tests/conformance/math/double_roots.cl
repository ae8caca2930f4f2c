// The bits of square roots that lie next to the middle of two doubles, and of those at the ends of the range.
//! needs cl_khr_fp64
//! range 12
//! ulong[] = 0x3ff9581b6675e404, 0x3ff3aaad09003843, 0x400e6d250d4590b8, 0x400e625b487e7145, \
//!     0x400fffffffffffff, 0x3fefffffffffffff, 0x3ff0000000000001, 0x3ff0000000000003, \
//!     0x0010000000000000, 0x000fffffffffffff, 0x0000000000000003, 0x7fefffffffffffff
//! ulong[] -> 0x3ff4231f5213cbe3, 0x3ff1bd2618c22929, 0x3fff34087cbcdc36, 0x3fff2e7fda4849d0, \
//!     0x3fffffffffffffff, 0x3fefffffffffffff, 0x3ff0000000000000, 0x3ff0000000000001, \
//!     0x2000000000000000, 0x1fffffffffffffff, 0x1e6bb67ae8584caa, 0x5fefffffffffffff
kernel void k(global const double *in, global double *out) { out[get_global_id(0)] = sqrt(in[get_global_id(0)]); }
