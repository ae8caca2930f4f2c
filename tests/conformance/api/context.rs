//! Contexts and queues.

use super::*;

pub const CASES: Cases = cases![
    queries,
    from_type_keeps_its_properties,
    bad_creation,
    reference_counts,
    null_handles,
    handles_of_another_type,
    queue_queries,
    bad_queue,
    released_queue_finishes_its_work,
    objects_of_another_context
];

fn queries(s: &Session) -> Result<()> {
    assert_eq!(info!(s, clGetContextInfo(s.context.raw(), CL_CONTEXT_NUM_DEVICES)).value::<u32>(), 1);
    assert_eq!(info!(s, clGetContextInfo(s.context.raw(), CL_CONTEXT_DEVICES)).handle(), s.device.id());
    assert!(info!(s, clGetContextInfo(s.context.raw(), CL_CONTEXT_PROPERTIES)).list::<isize>().is_empty());
    Ok(())
}

fn from_type_keeps_its_properties(s: &Session) -> Result<()> {
    let properties = [CL_CONTEXT_PLATFORM, s.device.platform() as isize, 0];
    let context = create!(
        s,
        clCreateContextFromType(properties.as_ptr(), CL_DEVICE_TYPE_ALL, None, null_mut()),
        clReleaseContext
    )?;
    assert_eq!(info!(s, clGetContextInfo(context.raw(), CL_CONTEXT_PROPERTIES)).list::<isize>(), properties);
    let devices = info!(s, clGetContextInfo(context.raw(), CL_CONTEXT_DEVICES)).list::<usize>();
    assert!(devices.contains(&(s.device.id() as usize)));
    Ok(())
}

fn bad_creation(s: &Session) -> Result<()> {
    let (id, unknown) = (s.device.id(), [0x7777, 1, 0]);
    assert_refused(
        create!(s, clCreateContext(null(), 0, &id, None, null_mut()), clReleaseContext),
        CL_INVALID_VALUE,
    );
    assert_refused(
        create!(s, clCreateContext(null(), 1, null(), None, null_mut()), clReleaseContext),
        CL_INVALID_VALUE,
    );
    assert_refused(create!(s, clCreateContext(null(), 1, &id, None, id), clReleaseContext), CL_INVALID_VALUE);
    assert_refused(
        create!(s, clCreateContext(unknown.as_ptr(), 1, &id, None, null_mut()), clReleaseContext),
        CL_INVALID_PROPERTY,
    );
    Ok(())
}

fn reference_counts(s: &Session) -> Result<()> {
    let (buffer, program) = (s.buffer(&[0])?, s.build(ADD, "")?);
    let kernel = s.kernel(&program, "add")?;
    macro_rules! counts {
        ($object:expr, $retain:ident, $release:ident, $query:ident, $name:expr) => {
            let count = || anyhow::Ok(info!(s, $query($object.raw(), $name)).value::<u32>());
            let before = count()?;
            expect!(s, $retain($object.raw()));
            assert_eq!(count()?, before + 1, stringify!($retain));
            expect!(s, $release($object.raw()));
            assert_eq!(count()?, before, stringify!($release));
        };
    }
    counts!(s.context, clRetainContext, clReleaseContext, clGetContextInfo, CL_CONTEXT_REFERENCE_COUNT);
    counts!(
        s.queue,
        clRetainCommandQueue,
        clReleaseCommandQueue,
        clGetCommandQueueInfo,
        CL_QUEUE_REFERENCE_COUNT
    );
    counts!(buffer, clRetainMemObject, clReleaseMemObject, clGetMemObjectInfo, CL_MEM_REFERENCE_COUNT);
    counts!(program, clRetainProgram, clReleaseProgram, clGetProgramInfo, CL_PROGRAM_REFERENCE_COUNT);
    counts!(kernel, clRetainKernel, clReleaseKernel, clGetKernelInfo, CL_KERNEL_REFERENCE_COUNT);
    let event = create!(s, clCreateUserEvent(s.context.raw()), clReleaseEvent)?;
    counts!(event, clRetainEvent, clReleaseEvent, clGetEventInfo, CL_EVENT_REFERENCE_COUNT);
    expect!(s, clSetUserEventStatus(event.raw(), CL_COMPLETE));
    Ok(())
}

