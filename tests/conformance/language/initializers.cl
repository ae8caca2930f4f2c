// Initializers of private and of constant variables.

//! case designators_and_elision
//! for S in private constant
//! int[] -> 1, 2, 3, 0, 0, 9, 7, 8, 0, 5, 6, 0, 3
typedef struct { int a[2]; int b; } Inner;
kernel void k(global int *out) {
    $S Inner list[] = {1, 2, 3, [2].a[0] = 7, 8, [1] = {4, 4, 4}, [1] = {.b = 9}};
    $S struct { char c; union { struct { short x, y; }; long whole; }; int last; } mixed = {.x = 5, 6};
    for (int i = 0; i < 3; i++) {
        *out++ = list[i].a[0];
        *out++ = list[i].a[1];
        *out++ = list[i].b;
    }
    *out++ = mixed.x;
    *out++ = mixed.y;
    *out++ = mixed.last;
    *out = sizeof list / sizeof *list;
}

//! case ranges
//! for S in private constant
//! range 40
//! int[40] -> i == 7 ? 1 : i >= 2 && i <= 30 ? 5 : i == 31 ? 6 : 0
kernel void k(global int *out) {
    $S short table[40] = {[2 ... 30] = 5, 6, [7] = 1};
    out[get_global_id(0)] = table[get_global_id(0)];
}

//! case strings
//! for S in private constant
//! int[] -> 4, 98, 0, 99, 0, 65, 10, -1, 25
kernel void k(global int *out) {
    $S char open[] = "a" "bc", exact[3] = {"abc"}, rows[][4] = {"x", "\101\n\xff"};
    $S char longer[] = "more than sixteen letters";
    int values[] = {sizeof open, open[1], open[3], exact[2], rows[0][3], rows[1][0], rows[1][1], rows[1][2]};
    for (int i = 0; i < 8; i++) out[i] = values[i];
    for (out[8] = 0; longer[out[8]];) out[8]++;
}

//! case tables_of_pointers
//! range 3
//! int[] -> 30111, 10119, 50104
struct Entry { constant char *name; constant int *value; };
constant int numbers[] = {10, 20, 30};
constant struct { int first, second; } pair = {40, 50};
constant struct Entry entries[] = {{"zero" + 3, &numbers[2]}, {&"two"[1], numbers}, {"three" + 1, &pair.second}};
kernel void k(global int *out) {
    struct Entry entry = entries[get_global_id(0)];
    out[get_global_id(0)] = *entry.value * 1000 + *entry.name;
}

//! case constant_vectors
//! int4[] -> 1, 2, 3, 4, 7, 7, 7, 7, 12, 14, 16, 18
constant int4 table[] = {(int4)((int2)(1, 2), 3, 4), (int4)(7), (int4)(1, 2, 3, 4) * 2 + 10};
kernel void k(global int4 *out) {
    for (int i = 0; i < 3; i++) out[i] = table[i];
}

//! case compound_literals
//! int[] = 2, 0, 0, 0 -> 2, 30, 21, 3
typedef struct { int x, y; } Point;
int total(const int *values, int count) {
    int sum = 0;
    while (count--) sum += values[count];
    return sum;
}
kernel void k(global int *v) {
    v[1] = (int[]){10, 20, 30}[v[0]];
    Point p = {1, v[0]};
    p = (Point){p.y, p.x};
    v[2] = p.x * 10 + p.y;
    // A literal is made afresh each time round.
    for (int i = 0; i < 3; i++) {
        int *fresh = (int[2]){i};
        v[3] += total(fresh, 2);
        fresh[1] = 100;
    }
}

//! case flexible_array_member
//! int[] = 3, 10, 20, 30, 0 -> 3, 10, 20, 30, 64
struct List { int count; int items[]; };
kernel void k(global int *v) {
    global struct List *list = (global struct List *)v;
    v[4] = sizeof *list;
    for (int i = 0; i < list->count; i++) v[4] += list->items[i];
}
