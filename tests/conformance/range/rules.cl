// Which ranges a kernel accepts.

#ifndef ATTRIBUTE
#define ATTRIBUTE
#endif
ATTRIBUTE kernel void k(global int *out) {
    out[get_global_id(1) * get_global_size(0) + get_global_id(0)] = get_local_size(0) * 10 + get_local_size(1);
}

//! case ragged_is_refused
//! for S:O in opencl_c_1_1:-cl-std=CL1.1 opencl_c_1_2:-cl-std=CL1.2 uniform_option:-cl-uniform-work-group-size
//! options $O
//! range 10 local 4
//! int[10]
//! refused CL_INVALID_WORK_GROUP_SIZE

//! case required_size
//! options -DATTRIBUTE=__attribute__((reqd_work_group_size(4,2,1)))
//! range 8, 4 local 4, 2
//! int[32] -> 42

//! case required_size_on_a_ragged_range
//! options -DATTRIBUTE=__attribute__((reqd_work_group_size(4,2,1)))
//! range 7, 3 local 4, 2
//! int[21] -> (x < 4 ? 40 : 30) + (y < 2 ? 2 : 1)

//! case required_size_differs
//! options -DATTRIBUTE=__attribute__((reqd_work_group_size(4,2,1)))
//! range 8, 4 local 2, 4
//! int[32]
//! refused CL_INVALID_WORK_GROUP_SIZE

//! case hint_binds_nothing
//! options -DATTRIBUTE=__attribute__((work_group_size_hint(4,2,1)))
//! range 6, 3 local 2, 3
//! int[18] -> 23

//! case zero_local_size
//! range 8, 4 local 4, 0
//! int[32]
//! refused CL_INVALID_WORK_GROUP_SIZE

//! case offset_overflows
//! range 16 offset (1 << 64) - 8
//! int[16]
//! refused CL_INVALID_GLOBAL_OFFSET

//! case over_a_lowered_group_size
//! needs vulcl
//! env VULCL_LIMITS=group_size=16
//! range 8, 4 local 8, 4
//! int[32]
//! refused CL_INVALID_WORK_GROUP_SIZE
