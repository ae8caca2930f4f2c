// Every work-item function, on ranges of every shape. The arguments repeat the range.
// Each work-item adds to its own element, so one that runs twice or never shows.

// The size of the work-group that holds index `at`.
#define SIZE(at, all, full) min(full, all - at / full * full)

int wrong(uint d, ulong at, ulong global_size, ulong local_size, ulong offset) {
    return (get_global_size(d) != global_size) | (get_global_offset(d) != offset) << 1 |
           (get_enqueued_local_size(d) != local_size) << 2 |
           (get_local_size(d) != SIZE(at, global_size, local_size)) << 3 |
           (get_num_groups(d) != (global_size + local_size - 1) / local_size) << 4 |
           (get_group_id(d) != at / local_size) << 5 | (get_local_id(d) != at % local_size) << 6;
}

kernel void k(global uint *out, ulong3 size, ulong3 group, ulong3 offset, uint dimensions) {
    ulong x = get_global_id(0) - offset.x, y = get_global_id(1) - offset.y, z = get_global_id(2) - offset.z;
    ulong index = (z * size.y + y) * size.x + x;
    ulong within = (get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) + get_local_id(0);
    uint faults = wrong(0, x, size.x, group.x, offset.x) | wrong(1, y, size.y, group.y, offset.y) << 7 |
                  wrong(2, z, size.z, group.z, offset.z) << 14 | (get_work_dim() != dimensions) << 21 |
                  (get_global_linear_id() != index) << 22 | (get_local_linear_id() != within) << 23;
    atomic_add(&out[index], 1 + (faults << 4));
}

//! case 1d
//! for S:G:L:O in one:1:1:0 uniform:64:16:0 single_items:9:1:0 odd_group:21:7:0 ragged:100:16:0 \
//!     one_over:65:64:0 under_one_group:5:64:0 offset:64:16:1000 ragged_offset:100:16:7 \
//!     across_2_32:100:16:0xffffffd0 past_2_32:100:16:0x500000003 past_2_63:10:4:0x8000000000000001 \
//!     many_groups:140001:2:5
//! range $G local $L offset $O
//! uint[$G] = 0 -> 1
//! ulong3 = $G, 1, 1
//! ulong3 = $L, 1, 1
//! ulong3 = $O, 0, 0
//! uint = 1

//! case 2d
//! for S:X:Y:A:B:O in uniform:16:12:4:3:0,0 ragged_x:17:12:4:3:0,0 ragged_y:16:13:4:3:0,0 \
//!     ragged_both:19:14:4:3:0,0 column:1:77:1:8:0,0 offset:19:14:4:3:5,9 \
//!     past_2_32:19:14:4:3:0xfffffff8,0x100000000 remainder_row_passes_the_limit:70000:3:1:2:0,0 \
//!     many_rows:3:70001:2:1:1,2
//! range $X, $Y local $A, $B offset $O
//! uint[$X * $Y] = 0 -> 1
//! ulong3 = $X, $Y, 1
//! ulong3 = $A, $B, 1
//! ulong3 = $O, 0
//! uint = 2

//! case 3d
//! for S:G:N:L:O in uniform:8,6,4:192:4,3,2:0,0,0 ragged_z:8,6,5:240:4,3,2:0,0,0 \
//!     ragged_xz:9,6,5:270:4,3,2:0,0,0 eight_sizes:9,7,5:315:4,3,2:0,0,0 \
//!     under_one_group:3,2,1:6:4,4,4:0,0,0 offset:9,7,5:315:4,3,2:1,2,3 \
//!     past_2_32:9,7,5:315:4,3,2:0x100000001,0xfffffffd,0x7700000000 many_slices:1,2,66000:132000:1,2,1:0,0,0
//! range $G local $L offset $O
//! uint[$N] = 0 -> 1
//! ulong3 = $G
//! ulong3 = $L
//! ulong3 = $O
//! uint = 3

//! case lowered_group_count
//! for N in 1 2 7
//! env VULCL_LIMITS=group_count=$N
//! range 33, 23, 17 local 4, 3, 2 offset 0xfffffff0, 2, 3
//! uint[33 * 23 * 17] = 0 -> 1
//! ulong3 = 33, 23, 17
//! ulong3 = 4, 3, 2
//! ulong3 = 0xfffffff0, 2, 3
//! uint = 3

//! case lowered_push_constants
//! for N in 8 32
//! env VULCL_LIMITS=push_constants=$N,group_count=2
//! range 19, 14 local 4, 3 offset 5, 9
//! uint[19 * 14] = 0 -> 1
//! ulong3 = 19, 14, 1
//! ulong3 = 4, 3, 1
//! ulong3 = 5, 9, 0
//! uint = 2
