// Loops whose trips a driver can count, but not by dividing the distance by the step.

//! case float_counter
//! for NAME:START:TEST:STEP:TRIPS in falling:0:>-7:-0.7f:11 tenths:0:<=1:0.1f:10 \
//! through_zero:0.5f:>-2.5f:-0.3f:11 coarse:8388600:<8388609:1.1f:9
//! range 4
//! int[4] = i -> i + $TRIPS
//! int[4] = i -> i + $TRIPS
kernel void k(global int *with_break, global int *with_hint) {
    int id = get_global_id(0), a = with_break[id], b = with_hint[id];
    for (float t = $START; t $TEST; t += $STEP)
        if (++a == 12345) break;
#pragma unroll 3
    for (float t = $START; t $TEST; t += $STEP) b++;
    with_break[id] = a;
    with_hint[id] = b;
}

//! case counter_that_wraps
//! for NAME:KIND:START:STEP:TEST:TRIPS in up:uint:-12:3:>=9:4 down:uint:10:-1:<=-23u:11 \
//! wide:ulong:-2:1:>=-1ul:2 signed:int:2147483636:3:>=-2147483639:4 far:int:107:536870913:>=536871020:4 \
//! at_once:int:2147483645:5:<=-2147483646:2
//! range 4
//! int[4] = i -> i + $TRIPS
kernel void k(global int *data) {
    int id = get_global_id(0), a = data[id];
    $KIND i = $START;
#pragma unroll 3
    do a++, i += $STEP;
    while (i $TEST);
    data[id] = a;
}

//! case down_to_a_minimum
//! range 4
//! int[4] = 3 * i -> pick(i, 3, 3, 1, 0)
kernel void k(global int *data) {
    int id = get_global_id(0), bound = data[id], trips = 0;
    for (int i = 7; i > min(bound, 10); i--) {
        if (i == 4) break;
        trips++;
    }
    data[id] = trips;
}

//! case array_that_only_the_last_trips_reach
//! for NAME:START:TEST:STEP in down:12:>=:-1 up:-8:<=:1
//! range 4
//! int[4] = i
//! int[4] = 1 -> $STEP > 0 ? pick(i, 1, 21, 321, 4321) : pick(i, 4321, 4320, 4300, 4000)
kernel void k(global const int *bounds, global int *data) {
    int id = get_global_id(0), bound = bounds[id], digits[4] = {data[id], 20, 300, 4000}, sum = 0;
    for (int i = $START; i $TEST bound; i += $STEP)
        if (i >= 0 && i < 4) sum += digits[i];
    data[id] = sum;
}

//! case array_in_a_loop_with_two_limits
//! range 4
//! int[4] = i
//! int[4] = 1 -> pick(i, 4321, 4320, 4300, 4300)
kernel void k(global const int *bounds, global int *data) {
    int id = get_global_id(0), bound = bounds[id], digits[4] = {data[id], 20, 300, 4000}, sum = 0;
    for (int i = 8; (i >= (id & 1 ? 2 : 6)) | (i >= bound); i--)
        if (i >= 0 && i < 4) sum += digits[i];
    data[id] = sum;
}

//! case break_before_the_limit
//! for NAME:TEST:RESULT in equal:i==2:40 greater:i>=1:13 never:i==9:364
//! int[1] = 1 -> $RESULT
kernel void k(global int *value) {
    int sum = *value;
    for (int i = 0; i < 5; i++) {
        sum = 3 * sum + 1;
        if ($TEST) break;
    }
    *value = sum;
}
