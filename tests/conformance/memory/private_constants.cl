// Structs that stay in memory for one index, though most of what is read from them is a constant.
//! range 4 local 4

//! case choice_between_structs
//! int[4] = 2 -> i
typedef struct { short flag; int key, spare, a[4]; } Record;
Record choose(Record own, Record *other, short key) {
    if (key == 0) return *other;
    if (own.flag) return *other;
    return own;
}
kernel void k(global int *v) {
    int id = get_local_id(0);
    Record s = {.a = {0, 0, id}}, t = {0};
    if ((uchar)t.key % 3 == 0) s = choose(t, &s, s.key);
    switch (s.a[0]) {
    case 3: t.a[s.a[1] & 3] -= s.a[v[id] & 3];
    }
    v[id] = s.a[v[id] & 3] + t.a[v[id] & 1];
}

//! case bytes_that_meet
//! ulong[4] = 9 -> 0
typedef struct { long first, second; uint third; short a[4]; } Record;
kernel void k(global ulong *v) {
    int id = get_local_id(0);
    Record s = {.a = {0, 0, id}}, t = {0};
    uchar8 bytes = (uchar8)(0, s.second, 0, s.second, 0, 0, t.third, s.second);
    if ((uchar)s.a[3] % 3 == 0)
        bytes = bytes.s37242024;
    else
        s.a[0] = t.first;
    t.a[t.second & 3] = 0;
    if (s.a[t.second & 3] & 16) {}
    v[id] = (bytes.s0 * 1000003ul + bytes.s1) * 1000003 + bytes.s6;
}
