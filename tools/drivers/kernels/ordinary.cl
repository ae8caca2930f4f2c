// The kernels whose cost on each driver is recorded. Nothing looks at their results. Most are the benchmarks' own.
//! options -I tools/src/bench/kernels

//! case triad
//! range 1024
//! float[1024] -> _
//! float[1024] -> _
//! float[1024] -> _
//! float = 3
#include "triad.cl"

//! case mad
//! for T in float double
//! range 256
//! $T[1024] -> _
kernel void k(global $T *v) {
    size_t i = get_global_id(0);
    $T x = v[i], y = v[i + 256], z = v[i + 512];
    for (int step = 0; step < 4; step++) x = mad(x, y, z), y = mad(y, z, x);
    v[i] = x + y;
}

//! case fma
//! for T in float double
//! range 256
//! $T[1024] -> _
kernel void k(global $T *v) {
    size_t i = get_global_id(0);
    $T x = v[i], y = v[i + 256], z = v[i + 512];
    for (int step = 0; step < 4; step++) x = fma(x, y, z), y = fma(y, z, x);
    v[i] = x + y;
}

//! case reduction
//! range 1024 local 256
//! float[4096] -> _
//! float[4] -> _
//! local 1024
//! int = 4096
#include "reduction.cl"

//! case gemm
//! range 16, 16 local 16, 16
//! float[4096] -> _
//! float[4096] -> _
//! float[4096] -> _
//! int = 64
#define REAL float
#include "gemm.cl"

//! case sha256
//! range 256
//! uint[2048] -> _
#include "sha256.cl"

//! case math
//! range 256
//! float[256] -> _
kernel void k(global float *v) {
    float x = v[get_global_id(0)];
    v[get_global_id(0)] = sin(x) * exp(x) + sqrt(x) * log(x);
}

//! case scan
//! for T in int long
//! range 512 local 256
//! $T[512] -> _
kernel void k(global $T *v) { v[get_global_id(0)] = work_group_scan_exclusive_add(v[get_global_id(0)]); }
