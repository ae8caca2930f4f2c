// A hundred branches, each inside the last or after its early exit. Work-item i parts from the others at the ith.
//! range 104 local 8
#define TEN(F, n) F(n##0) F(n##1) F(n##2) F(n##3) F(n##4) F(n##5) F(n##6) F(n##7) F(n##8) F(n##9)
#define HUNDRED(F) TEN(F, ) TEN(F, 1) TEN(F, 2) TEN(F, 3) TEN(F, 4) TEN(F, 5) TEN(F, 6) TEN(F, 7) TEN(F, 8) TEN(F, 9)

//! case early_exits
//! for EXIT:AFTER in return:0 continue:2000 break:2000 TO_END:1000
//! int[104] = 0 -> i < 100 ? i + $AFTER : 2107
//! int = 1
#define TO_END goto end
#define STEP(n) if (id == n) $EXIT; ++*count;
kernel void k(global volatile int *counts, int trips) {
    int id = get_global_id(0);
    global volatile int *count = counts + id;
    for (int trip = 0; trip < trips; trip++) {
        HUNDRED(STEP)
        *count += 7;
    }
    *count += 1000;
end:
    *count += 1000;
}

//! case gotos_outside_a_loop
//! int[104] = 0 -> i < 100 ? i + 1000 : 1107
#define STEP(n) if (id == n) goto end; ++*count;
kernel void k(global volatile int *counts) {
    int id = get_global_id(0);
    global volatile int *count = counts + id;
    HUNDRED(STEP)
    *count += 7;
end:
    *count += 1000;
}

//! case else_if_chain
//! int[104] = 1 -> i < 100 ? 1 + 3 * i : -1
#define ARM(n) if (id <= n) v[id] += 3 * n; else
kernel void k(global volatile int *v) {
    int id = get_global_id(0);
    HUNDRED(ARM) v[id] = -1;
}

//! case cases_that_return
//! int[104] = 1 -> i < 100 ? 1 + 3 * i : -1
#define CASE(n) case n: v[id] += 3 * n; if (v[id] > 0) return; break;
kernel void k(global volatile int *v) {
    int id = get_global_id(0);
    switch (id) { HUNDRED(CASE) }
    v[id] = -1;
}

//! case nested_with_code_after_each
//! int[104] = 0 -> 1001 * min(i, 100)
#define OPEN(n) if (id > n) { ++*count;
#define CLOSE(n) *count += 1000; }
kernel void k(global volatile int *counts) {
    int id = get_global_id(0);
    global volatile int *count = counts + id;
    HUNDRED(OPEN) HUNDRED(CLOSE)
}

//! case between_barriers
//! int[104] = 0 -> 3 * (min(i, 100) + min(i ^ 1, 100))
//! int = 3
#define STEP(n) if (id == n) goto counted; ++*count;
kernel void k(global volatile int *counts, int trips) {
    local int shared[8];
    int id = get_global_id(0), place = get_local_id(0);
    global volatile int *count = counts + id;
    for (int trip = 0; trip < trips; trip++) {
        int before = *count;
        HUNDRED(STEP)
    counted:
        shared[place] = *count - before;
        barrier(CLK_LOCAL_MEM_FENCE);
        *count += shared[place ^ 1];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}

//! case unrolled_with_a_break
//! int[104] = 0 -> min(i, 100)
kernel void k(global volatile int *counts) {
    int id = get_global_id(0);
#pragma unroll
    for (int i = 0; i < 100; i++) {
        if (id == i) break;
        counts[id]++;
    }
}
