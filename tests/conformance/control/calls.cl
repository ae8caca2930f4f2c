// Calls that stay calls, in both of their forms.
//! for FORM in shared vulkan
//! env VULCL_CALLS=$FORM
#define KEEP __attribute__((noinline))

//! case nested
//! range 40
//! int[40] = i -> i % 3 == 0 ? 27 * i + 13 + 3 * i + 1 : 9 * i + 4 + 3 * i + 1
KEEP int once(int x) { return 3 * x + 1; }
KEEP int twice(int x) { return once(once(x)); }
kernel void k(global int *v) {
    int x = v[get_global_id(0)], before = once(x);
    v[get_global_id(0)] = (x % 3 == 0 ? once(twice(x)) : twice(x)) + before;
}

//! case in_loops
//! range 20
//! int[20] -> sum(j, i, j % 2 == 1 ? j * (j - 1) / 2 : 100) + (i > 7 ? 21 : i * (i - 1) / 2)
KEEP int add(int a, int b) { return a + b; }
KEEP int triangle(int n, int most) {
    int sum = 0;
    for (int j = 0; j < n; j++) {
        if (j == most) return sum;
        sum = add(sum, j);
    }
    return sum;
}
kernel void k(global int *v) {
    int id = get_global_id(0), total = 0;
    for (int j = 0; j < id; j++) total += j % 2 ? triangle(j, -1) : 100;
    v[id] = total + triangle(id, 7);
}

//! case every_type
//! range 4
//! long[4] -> char(200 + i) + ushort(-3 * i) + (i << 40) + 14 * i + (i > 1)
typedef struct { char c; ushort s; long l; float3 f; bool b; } Record;
KEEP float3 scale(float3 v, float by) { return v * by; }
KEEP bool exceeds(char x, char bound) { return x > bound; }
KEEP Record make(char c, ushort s, long l, float f) { return (Record){c, s, l, scale((float3)(1, 2, 4), f), false}; }
KEEP long total(Record r) { return r.c + r.s + r.l + (long)(r.f.x + r.f.y + r.f.z) + r.b; }
kernel void k(global long *v) {
    int id = get_global_id(0);
    Record r = make(200 + id, -3 * id, (long)id << 40, id);
    r.f = scale(r.f, 2);
    r.b = exceeds(id, 1) && !exceeds(-id, 0);
    v[id] = total(r) + total(make(0, 0, 0, 0));
}

//! case address_spaces
//! range 8 local 8
//! int[8] = i -> i + 10 + 2 * (i + 20) + 3 * (i + 30) + 4 * (i + 40)
//! int[8] = 0 -> 5 + 7
//! int[2] = 5, 6
//! local 32
constant int table[] = {7, 8};
KEEP void add_global(global int *p, int x) { *p += x; }
KEEP void add_local(local int *p, int x) { *p += x; }
KEEP void add_private(private int *p, int x) { *p += x; }
KEEP int first(constant int *p) { return *p; }
kernel void k(global int *v, global int *w, constant int *given, local int *dynamic) {
    local int fixed[8];
    int id = get_global_id(0), a = id, b[3] = {id, id, id};
    fixed[id] = dynamic[id] = id;
    add_local(fixed + id, 10);
    add_local(dynamic + id, 20);
    add_private(&a, 30);
    add_private(b + id % 3, 40);
    add_global(v + id, fixed[id] + 2 * dynamic[id] + 3 * a + 4 * b[id % 3] - id);
    add_global(w + id, first(given) + first(table));
}

//! case generic_pointers
//! range 6 local 6
//! int[6] = 1 -> pick(i % 3, 8 + 20 + 300, 1 + 90 + 300, 1 + 20 + 1000)
KEEP int *choose(int which, int *a, int *b, int *c) { return which == 0 ? a : which == 1 ? b : c; }
KEEP void add(int *p, int x) { *p += x; }
kernel void k(global int *v) {
    local int shared[6];
    int id = get_global_id(0), own = 0;
    shared[id] = 2;
    add(&own, 3);
    add(choose(id % 3, v + id, shared + id, &own), 7);
    v[id] += 10 * shared[id] + 100 * own;
}

//! case variable_that_only_the_callee_names
//! range 5
//! int[5] -> 3 * i + 100 * 2 * i
KEEP int next(int *state, int step) { return *state += step; }
KEEP int after_two(int *state, int step) { return next(state, step), next(state, step); }
kernel void k(global int *v) {
    int id = get_global_id(0), state;
    state = 0;
    int second = after_two(&state, id);
    v[id] = next(&state, id) + 100 * second;
}

//! case pointers_in_memory
//! range 4
//! int[4] = i -> 2 * i + 11
typedef struct { global int *far; private int *near; } Pair;
KEEP void exchange(const Pair *pair) {
    int far = *pair->far;
    *pair->far = *pair->near;
    *pair->near = far;
}
kernel void k(global int *v) {
    int id = get_global_id(0), a = 11, b = id;
    Pair first = {v + id, &a}, second = {v + id, &b};
    exchange(&first);
    exchange(&second);
    v[id] += a + b;
}

