//! Events and profiling.

use super::*;

pub const CASES: Cases = cases![
    queries,
    flush_is_enough_to_complete,
    profiling_times_are_in_order,
    profiling_needs_its_property,
    bad_wait_lists,
    user_event_holds_two_queues,
    marker_and_barrier_follow_earlier_commands,
    callback
];

fn status(s: &Session, event: &Object) -> Result<i32> {
    Ok(info!(s, clGetEventInfo(event.raw(), CL_EVENT_COMMAND_EXECUTION_STATUS)).value())
}

/// Enqueues a fill of one `int` that waits for `after`.
fn fill(s: &Session, queue: &Object, buffer: &Object, value: i32, after: &[Handle]) -> Result<Object> {
    let (mut event, pattern) = (null_mut(), (&raw const value).cast());
    let list = if after.is_empty() { null() } else { after.as_ptr() };
    expect!(
        s,
        clEnqueueFillBuffer(
            queue.raw(),
            buffer.raw(),
            pattern,
            4,
            0,
            4,
            after.len() as u32,
            list,
            &mut event
        )
    );
    own_event(s, event)
}

fn queries(s: &Session) -> Result<()> {
    let buffer = s.buffer(&[0])?;
    let launch = s.launch(&adder(s, &s.build(ADD, "")?, &buffer, 1)?, &Range::new(&[1], &[]))?;
    let fill = fill(s, &s.queue, &buffer, 1, &[])?;
    s.finish()?;
    for (event, kind) in [(launch, CL_COMMAND_NDRANGE_KERNEL), (fill, CL_COMMAND_FILL_BUFFER)] {
        assert_eq!(info!(s, clGetEventInfo(event.raw(), CL_EVENT_COMMAND_TYPE)).value::<u32>(), kind);
        assert_eq!(info!(s, clGetEventInfo(event.raw(), CL_EVENT_COMMAND_QUEUE)).handle(), s.queue.raw());
        assert_eq!(info!(s, clGetEventInfo(event.raw(), CL_EVENT_CONTEXT)).handle(), s.context.raw());
        assert_eq!(status(s, &event)?, CL_COMPLETE);
    }
    Ok(())
}

fn flush_is_enough_to_complete(s: &Session) -> Result<()> {
    let buffer = s.buffer(&[0])?;
    let event = fill(s, &s.queue, &buffer, 7, &[])?;
    expect!(s, clFlush(s.queue.raw()));
    while status(s, &event)? > CL_COMPLETE {
        std::thread::yield_now();
    }
    assert_eq!((status(s, &event)?, s.read::<i32>(&buffer, 1)?[0]), (CL_COMPLETE, 7));
    Ok(())
}

fn profiling_times_are_in_order(s: &Session) -> Result<()> {
    let s = &Session::new(s.device, CL_QUEUE_PROFILING_ENABLE)?;
    let buffer = s.buffer(&vec![0; 1 << 18])?;
    let kernel = adder(s, &s.build(ADD, "")?, &buffer, 1)?;
    let events = [(); 2].map(|()| s.launch(&kernel, &Range::new(&[1 << 18], &[])));
    s.finish()?;
    let mut last_end = 0;
    for event in events {
        let (event, mut times) = (event?, Vec::new());
        for name in CL_PROFILING_COMMAND_QUEUED..=CL_PROFILING_COMMAND_COMPLETE {
            times.push(info!(s, clGetEventProfilingInfo(event.raw(), name)).value::<u64>());
        }
        assert!(
            times.is_sorted() && last_end <= times[2] && times[2] < times[3],
            "{times:?} after {last_end}"
        );
        last_end = times[3];
    }
    Ok(())
}

fn profiling_needs_its_property(s: &Session) -> Result<()> {
    let buffer = s.buffer(&[0])?;
    let event = fill(s, &s.queue, &buffer, 1, &[])?;
    s.wait(&event)?;
    expect!(
        s,
        clGetEventProfilingInfo(event.raw(), CL_PROFILING_COMMAND_END, 0, null_mut(), &mut 0),
        CL_PROFILING_INFO_NOT_AVAILABLE
    );
    Ok(())
}

fn bad_wait_lists(s: &Session) -> Result<()> {
    let (queue, nothing) = (s.queue.raw(), null_mut());
    expect!(s, clEnqueueMarkerWithWaitList(queue, 1, null(), null_mut()), CL_INVALID_EVENT_WAIT_LIST);
    expect!(s, clEnqueueMarkerWithWaitList(queue, 0, &nothing, null_mut()), CL_INVALID_EVENT_WAIT_LIST);
    expect!(s, clEnqueueMarkerWithWaitList(queue, 1, &nothing, null_mut()), CL_INVALID_EVENT_WAIT_LIST);
    expect!(s, clWaitForEvents(0, null()), CL_INVALID_VALUE);
    Ok(())
}

fn user_event_holds_two_queues(s: &Session) -> Result<()> {
    let (buffer, gate) = (s.buffer(&[0])?, create!(s, clCreateUserEvent(s.context.raw()), clReleaseEvent)?);
    let other = create!(s, clCreateCommandQueue(s.context.raw(), s.device.id(), 0), clReleaseCommandQueue)?;
    let first = fill(s, &other, &buffer, 1, &[gate.raw()])?;
    let second = fill(s, &s.queue, &buffer, 2, &[first.raw()])?;
    expect!(s, clFlush(other.raw()));
    expect!(s, clFlush(s.queue.raw()));
    assert!(status(s, &first)? > CL_RUNNING && status(s, &second)? > CL_RUNNING);
    expect!(s, clSetUserEventStatus(gate.raw(), CL_COMPLETE));
    assert_eq!(s.read::<i32>(&buffer, 1)?, [2]);
    Ok(())
}

fn marker_and_barrier_follow_earlier_commands(s: &Session) -> Result<()> {
    let (buffer, mut marker) = (s.buffer(&[0])?, null_mut());
    let event = fill(s, &s.queue, &buffer, 1, &[])?;
    expect!(s, clEnqueueBarrierWithWaitList(s.queue.raw(), 0, null(), null_mut()));
    expect!(s, clEnqueueMarkerWithWaitList(s.queue.raw(), 0, null(), &mut marker));
    s.wait(&own_event(s, marker)?)?;
    assert_eq!(status(s, &event)?, CL_COMPLETE);
    Ok(())
}

fn callback(s: &Session) -> Result<()> {
    static SEEN: std::sync::OnceLock<(usize, i32)> = std::sync::OnceLock::new();
    extern "C" fn notify(event: Handle, status: i32, _: Handle) {
        SEEN.get_or_init(|| (event as usize, status));
    }
    let buffer = s.buffer(&[0])?;
    let event = fill(s, &s.queue, &buffer, 1, &[])?;
    expect!(s, clSetEventCallback(event.raw(), CL_COMPLETE, Some(notify), null_mut()));
    s.finish()?;
    assert_eq!(*SEEN.wait(), (event.raw() as usize, CL_COMPLETE));
    Ok(())
}
