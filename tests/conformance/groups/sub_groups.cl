// Sub-groups, whatever their size. Each work-item also works its answers out alone, from the formula that gives
// every lane's value, and sets a bit of its result for each answer that differs.
//! needs __opencl_c_subgroups
#ifdef cl_khr_fp16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#endif
#define START                                                                                     \
    uint lane = get_sub_group_local_id(), size = get_sub_group_size(), id = get_sub_group_id(); \
    uint wrong = 0, bit = 1;
#define CHECK(holds) (wrong |= (holds) ? 0 : bit, bit <<= 1)
#define FINISH out[get_global_linear_id()] = wrong
#define EACH(j) for (uint j = 0; j < size; j++)
// Small numbers of both signs, whose sums are exact in every type.
int number(uint id, uint lane) { return (int)((id * 5 + lane * 7) % 11) - 4; }
bool takes_part(uint lane) { return lane % 3 != 1; }

//! case ids_in_ragged_groups
//! for M:E in hardware:VULCL_MASK= alone:VULCL_MASK=subgroups
//! env $E
//! range 13, 7, 3 local 5, 3, 2 offset 2, 0, 1
//! uint[273] -> 0
kernel void k(global uint *out) {
    START
    local uint seen[30];
    uint width = get_max_sub_group_size(), linear = get_local_linear_id();
    uint items = get_local_size(0) * get_local_size(1) * get_local_size(2);
    seen[linear] = id;
    barrier(CLK_LOCAL_MEM_FENCE);
    uint members = 0, last = 0;
    for (uint j = 0; j < items; j++) members += seen[j] == id, last = max(last, seen[j]);
    CHECK(members == size && lane < size && size <= width);
    CHECK(get_num_sub_groups() == last + 1 && get_enqueued_num_sub_groups() >= last + 1);
    CHECK(sub_group_reduce_add(1u) == size && sub_group_scan_exclusive_add(1u) == lane);
    CHECK(get_global_id(0) == 2 + get_group_id(0) * 5 + get_local_id(0) && get_local_id(0) < get_local_size(0));
    CHECK(get_global_id(1) == get_group_id(1) * 3 + get_local_id(1) && get_local_id(1) < get_local_size(1));
    FINISH;
}

//! case reductions_and_scans
//! for T:LOW:HIGH:F:E in int:INT_MIN:INT_MAX::X= char:CHAR_MIN:CHAR_MAX:cl_khr_subgroup_extended_types:X= \
//!     ushort:0:USHRT_MAX:cl_khr_subgroup_extended_types:X= long:LONG_MIN:LONG_MAX::X= \
//!     ulong:0:ULONG_MAX::VULCL_MASK=subgroup_types half:-INFINITY:INFINITY:cl_khr_fp16:X= \
//!     float:-INFINITY:INFINITY::X= double:-INFINITY:INFINITY::X= uint:0:UINT_MAX::VULCL_MASK=subgroups
//! needs $F
//! env $E
//! range 70 local 70
//! uint[70] -> 0
kernel void k(global uint *out) {
    START
    $T x = number(id, lane), sum = 0, before = 0, least = $HIGH, most = $LOW, highest = $LOW;
    EACH(j) {
        $T theirs = number(id, j);
        sum += theirs, highest = max(highest, theirs);
        if (j < lane) before += theirs, least = min(least, theirs), most = max(most, theirs);
    }
    CHECK(sub_group_reduce_add(x) == sum);
    CHECK(sub_group_reduce_max(x) == highest);
    CHECK(sub_group_scan_inclusive_add(x) == ($T)(before + x));
    CHECK(sub_group_scan_exclusive_min(x) == least);
    CHECK(sub_group_scan_exclusive_max(x) == most);
    CHECK(sub_group_broadcast(x, size - 1) == ($T)number(id, size - 1));
    CHECK(!sub_group_any(lane == size) && sub_group_any(lane == size - 1) && sub_group_all(lane < size));
    FINISH;
}

//! case shuffles
//! for T in uchar long double
//! needs cl_khr_subgroup_shuffle cl_khr_subgroup_shuffle_relative
//! range 128 local 128
//! uint[128] -> 0
kernel void k(global uint *out) {
    START
    $T x = number(id, lane);
    $T up = sub_group_shuffle_up(x, 2), down = sub_group_shuffle_down(x, 1), pair = sub_group_shuffle_xor(x, 1);
    CHECK(sub_group_shuffle(x, size - 1 - lane) == ($T)number(id, size - 1 - lane));
    CHECK(lane < 2 || up == ($T)number(id, lane - 2));
    CHECK(lane + 1 >= size || down == ($T)number(id, lane + 1));
    CHECK(size < 2 || pair == ($T)number(id, lane ^ 1));
    FINISH;
}

//! case rotations
//! needs cl_khr_subgroup_rotate
//! range 128 local 128
//! uint[128] -> 0
kernel void k(global uint *out) {
    START
    int x = number(id, lane), within = sub_group_clustered_rotate(x, 3, 4);
    CHECK(sub_group_rotate(x, -1) == number(id, (lane + size - 1) % size));
    CHECK(size < 4 || within == number(id, lane / 4 * 4 + (lane + 3) % 4));
    FINISH;
}