//! case between_barriers
//! range 32 local 16
//! int[32] -> (i + 3) % 16 + sum(j, 3, ((i + j + 1) % 16) % 3) * 16
KEEP int plus(int x, int y) { return x + y; }
KEEP int slowly(int x, int count) {
    for (int j = 0; j < count; j++) x = plus(x, 16);
    return x;
}
// It has barriers, so it is inlined.
KEEP int from_neighbour(local int *shared, int x) {
    shared[get_local_id(0)] = x;
    barrier(CLK_LOCAL_MEM_FENCE);
    x = shared[plus(get_local_id(0), 1) % 16];
    barrier(CLK_LOCAL_MEM_FENCE);
    return x;
}
kernel void k(global int *v) {
    local int shared[16];
    int id = get_local_id(0), x = id;
    for (int round = 0; round < 3; round++) x = from_neighbour(shared, id % 3 ? slowly(x, id % 3) : x);
    v[get_global_id(0)] = x;
}

//! case before_a_collective
//! range 24 local 24
//! int[24] -> sum(j, 24, j % 4 * 2) + 2
KEEP int plus(int x, int y) { return x + y; }
kernel void k(global int *v) {
    int x = 0;
    for (int j = 0; j < get_local_id(0) % 4; j++) x = plus(x, 2);
    int all_met = sub_group_reduce_add(1) == get_sub_group_size();
    v[get_global_id(0)] = plus(work_group_reduce_add(x), 2 * all_met);
}

//! case atomics_and_printf
//! range 64 local 32
//! int[2] = 0 -> 64, 64 * 63 / 2
//! prints at 7
//! prints at 9
KEEP void count(global int *p, int x) { atomic_add(p, x); }
KEEP void report(int id) {
    if (get_global_id(0) == id) printf("at %d\n", id);
}
kernel void k(global int *v) {
    count(v, 1);
    report(7);
    count(v + 1, get_global_id(0));
    report(9);
}

//! case switch_of_calls
//! range 48
//! int[48] -> i < 40 ? (i % 2 == 1 ? i * i + i : 3 * i) : -1
KEEP int times(int a, int b) { return a * b; }
#define ONE(n) case n: x = ((n) % 2 ? times(x, n) : times(2, x)) + (n); break;
#define FIVE(n) ONE(n) ONE(n + 1) ONE(n + 2) ONE(n + 3) ONE(n + 4)
kernel void k(global int *v) {
    int x = get_global_id(0);
    switch (x) {
        FIVE(0) FIVE(5) FIVE(10) FIVE(15) FIVE(20) FIVE(25) FIVE(30) FIVE(35)
        default: x = -1;
    }
    v[get_global_id(0)] = x;
}

//! case factor_of_one_bit
//! options -cl-opt-disable
//! range 4 local 4
//! ulong[4] = 10 + i -> i % 2 * 4
typedef struct { uchar8 bytes; ulong count; short spare; uchar a[4]; } Record;
KEEP Record scale(Record own, Record *other, ulong x) {
    for (int i = 0; i < 4; i++) other->count += 1;
    other->count *= x & 1;
    if (other->bytes.s7 % (other->count | 2)) return *other;
    return own;
}
kernel void k(global ulong *v) {
    local ulong shared[4];
    int id = get_local_id(0);
    Record s = {.a = {v[id], 0, id}};
    shared[id] = v[id];
    s.a[s.count] = 0;
    Record t = scale(s, &s, shared[id]);
    v[id] = s.count + t.bytes.s0;
}

//! case structs_through_two_calls
//! range 4 local 4
//! int[4] = i -> i + 7
typedef struct { ushort m0; short m1; int a[4]; } Record;
KEEP Record touch(global int *v, Record own, Record *other) {
    uint8 lanes = (uint8)(0, other->a[1], *v, own.a[0], own.m0, 0, other->m1, 0);
    own.m0 = 1;
    lanes[*v & 7] = lanes.s7;
    return own;
}
kernel void k(global int *v) {
    int id = get_local_id(0);
    Record s = {.a = {v[id], 3, id}}, t = {.a[1] = v[id]};
    t = touch(v + id, s, &t);
    t = touch(v + id, t, &s);
    v[id] = t.a[2] + 2 * t.a[1] + t.m0;
}

//! case wide_switch_in_a_loop_with_two_entries
//! range 4 local 4
//! long[4] = i -> pick(i, 0, 0, 28, 28)
KEEP int more(int x) { return x + 1; }
kernel void k(global long *v) {
    long x = v[get_local_id(0)];
    int fuel = 6, calls = 0, step = 0, trip;
    if ((ulong)(int)x / (ulong)(x + 1) == 0) {
    again:
        step = 0;
    }
    trip = 0;
    do {
        switch (x & 3) {
        case 3: step = 0;
        case 2: calls = more(calls + step);
        }
    } while (++trip < 4);
    if (fuel-- > 0) goto again;
    v[get_local_id(0)] = calls;
}
