//! Kernels, their arguments, and the rules of a launch.

use super::*;

pub const CASES: Cases = cases![
    the_stated_group_size_runs_however_deep_the_loops,
    the_stated_group_size_runs_loops_that_a_driver_may_unroll,
    queries,
    all_of_a_program,
    argument_info,
    work_group_info,
    sub_group_info,
    variables_last_from_launch_to_launch,
    bad_arguments,
    arguments_are_taken_at_the_enqueue,
    large_arguments_are_taken_at_the_enqueue,
    each_launch_sees_the_last,
    one_buffer_as_two_arguments,
    clone_keeps_its_arguments,
    largest_work_group,
    bad_dimensions,
    too_much_local_memory
];

fn group_info(s: &Session, kernel: &Object, name: u32) -> Result<Info> {
    Ok(info!(s, clGetKernelWorkGroupInfo(kernel.raw(), s.device.id(), name)))
}

fn queries(s: &Session) -> Result<()> {
    let program = s.build(ADD, "")?;
    let kernel = s.kernel(&program, "add")?;
    let query = |name| anyhow::Ok(info!(s, clGetKernelInfo(kernel.raw(), name)));
    assert_eq!(query(CL_KERNEL_FUNCTION_NAME)?.text(), "add");
    assert_eq!(query(CL_KERNEL_NUM_ARGS)?.value::<u32>(), 2);
    assert_eq!(query(CL_KERNEL_PROGRAM)?.handle(), program.raw());
    assert_eq!(query(CL_KERNEL_CONTEXT)?.handle(), s.context.raw());
    assert_refused(s.kernel(&program, "ad"), CL_INVALID_KERNEL_NAME);
    Ok(())
}

fn all_of_a_program(s: &Session) -> Result<()> {
    let (program, mut kernels, mut count) =
        (s.build("kernel void a() {} kernel void b() {}", "")?, [null_mut(); 3], 0);
    expect!(
        s,
        clCreateKernelsInProgram(program.raw(), 1, kernels.as_mut_ptr(), null_mut()),
        CL_INVALID_VALUE
    );
    expect!(s, clCreateKernelsInProgram(program.raw(), 3, kernels.as_mut_ptr(), &mut count));
    let mut names = Vec::new();
    for &kernel in &kernels[..count as usize] {
        names.push(info!(s, clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME)).text());
        expect!(s, clReleaseKernel(kernel));
    }
    names.sort();
    assert_eq!(names, ["a", "b"]);
    Ok(())
}

fn argument_info(s: &Session) -> Result<()> {
    let source =
        "kernel void k(global const float4 *restrict in, local volatile unsigned int *scratch, long n) {}";
    let kernel = s.kernel(&s.build(source, "-cl-kernel-arg-info")?, "k")?;
    for (index, name, ty, space, qualifiers) in [
        (
            0,
            "in",
            "float4*",
            CL_KERNEL_ARG_ADDRESS_GLOBAL,
            CL_KERNEL_ARG_TYPE_CONST | CL_KERNEL_ARG_TYPE_RESTRICT,
        ),
        (1, "scratch", "uint*", CL_KERNEL_ARG_ADDRESS_LOCAL, CL_KERNEL_ARG_TYPE_VOLATILE),
        (2, "n", "long", CL_KERNEL_ARG_ADDRESS_PRIVATE, CL_KERNEL_ARG_TYPE_NONE),
    ] {
        let query = |name| anyhow::Ok(info!(s, clGetKernelArgInfo(kernel.raw(), index, name)));
        assert_eq!(query(CL_KERNEL_ARG_NAME)?.text(), name);
        assert_eq!(query(CL_KERNEL_ARG_TYPE_NAME)?.text(), ty);
        assert_eq!(query(CL_KERNEL_ARG_ADDRESS_QUALIFIER)?.value::<u32>(), space);
        assert_eq!(query(CL_KERNEL_ARG_TYPE_QUALIFIER)?.value::<u64>(), u64::from(qualifiers));
    }
    Ok(())
}

