// The range, 500 by 300, is no multiple of the work-group, 16 by 16. OpenCL 3.0
// then makes the last groups smaller, which WebGPU cannot. See the Regions tab.
kernel void groups(global uchar4 *pixels) {
    size_t x = get_global_id(0), y = get_global_id(1);
    bool is_narrow = get_local_size(0) < get_enqueued_local_size(0);
    bool is_short = get_local_size(1) < get_enqueued_local_size(1);

    uchar shade = (get_group_id(0) + get_group_id(1)) % 2 ? 215 : 255;
    uchar red = is_narrow ? shade : 60, green = is_short ? shade : 110;
    pixels[y * get_global_size(0) + x] = (uchar4)(red, green, shade - 60, 255);

    if (x == get_global_size(0) - 1 && y == get_global_size(1) - 1)
        printf("The last group is %d by %d.\n",
               (int)get_local_size(0), (int)get_local_size(1));
}
