#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#define GROUP 16
#define WORK 4
#define TILE (GROUP * WORK)

// C = A B for square row-major matrices. A work-item computes WORK by WORK elements of its group's tile.
kernel void gemm(global const REAL *a, global const REAL *b, global REAL *c, int size) {
    local REAL a_tile[TILE][GROUP], b_tile[GROUP][TILE];
    int x = get_local_id(0), y = get_local_id(1);
    int left = get_group_id(0) * TILE, top = get_group_id(1) * TILE;
    REAL sums[WORK][WORK];
    for (int i = 0; i < WORK; i++)
        for (int j = 0; j < WORK; j++)
            sums[i][j] = 0;
    for (int start = 0; start < size; start += GROUP) {
        for (int i = 0; i < WORK; i++) {
            a_tile[y + i * GROUP][x] = a[(top + y + i * GROUP) * size + start + x];
            b_tile[y][x + i * GROUP] = b[(start + y) * size + left + x + i * GROUP];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < GROUP; k++)
            for (int i = 0; i < WORK; i++)
                for (int j = 0; j < WORK; j++)
                    sums[i][j] += a_tile[y + i * GROUP][k] * b_tile[k][x + j * GROUP];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    for (int i = 0; i < WORK; i++)
        for (int j = 0; j < WORK; j++)
            c[(top + y + i * GROUP) * size + left + x + j * GROUP] = sums[i][j];
}