//! case ballots
//! needs cl_khr_subgroup_ballot
//! range 64 local 64
//! uint[64] -> 0
kernel void k(global uint *out) {
    START
    if (takes_part(lane)) {
        ulong bits = 0, all = (2ul << (size - 1)) - 1, below = (1ul << lane) - 1;
        EACH(j) bits |= (ulong)(takes_part(j) && (j == 0 || number(id, j) > 0)) << j;
        uint4 ballot = sub_group_ballot(lane == 0 || number(id, lane) > 0);
        CHECK(as_ulong(ballot.xy) == bits && as_ulong(ballot.zw) == 0);
        CHECK(sub_group_ballot_bit_count(ballot) == popcount(bits));
        CHECK(sub_group_ballot_exclusive_scan(ballot) == popcount(bits & below));
        CHECK(sub_group_ballot_inclusive_scan(ballot) == popcount(bits & (below * 2 + 1)));
        CHECK(sub_group_ballot_find_lsb(ballot) == 0 && sub_group_ballot_find_msb(ballot) == 63 - clz(bits));
        CHECK(!!sub_group_inverse_ballot(ballot) == (bits >> lane & 1));
        CHECK(!!sub_group_ballot_bit_extract(ballot, size - 1) == (bits >> (size - 1) & 1));
        CHECK(as_ulong(get_sub_group_lt_mask().xy) == below && as_ulong(get_sub_group_eq_mask().xy) == below + 1);
        CHECK((as_ulong(get_sub_group_ge_mask().xy) & all) == (all & ~below));
    } else {
        CHECK(sub_group_broadcast_first(lane) == 1);
        CHECK(all(sub_group_non_uniform_broadcast((short3)(lane, 7, id), 1) == (short3)(1, 7, id)));
    }
    FINISH;
}

//! case some_lanes
//! for T:E in int:X= short:VULCL_MASK=subgroup_clusters long:VULCL_MASK=subgroup_types
//! needs cl_khr_subgroup_non_uniform_arithmetic cl_khr_subgroup_clustered_reduce cl_khr_subgroup_non_uniform_vote
//! env $E
//! range 70 local 70
//! uint[70] -> 0
kernel void k(global uint *out) {
    START
    if (takes_part(lane)) {
        $T x = number(id, lane), product = 1, odd = 0, cluster = 0;
        int no_five = 1;
        EACH(j) if (takes_part(j)) {
            $T theirs = number(id, j);
            odd ^= theirs;
            if (j < lane) product *= theirs < 0 ? -1 : 1, no_five &= theirs != 5;
            if (j / 4 == lane / 4) cluster += theirs;
        }
        CHECK(sub_group_non_uniform_reduce_xor(x) == odd);
        CHECK(sub_group_non_uniform_scan_exclusive_mul(($T)(x < 0 ? -1 : 1)) == product);
        CHECK(!!sub_group_non_uniform_scan_exclusive_logical_and(x - 5) == no_five);
        CHECK(sub_group_clustered_reduce_add(x, 4) == cluster);
        CHECK(sub_group_non_uniform_all(takes_part(lane)) && !sub_group_non_uniform_any(lane == 1));
    } else {
        CHECK(!!sub_group_elect() == (lane == 1));
        CHECK(sub_group_non_uniform_all_equal(($T)(lane % 3)));
        CHECK(!!sub_group_non_uniform_all_equal(($T)lane) == (size < 5));
    }
    FINISH;
}

//! case lanes_meet_again
//! range 70 local 70
//! uint[70] -> 0
//! uint = 3
uint steps(uint n, uint limit) {
    for (uint count = 0;; count++, n = n % 2 ? 3 * n + 1 : n / 2) {
        if (n == 1) return count;
        if (count > limit) return 99;
    }
}
kernel void k(global uint *out, uint three) {
    START
    uint x = 0, sum = 0;
    if (lane % 2 || lane % three == 0) x = steps(lane + 1, three * three);
    CHECK(sub_group_reduce_add(1u) == size);
    switch (lane % 4) {
    case 0: x++;
    case 1: while (x % three) x += 2;
    case 2: break;
    default: goto late;
    }
    x += 10;
late:
    CHECK(sub_group_reduce_add(1u) == size);
    for (uint trip = 0; trip < three; trip++) {
        if (lane % three == trip) x += steps(lane + 2, 20);
        sum += sub_group_reduce_add(1u);
    }
    CHECK(sum == 3 * size && x < 1000);
    FINISH;
}

//! case lanes_that_leave_a_loop_together
//! for LEAVE in break goto_done
//! needs vulcl
//! range 70 local 70
//! uint[70] -> 0
#define goto_done goto done
kernel void k(global uint *out) {
    START
    uint key = lane % 3, peers = 0, counted;
    EACH(j) peers += j % 3 == key;
    for (;;) {
        if (sub_group_broadcast_first(key) == key) {
            counted = sub_group_non_uniform_reduce_add(1u);
            $LEAVE;
        }
    }
done:
    CHECK(counted == peers);
    CHECK(sub_group_reduce_add(1u) == size);
    FINISH;
}

//! case barrier
//! range 70 local 70
//! uint[70] -> 0
kernel void k(global uint *out) {
    START
    local int shared[192];
    local int *own = shared + id * get_max_sub_group_size();
    own[lane] = number(id, lane);
    sub_group_barrier(CLK_LOCAL_MEM_FENCE);
    CHECK(own[size - 1 - lane] == number(id, size - 1 - lane));
    FINISH;
}

//! case each_sub_group_meets_its_own_number_of_barriers
//! range 128 local 128
//! uint[128] -> 0
kernel void k(global uint *out) {
    START
    local uint done, planned;
    if (get_local_id(0) == 0) done = planned = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(&planned, id % 4);
    for (uint j = 0; j < id % 4; j++) {
        sub_group_barrier(CLK_LOCAL_MEM_FENCE);
        atomic_inc(&done);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    CHECK(done == planned);
    FINISH;
}