fn null_handles(s: &Session) -> Result<()> {
    expect!(s, clRetainContext(null_mut()), CL_INVALID_CONTEXT);
    expect!(s, clRetainCommandQueue(null_mut()), CL_INVALID_COMMAND_QUEUE);
    expect!(s, clRetainMemObject(null_mut()), CL_INVALID_MEM_OBJECT);
    expect!(s, clRetainProgram(null_mut()), CL_INVALID_PROGRAM);
    expect!(s, clRetainKernel(null_mut()), CL_INVALID_KERNEL);
    expect!(s, clRetainEvent(null_mut()), CL_INVALID_EVENT);
    expect!(s, clFinish(null_mut()), CL_INVALID_COMMAND_QUEUE);
    Ok(())
}

fn handles_of_another_type(s: &Session) -> Result<()> {
    expect!(s, clFlush(s.context.raw()), CL_INVALID_COMMAND_QUEUE);
    expect!(s, clRetainKernel(s.queue.raw()), CL_INVALID_KERNEL);
    expect!(s, clRetainMemObject(s.context.raw()), CL_INVALID_MEM_OBJECT);
    Ok(())
}

fn queue_queries(s: &Session) -> Result<()> {
    let properties = [CL_QUEUE_PROPERTIES.into(), CL_QUEUE_PROFILING_ENABLE, 0];
    let queue = create!(
        s,
        clCreateCommandQueueWithProperties(s.context.raw(), s.device.id(), properties.as_ptr()),
        clReleaseCommandQueue
    )?;
    assert_eq!(info!(s, clGetCommandQueueInfo(queue.raw(), CL_QUEUE_CONTEXT)).handle(), s.context.raw());
    assert_eq!(info!(s, clGetCommandQueueInfo(queue.raw(), CL_QUEUE_DEVICE)).handle(), s.device.id());
    assert_eq!(
        info!(s, clGetCommandQueueInfo(queue.raw(), CL_QUEUE_PROPERTIES)).value::<u64>(),
        CL_QUEUE_PROFILING_ENABLE
    );
    assert_eq!(
        info!(s, clGetCommandQueueInfo(queue.raw(), CL_QUEUE_PROPERTIES_ARRAY)).list::<u64>(),
        properties
    );
    assert_eq!(info!(s, clGetCommandQueueInfo(s.queue.raw(), CL_QUEUE_PROPERTIES)).value::<u64>(), 0);
    Ok(())
}

fn bad_queue(s: &Session) -> Result<()> {
    let (context, device) = (s.context.raw(), s.device.id());
    assert_refused(
        create!(s, clCreateCommandQueue(context, device, 1 << 20), clReleaseCommandQueue),
        CL_INVALID_VALUE,
    );
    assert_refused(
        create!(s, clCreateCommandQueue(context, null_mut(), 0), clReleaseCommandQueue),
        CL_INVALID_DEVICE,
    );
    Ok(())
}

fn released_queue_finishes_its_work(s: &Session) -> Result<()> {
    let other = Session::new(s.device, 0)?;
    let buffer = other.buffer(&[1; 64])?;
    let event = other.launch(&adder(&other, &other.build(ADD, "")?, &buffer, 2)?, &Range::new(&[64], &[]))?;
    let queue =
        create!(s, clCreateCommandQueue(other.context.raw(), s.device.id(), 0), clReleaseCommandQueue)?;
    let Session { queue: old, context, .. } = other;
    drop(old);
    s.wait(&event)?;
    assert_eq!(Session { api: s.api, device: s.device, queue, context }.read::<i32>(&buffer, 64)?, [3; 64]);
    Ok(())
}

fn objects_of_another_context(s: &Session) -> Result<()> {
    let other = Session::new(s.device, 0)?;
    let buffer = other.buffer(&[0])?;
    assert_refused(s.read::<i32>(&buffer, 1), CL_INVALID_CONTEXT);
    let kernel = adder(&other, &other.build(ADD, "")?, &buffer, 1)?;
    assert_refused(s.enqueue(&kernel, &Range::new(&[1], &[])), CL_INVALID_CONTEXT);
    Ok(())
}