fn work_group_info(s: &Session) -> Result<()> {
    let source =
        "__attribute__((reqd_work_group_size(4, 2, 1))) kernel void k(global int *out, local int *extra) {
        local int fixed[100];
        fixed[out[1]] = extra[out[2]] = out[3];
        barrier(CLK_LOCAL_MEM_FENCE);
        out[0] = fixed[out[4]] + extra[out[5]];
    }";
    let kernel = s.kernel(&s.build(source, "")?, "k")?;
    s.set_arg(&kernel, 1, Arg::Local(1000))?;
    assert_eq!(group_info(s, &kernel, CL_KERNEL_COMPILE_WORK_GROUP_SIZE)?.list::<usize>(), [4, 2, 1]);
    assert!(group_info(s, &kernel, CL_KERNEL_LOCAL_MEM_SIZE)?.value::<u64>() >= 1400);
    assert!(group_info(s, &kernel, CL_KERNEL_WORK_GROUP_SIZE)?.value::<usize>() >= 8);
    assert!(group_info(s, &kernel, CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE)?.value::<usize>() >= 1);
    Ok(())
}

fn sub_group_info(s: &Session) -> Result<()> {
    if !s.device.has("__opencl_c_subgroups") {
        return Ok(());
    }
    let source = "kernel void k(global uint *out) { out[0] = get_max_sub_group_size(), out[1] = get_num_sub_groups(); }";
    let (kernel, out) = (s.kernel(&s.build(source, "-cl-std=CL3.0")?, "k")?, s.buffer(&[0u32; 2])?);
    let query = |name, input: &[usize]| {
        let (mut answer, room) = (0usize, size_of::<usize>());
        let (id, size, output) = (s.device.id(), size_of_val(input), (&raw mut answer).cast());
        let status = call!(
            s,
            clGetKernelSubGroupInfo(
                kernel.raw(),
                id,
                name,
                size,
                input.as_ptr().cast(),
                room,
                output,
                null_mut()
            )
        );
        if status == CL_SUCCESS { Ok(answer) } else { Err(Code(status)) }
    };
    s.set_args(&kernel, &[Arg::Buffer(&out)])?;
    s.enqueue(&kernel, &Range::new(&[70], &[70]))?;
    let seen = s.read::<u32>(&out, 2)?;
    assert_eq!(query(CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, &[70]), Ok(seen[0] as usize));
    assert_eq!(query(CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, &[70]), Ok(seen[1] as usize));
    assert_eq!(query(CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT, &[3]), Ok(3 * seen[0] as usize));
    assert_eq!(query(CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT, &[1 << 30]), Ok(0));
    assert_eq!(query(CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, &[]), Err(Code(CL_INVALID_VALUE)));
    Ok(())
}

fn variables_last_from_launch_to_launch(s: &Session) -> Result<()> {
    if !s.device.has("__opencl_c_program_scope_global_variables") {
        return Ok(());
    }
    let source = "long totals[10] = {100};
        kernel void add(long amount) { totals[0] += amount; }
        kernel void get(global long *out) { *out = totals[0]; }";
    // Each program has its own.
    for _ in 0..2 {
        let (program, out) = (s.build(source, "-cl-std=CL3.0")?, s.buffer(&[0i64])?);
        let (add, get) = (s.kernel(&program, "add")?, s.kernel(&program, "get")?);
        s.set_args(&add, &[Arg::Value(&7i64.to_ne_bytes())])?;
        s.set_args(&get, &[Arg::Buffer(&out)])?;
        [&add, &add, &get, &add]
            .into_iter()
            .try_for_each(|kernel| s.enqueue(kernel, &Range::new(&[1], &[])))?;
        assert_eq!(s.read::<i64>(&out, 1)?, [114]);
        assert!(s.build_info(&program, CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE)?.value::<usize>() >= 80);
    }
    Ok(())
}

fn bad_arguments(s: &Session) -> Result<()> {
    let kernel = s.kernel(&s.build("kernel void k(global int *a, int b, local int *c) {}", "")?, "k")?;
    assert_refused(s.set_arg(&kernel, 3, Arg::Value(&[0; 4])), CL_INVALID_ARG_INDEX);
    assert_refused(s.set_arg(&kernel, 0, Arg::Value(&[0; 4])), CL_INVALID_ARG_SIZE);
    assert_refused(s.set_arg(&kernel, 1, Arg::Value(&[0; 8])), CL_INVALID_ARG_SIZE);
    assert_refused(s.set_arg(&kernel, 1, Arg::Local(4)), CL_INVALID_ARG_VALUE);
    assert_refused(s.set_arg(&kernel, 2, Arg::Value(&[0; 4])), CL_INVALID_ARG_VALUE);
    s.set_args(&kernel, &[Arg::NullBuffer, Arg::Value(&[0; 4])])?;
    assert_refused(s.enqueue(&kernel, &Range::new(&[1], &[])), CL_INVALID_KERNEL_ARGS);
    Ok(())
}

