//! Buffers and transfers.

use super::*;

pub const CASES: Cases = cases![
    round_trip_of_any_size,
    unaligned_parts,
    non_blocking_transfers_keep_their_order,
    copy,
    bad_copy,
    fill_with_every_pattern_size,
    bad_fill,
    map,
    host_pointer_is_the_mapping,
    queries,
    bad_creation,
    transfers_out_of_bounds,
    many_buffers_stay_apart,
    more_host_pointers_than_a_driver_has_allocations,
    released_while_in_use,
    rectangles,
    sub_buffer
];

/// Bytes with no short period.
fn noise(size: usize) -> Vec<u8> {
    (0..size as u64).map(|index| (index.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as u8).collect()
}

fn new_buffer(s: &Session, flags: u64, size: usize, host: Handle) -> crate::client::Result<Object> {
    create!(s, clCreateBuffer(s.context.raw(), flags, size, host), clReleaseMemObject)
}

/// Gives `action` the mapped bytes, and unmaps them.
fn mapped(s: &Session, buffer: &Object, flags: u64, at: usize, size: usize, action: impl FnOnce(&mut [u8])) {
    let mut status = 1;
    let host = call!(
        s,
        clEnqueueMapBuffer(
            s.queue.raw(),
            buffer.raw(),
            CL_TRUE,
            flags,
            at,
            size,
            0,
            null(),
            null_mut(),
            &mut status
        )
    );
    assert_eq!(Code(status), Code(CL_SUCCESS));
    // SAFETY: the blocking map made these bytes the host's.
    action(unsafe { std::slice::from_raw_parts_mut(host.cast(), size) });
    expect!(s, clEnqueueUnmapMemObject(s.queue.raw(), buffer.raw(), host, 0, null(), null_mut()));
}

fn round_trip_of_any_size(s: &Session) -> Result<()> {
    for size in [1, 3, 4, 127, 4096, 65_537, (40 << 20) + 5] {
        let (data, buffer) = (noise(size), new_buffer(s, CL_MEM_READ_WRITE, size, null_mut())?);
        s.write(&buffer, 0, &data)?;
        assert!(s.read::<u8>(&buffer, size)? == data, "{size} bytes");
    }
    Ok(())
}

fn unaligned_parts(s: &Session) -> Result<()> {
    let (mut model, mut part) = (noise(300), [0u8; 33]);
    let buffer = s.buffer(&model)?;
    s.write(&buffer, 7, &[9u8; 21])?;
    model[7..28].fill(9);
    expect!(
        s,
        clEnqueueReadBuffer(
            s.queue.raw(),
            buffer.raw(),
            CL_TRUE,
            3,
            33,
            part.as_mut_ptr().cast(),
            0,
            null(),
            null_mut()
        )
    );
    assert_eq!(part, model[3..36]);
    assert_eq!(s.read::<u8>(&buffer, 300)?, model);
    Ok(())
}

fn non_blocking_transfers_keep_their_order(s: &Session) -> Result<()> {
    let (queue, a, b) = (s.queue.raw(), s.buffer(&noise(5000))?, s.buffer(&[0u8; 5000])?);
    let mut relay = vec![0u8; 5000];
    expect!(
        s,
        clEnqueueReadBuffer(
            queue,
            a.raw(),
            CL_FALSE,
            0,
            5000,
            relay.as_mut_ptr().cast(),
            0,
            null(),
            null_mut()
        )
    );
    expect!(
        s,
        clEnqueueWriteBuffer(queue, b.raw(), CL_FALSE, 0, 5000, relay.as_ptr().cast(), 0, null(), null_mut())
    );
    expect!(s, clFlush(queue));
    s.finish()?;
    assert!(s.read::<u8>(&b, 5000)? == noise(5000));
    Ok(())
}

fn copy(s: &Session) -> Result<()> {
    let (from, to, mut model) = (s.buffer(&noise(1000))?, s.buffer(&[0u8; 1000])?, vec![0; 1000]);
    expect!(s, clEnqueueCopyBuffer(s.queue.raw(), from.raw(), to.raw(), 13, 101, 333, 0, null(), null_mut()));
    expect!(s, clEnqueueCopyBuffer(s.queue.raw(), to.raw(), to.raw(), 101, 434, 333, 0, null(), null_mut()));
    model[101..434].copy_from_slice(&noise(1000)[13..346]);
    model.copy_within(101..434, 434);
    assert_eq!(s.read::<u8>(&to, 1000)?, model);
    Ok(())
}

fn bad_copy(s: &Session) -> Result<()> {
    let (queue, buffer) = (s.queue.raw(), s.buffer(&[0u8; 100])?);
    let buffer = buffer.raw();
    expect!(
        s,
        clEnqueueCopyBuffer(queue, buffer, buffer, 0, 9, 10, 0, null(), null_mut()),
        CL_MEM_COPY_OVERLAP
    );
    expect!(
        s,
        clEnqueueCopyBuffer(queue, buffer, buffer, 0, 91, 10, 0, null(), null_mut()),
        CL_INVALID_VALUE
    );
    Ok(())
}

fn fill_with_every_pattern_size(s: &Session) -> Result<()> {
    for size in [1, 2, 4, 8, 16, 32, 64, 128] {
        for (first, count) in [(0, 1), (1, 3), (3, 5001)] {
            let (pattern, mut model) = (&noise(size + 1)[1..], vec![7u8; size * 5010]);
            let buffer = s.buffer(&model)?;
            let (at, length) = (first * size, count * size);
            expect!(
                s,
                clEnqueueFillBuffer(
                    s.queue.raw(),
                    buffer.raw(),
                    pattern.as_ptr().cast(),
                    size,
                    at,
                    length,
                    0,
                    null(),
                    null_mut()
                )
            );
            model[at..at + length].copy_from_slice(&pattern.repeat(count));
            assert!(s.read::<u8>(&buffer, model.len())? == model, "{count} patterns of {size} bytes");
        }
    }
    Ok(())
}

fn bad_fill(s: &Session) -> Result<()> {
    let (buffer, pattern) = (s.buffer(&[0u8; 96])?, [0u8; 4]);
    for (size, at, length) in [(3, 0, 6), (0, 0, 4), (4, 2, 4), (4, 0, 6), (4, 96, 4)] {
        let pattern = pattern.as_ptr().cast();
        expect!(
            s,
            clEnqueueFillBuffer(
                s.queue.raw(),
                buffer.raw(),
                pattern,
                size,
                at,
                length,
                0,
                null(),
                null_mut()
            ),
            CL_INVALID_VALUE
        );
    }
    Ok(())
}

fn map(s: &Session) -> Result<()> {
    for flags in [CL_MEM_READ_WRITE, CL_MEM_ALLOC_HOST_PTR] {
        let (mut model, buffer) = (noise(9000), new_buffer(s, flags, 9000, null_mut())?);
        s.write(&buffer, 0, &model)?;
        mapped(s, &buffer, CL_MAP_READ, 5, 8000, |bytes| assert!(*bytes == model[5..8005]));
        mapped(s, &buffer, CL_MAP_WRITE, 100, 50, |bytes| bytes[1] = 1);
        mapped(s, &buffer, CL_MAP_WRITE_INVALIDATE_REGION, 201, 7, |bytes| bytes.fill(2));
        model[101] = 1;
        model[201..208].fill(2);
        assert!(s.read::<u8>(&buffer, 9000)? == model);
    }
    Ok(())
}

fn host_pointer_is_the_mapping(s: &Session) -> Result<()> {
    let mut host = vec![5i32; 1025];
    let start = host[1..].as_mut_ptr();
    let buffer = new_buffer(s, CL_MEM_USE_HOST_PTR, 4096, start.cast())?;
    s.enqueue(&adder(s, &s.build(ADD, "")?, &buffer, 1)?, &Range::new(&[1024], &[]))?;
    mapped(s, &buffer, CL_MAP_READ, 0, 4096, |bytes| {
        assert_eq!(bytes.as_mut_ptr(), start.cast());
        assert!(bytemuck::cast_slice::<u8, i32>(bytes) == [6; 1024]);
    });
    assert_eq!(info!(s, clGetMemObjectInfo(buffer.raw(), CL_MEM_HOST_PTR)).handle(), start.cast());
    s.finish()?;
    assert_eq!(host[0], 5);
    Ok(())
}

fn queries(s: &Session) -> Result<()> {
    let (flags, properties) = (CL_MEM_READ_ONLY | CL_MEM_HOST_WRITE_ONLY, [0]);
    let buffer = create!(
        s,
        clCreateBufferWithProperties(s.context.raw(), properties.as_ptr(), flags, 77, null_mut()),
        clReleaseMemObject
    )?;
    let query = |name| anyhow::Ok(info!(s, clGetMemObjectInfo(buffer.raw(), name)));
    assert_eq!(query(CL_MEM_TYPE)?.value::<u32>(), CL_MEM_OBJECT_BUFFER);
    assert_eq!(query(CL_MEM_FLAGS)?.value::<u64>(), flags);
    assert_eq!(query(CL_MEM_SIZE)?.value::<usize>(), 77);
    assert_eq!(query(CL_MEM_CONTEXT)?.handle(), s.context.raw());
    assert_eq!(query(CL_MEM_MAP_COUNT)?.value::<u32>(), 0);
    assert_eq!(query(CL_MEM_PROPERTIES)?.list::<u64>(), properties);
    assert!(
        query(CL_MEM_HOST_PTR)?.handle().is_null() && query(CL_MEM_ASSOCIATED_MEMOBJECT)?.handle().is_null()
    );
    assert_refused(s.read::<u8>(&buffer, 1), CL_INVALID_OPERATION);
    Ok(())
}

fn bad_creation(s: &Session) -> Result<()> {
    let mut byte = 0u8;
    let host = (&raw mut byte).cast();
    assert_refused(new_buffer(s, 0, 0, null_mut()), CL_INVALID_BUFFER_SIZE);
    assert_refused(new_buffer(s, 0, usize::MAX / 2, null_mut()), CL_INVALID_BUFFER_SIZE);
    assert_refused(new_buffer(s, CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY, 1, null_mut()), CL_INVALID_VALUE);
    assert_refused(new_buffer(s, CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR, 1, host), CL_INVALID_VALUE);
    assert_refused(new_buffer(s, CL_MEM_COPY_HOST_PTR, 1, null_mut()), CL_INVALID_HOST_PTR);
    assert_refused(new_buffer(s, 0, 1, host), CL_INVALID_HOST_PTR);
    Ok(())
}

fn transfers_out_of_bounds(s: &Session) -> Result<()> {
    let buffer = s.buffer(&[1u8; 16])?;
    assert_refused(s.read::<u8>(&buffer, 17), CL_INVALID_VALUE);
    assert_refused(s.write(&buffer, 15, &[0u8; 2]), CL_INVALID_VALUE);
    assert_refused(s.write(&buffer, usize::MAX, &[0u8; 2]), CL_INVALID_VALUE);
    assert_eq!(s.read::<u8>(&buffer, 16)?, [1; 16]);
    Ok(())
}

fn many_buffers_stay_apart(s: &Session) -> Result<()> {
    let buffers = (0..500)
        .map(|index| s.buffer(&vec![index; 1 + index as usize % 37]))
        .collect::<Result<Vec<_>, _>>()?;
    for (index, buffer) in (0..).zip(&buffers) {
        let count = 1 + index as usize % 37;
        assert_eq!(s.read::<i32>(buffer, count)?, vec![index; count]);
    }
    Ok(())
}

fn released_while_in_use(s: &Session) -> Result<()> {
    let (from, to) = (s.buffer(&noise(1 << 16))?, s.buffer(&[0u8; 1 << 16])?);
    expect!(
        s,
        clEnqueueCopyBuffer(s.queue.raw(), from.raw(), to.raw(), 0, 0, 1 << 16, 0, null(), null_mut())
    );
    drop(from);
    let _reuses_the_memory = s.buffer(&[1u8; 1 << 16])?;
    assert!(s.read::<u8>(&to, 1 << 16)? == noise(1 << 16));
    Ok(())
}

fn rectangles(s: &Session) -> Result<()> {
    let (queue, data, mut out) = (s.queue.raw(), noise(200), [0u8; 12]);
    let (a, b) = (s.buffer(&[0u8; 400])?, s.buffer(&[0u8; 400])?);
    let [zero, host_at, a_at, b_at, region] =
        [&[0, 0, 0], &[1, 2, 1], &[4, 0, 1], &[0, 3, 0], &[3, 2, 2]].map(|v: &[usize; 3]| v.as_ptr());
    expect!(
        s,
        clEnqueueWriteBufferRect(
            queue,
            a.raw(),
            CL_TRUE,
            a_at,
            host_at,
            region,
            20,
            100,
            10,
            50,
            data.as_ptr().cast(),
            0,
            null(),
            null_mut()
        )
    );
    expect!(
        s,
        clEnqueueCopyBufferRect(
            queue,
            a.raw(),
            b.raw(),
            a_at,
            b_at,
            region,
            20,
            100,
            7,
            70,
            0,
            null(),
            null_mut()
        )
    );
    expect!(
        s,
        clEnqueueReadBufferRect(
            queue,
            b.raw(),
            CL_TRUE,
            b_at,
            zero,
            region,
            7,
            70,
            0,
            0,
            out.as_mut_ptr().cast(),
            0,
            null(),
            null_mut()
        )
    );
    assert_eq!(out, [71, 72, 73, 81, 82, 83, 121, 122, 123, 131, 132, 133].map(|at| data[at]));
    Ok(())
}

fn sub_buffer(s: &Session) -> Result<()> {
    let (buffer, region) = (s.buffer(&[1i32; 1024])?, [2048usize, 64]);
    let region = region.as_ptr().cast();
    let part = create!(
        s,
        clCreateSubBuffer(buffer.raw(), 0, CL_BUFFER_CREATE_TYPE_REGION, region),
        clReleaseMemObject
    )?;
    s.enqueue(&adder(s, &s.build(ADD, "")?, &part, 1)?, &Range::new(&[16], &[]))?;
    let expected: Vec<i32> = (0..1024).map(|index| 1 + i32::from((512..528).contains(&index))).collect();
    assert!(s.read::<i32>(&buffer, 1024)? == expected);
    Ok(())
}

/// Vulkan promises only 4,096 allocations, and each page that is imported takes one.
fn more_host_pointers_than_a_driver_has_allocations(s: &Session) -> Result<()> {
    const PAGE: usize = 4096;
    const COUNT: usize = 4200;
    let mut bytes = noise((COUNT + 1) * PAGE);
    let start = bytes.as_ptr().align_offset(PAGE);
    let expected = bytes[start..].to_vec();
    let use_page = |page: &mut [u8]| new_buffer(s, CL_MEM_USE_HOST_PTR, PAGE, page.as_mut_ptr().cast());
    let buffers: Result<Vec<_>, _> = bytes[start..].chunks_exact_mut(PAGE).map(use_page).collect();
    for (buffer, page) in buffers?.iter().zip(expected.chunks(PAGE)).step_by(100) {
        assert_eq!(s.read::<u8>(buffer, PAGE)?, page);
    }
    Ok(())
}