fn arguments_are_taken_at_the_enqueue(s: &Session) -> Result<()> {
    let buffer = s.buffer(&[0; 8])?;
    let kernel = adder(s, &s.build(ADD, "")?, &buffer, 0)?;
    for amount in 1..=2000i32 {
        s.set_arg(&kernel, 1, Arg::Value(&amount.to_ne_bytes()))?;
        s.enqueue(&kernel, &Range::new(&[8], &[]))?;
    }
    assert_eq!(s.read::<i32>(&buffer, 8)?, [2000 * 2001 / 2; 8]);
    Ok(())
}

fn large_arguments_are_taken_at_the_enqueue(s: &Session) -> Result<()> {
    let source = "typedef struct { int v[200]; } big;
        kernel void k(global int *sum, big b) { *sum += b.v[199] - b.v[0]; }";
    let (kernel, sum) = (s.kernel(&s.build(source, "")?, "k")?, s.buffer(&[0])?);
    for step in 1..=3000 {
        let value: Vec<i32> = (0..200).map(|index| index * step).collect();
        s.set_args(&kernel, &[Arg::Buffer(&sum), Arg::Value(bytemuck::cast_slice(&value))])?;
        s.enqueue(&kernel, &Range::new(&[1], &[]))?;
    }
    assert_eq!(s.read::<i32>(&sum, 1)?, [199 * (3000 * 3001 / 2)]);
    Ok(())
}

fn each_launch_sees_the_last(s: &Session) -> Result<()> {
    let source = "kernel void k(global const int *in, global int *out) {
        int i = get_global_id(0);
        out[i] = in[(i + 1) % 256] + 1;
    }";
    let kernel = s.kernel(&s.build(source, "")?, "k")?;
    let buffers = [s.buffer(&(0..256).collect::<Vec<i32>>())?, s.buffer(&[0; 256])?];
    for step in 0..100 {
        s.set_args(&kernel, &[Arg::Buffer(&buffers[step % 2]), Arg::Buffer(&buffers[1 - step % 2])])?;
        s.enqueue(&kernel, &Range::new(&[256], &[[1, 16, 64][step % 3]]))?;
    }
    assert_eq!(s.read::<i32>(&buffers[0], 256)?, (0..256).map(|i| (i + 100) % 256 + 100).collect::<Vec<_>>());
    Ok(())
}

fn one_buffer_as_two_arguments(s: &Session) -> Result<()> {
    let source =
        "kernel void k(global const int *a, global int *b) { int old = a[0]; b[0] = old + 1; b[1] = a[0]; }";
    let (kernel, buffer) = (s.kernel(&s.build(source, "")?, "k")?, s.buffer(&[5, 0])?);
    s.set_args(&kernel, &[Arg::Buffer(&buffer); 2])?;
    expect!(s, clEnqueueTask(s.queue.raw(), kernel.raw(), 0, null(), null_mut()));
    assert_eq!(s.read::<i32>(&buffer, 2)?, [6, 6]);
    Ok(())
}

fn clone_keeps_its_arguments(s: &Session) -> Result<()> {
    let buffer = s.buffer(&[0])?;
    let kernel = adder(s, &s.build(ADD, "")?, &buffer, 1)?;
    let clone = create!(s, clCloneKernel(kernel.raw()), clReleaseKernel)?;
    s.set_arg(&kernel, 1, Arg::Value(&10i32.to_ne_bytes()))?;
    s.enqueue(&clone, &Range::new(&[1], &[]))?;
    s.enqueue(&kernel, &Range::new(&[1], &[]))?;
    assert_eq!(s.read::<i32>(&buffer, 1)?, [11]);
    Ok(())
}

fn largest_work_group(s: &Session) -> Result<()> {
    let source = "kernel void k(global int *out) { out[get_local_id(0)] = get_local_size(0); }";
    let kernel = s.kernel(&s.build(source, "")?, "k")?;
    let most: usize = group_info(s, &kernel, CL_KERNEL_WORK_GROUP_SIZE)?.value();
    let buffer = s.buffer(&vec![0; most + 1])?;
    s.set_arg(&kernel, 0, Arg::Buffer(&buffer))?;
    s.enqueue(&kernel, &Range::new(&[most], &[most]))?;
    assert!(s.read::<i32>(&buffer, most)? == vec![most as i32; most]);
    assert_refused(s.enqueue(&kernel, &Range::new(&[most, 2], &[most, 2])), CL_INVALID_WORK_GROUP_SIZE);
    Ok(())
}

fn bad_dimensions(s: &Session) -> Result<()> {
    let buffer = s.buffer(&[0])?;
    let kernel = adder(s, &s.build(ADD, "")?, &buffer, 1)?;
    assert_refused(s.enqueue(&kernel, &Range::new(&[], &[])), CL_INVALID_WORK_DIMENSION);
    assert_refused(s.enqueue(&kernel, &Range::new(&[1; 4], &[])), CL_INVALID_WORK_DIMENSION);
    Ok(())
}

fn too_much_local_memory(s: &Session) -> Result<()> {
    let source = "kernel void k(global int *out, local int *l) {
        l[*out] = 1;
        barrier(CLK_LOCAL_MEM_FENCE);
        *out = l[0];
    }";
    let (kernel, buffer) = (s.kernel(&s.build(source, "")?, "k")?, s.buffer(&[0])?);
    let most: usize = s.device.info(CL_DEVICE_LOCAL_MEM_SIZE)?.value();
    s.set_args(&kernel, &[Arg::Buffer(&buffer), Arg::Local(2 * most)])?;
    assert_refused(s.enqueue(&kernel, &Range::new(&[1], &[1])), CL_OUT_OF_RESOURCES);
    Ok(())
}

/// On Adreno, deeper branches leave room for fewer work-items at a barrier.
fn the_stated_group_size_runs_however_deep_the_loops(s: &Session) -> Result<()> {
    let mut counts = Vec::new();
    for depth in [1, 3, 4, 5, 8, 9, 17, 32] {
        let level = |level| format!("for (int j{level} = 0; j{level} < trips[i + {level}]; j{level}++)\n");
        let loops = String::from_iter((0..depth).map(level));
        let source = format!(
            "kernel void k(global const int *trips, global int *counts) {{
                size_t i = get_local_id(0);
                {loops} counts[i]++;
                barrier(CLK_GLOBAL_MEM_FENCE);
                counts[get_local_size(0) + i] = counts[i ^ 1];
            }}"
        );
        let kernel = s.kernel(&s.build(&source, "")?, "k")?;
        let stated =
            info!(s, clGetKernelWorkGroupInfo(kernel.raw(), s.device.id(), CL_KERNEL_WORK_GROUP_SIZE));
        let size = stated.value::<usize>();
        let (trips, out) = (s.buffer(&vec![1; size + depth])?, s.buffer(&vec![0; 2 * size])?);
        s.set_args(&kernel, &[Arg::Buffer(&trips), Arg::Buffer(&out)])?;
        s.enqueue(&kernel, &Range::new(&[size], &[size]))?;
        counts.extend(s.read::<i32>(&out, 2 * size)?);
    }
    assert!(counts.iter().all(|&count| count == 1));
    Ok(())
}

/// Mesa unrolls each of these into nested branches, which take that room too.
fn the_stated_group_size_runs_loops_that_a_driver_may_unroll(s: &Session) -> Result<()> {
    let mut counts = Vec::new();
    for each in [
        "for (int j = 0; j < trips; j++) counts[i] += ones[j];",
        "_Pragma(\"unroll\") for (int j = 0; j < 100; j++) { if (counts[i] == 30) break; counts[i]++; }",
    ] {
        let source = format!(
            "kernel void k(global volatile int *counts) {{
                local int ones[30];
                int i = get_local_id(0), trips = counts[i] + 30;
                if (i < 30) ones[i] = 1;
                barrier(CLK_LOCAL_MEM_FENCE);
                {each}
                counts[i] += ones[i % 30];
            }}"
        );
        let kernel = s.kernel(&s.build(&source, "")?, "k")?;
        let size: usize = group_info(s, &kernel, CL_KERNEL_WORK_GROUP_SIZE)?.value();
        let out = s.buffer(&vec![0; size])?;
        s.set_arg(&kernel, 0, Arg::Buffer(&out))?;
        s.enqueue(&kernel, &Range::new(&[size], &[size]))?;
        counts.extend(s.read::<i32>(&out, size)?);
    }
    assert!(counts.iter().all(|&count| count == 31));
    Ok(())
}
