//! Programs.

use super::*;

pub const CASES: Cases = cases![
    source_in_pieces,
    queries,
    failed_build_can_be_mended,
    bad_options,
    no_rebuild_under_a_kernel,
    binary_loads_in_another_context,
    foreign_binary,
    damaged_binary,
    compile_and_link,
    build_callback,
    builds_after_unloading_the_compiler
];

fn binary(s: &Session, program: &Object) -> Result<Vec<u8>> {
    let mut bytes = vec![0; info!(s, clGetProgramInfo(program.raw(), CL_PROGRAM_BINARY_SIZES)).value()];
    let mut list = [bytes.as_mut_ptr()];
    expect!(
        s,
        clGetProgramInfo(
            program.raw(),
            CL_PROGRAM_BINARIES,
            size_of_val(&list),
            list.as_mut_ptr().cast(),
            null_mut()
        )
    );
    Ok(bytes)
}

fn from_binary(s: &Session, bytes: &[u8]) -> crate::client::Result<Object> {
    create!(
        s,
        clCreateProgramWithBinary(
            s.context.raw(),
            1,
            &s.device.id(),
            &bytes.len(),
            &mut bytes.as_ptr(),
            null_mut()
        ),
        clReleaseProgram
    )
}

fn status(s: &Session, program: &Object) -> Result<i32> {
    Ok(s.build_info(program, CL_PROGRAM_BUILD_STATUS)?.value())
}

fn source_in_pieces(s: &Session) -> Result<()> {
    let pieces =
        [c"kernel void add(global int *data, int amount)IGNORED", c"{ data[get_global_id(0)] += amount; }"];
    let (mut starts, lengths) = (pieces.map(|piece| piece.as_ptr()), [45, 0]);
    let program = create!(
        s,
        clCreateProgramWithSource(s.context.raw(), 2, starts.as_mut_ptr(), lengths.as_ptr()),
        clReleaseProgram
    )?;
    assert_eq!(info!(s, clGetProgramInfo(program.raw(), CL_PROGRAM_SOURCE)).text(), ADD.replace(") {", "){"));
    s.build_program(&program, "")?;
    assert_adds(s, &program)
}

fn queries(s: &Session) -> Result<()> {
    let program = s.program("kernel void first() {} void helper() {} kernel void second() {}")?;
    assert_eq!(status(s, &program)?, CL_BUILD_NONE);
    assert_refused(s.kernel(&program, "first"), CL_INVALID_PROGRAM_EXECUTABLE);
    s.build_program(&program, "-D UNUSED=1")?;
    let query = |name| anyhow::Ok(info!(s, clGetProgramInfo(program.raw(), name)));
    assert_eq!(status(s, &program)?, CL_BUILD_SUCCESS);
    assert_eq!(s.build_info(&program, CL_PROGRAM_BUILD_OPTIONS)?.text(), "-D UNUSED=1");
    assert_eq!(
        s.build_info(&program, CL_PROGRAM_BINARY_TYPE)?.value::<u32>(),
        CL_PROGRAM_BINARY_TYPE_EXECUTABLE
    );
    assert_eq!(query(CL_PROGRAM_CONTEXT)?.handle(), s.context.raw());
    assert_eq!(query(CL_PROGRAM_DEVICES)?.handle(), s.device.id());
    assert_eq!(query(CL_PROGRAM_NUM_KERNELS)?.value::<usize>(), 2);
    assert!(["first;second", "second;first"].contains(&query(CL_PROGRAM_KERNEL_NAMES)?.text().as_str()));
    Ok(())
}

fn failed_build_can_be_mended(s: &Session) -> Result<()> {
    let program = s.program(&ADD.replace("+=", "OPERATOR"))?;
    assert_refused(s.build_program(&program, ""), CL_BUILD_PROGRAM_FAILURE);
    assert_eq!(status(s, &program)?, CL_BUILD_ERROR);
    assert!(s.build_log(&program)?.contains("error"));
    s.build_program(&program, "-DOPERATOR=+=")?;
    assert_adds(s, &program)
}

fn bad_options(s: &Session) -> Result<()> {
    assert_refused(s.build(ADD, "-no-such-option"), CL_INVALID_BUILD_OPTIONS);
    Ok(())
}

fn no_rebuild_under_a_kernel(s: &Session) -> Result<()> {
    let program = s.build(ADD, "")?;
    let kernel = s.kernel(&program, "add")?;
    assert_refused(s.build_program(&program, ""), CL_INVALID_OPERATION);
    drop(kernel);
    s.build_program(&program, "")?;
    Ok(())
}

fn binary_loads_in_another_context(s: &Session) -> Result<()> {
    let bytes = binary(s, &s.build(&ADD.replace("+=", "OPERATOR"), "-DOPERATOR=+=")?)?;
    let other = Session::new(s.device, 0)?;
    let program = from_binary(&other, &bytes)?;
    other.build_program(&program, "")?;
    assert_adds(&other, &program)
}

fn foreign_binary(s: &Session) -> Result<()> {
    assert_refused(from_binary(s, &[0x5a; 100]), CL_INVALID_BINARY);
    Ok(())
}

fn damaged_binary(s: &Session) -> Result<()> {
    need(s, "vulcl")?;
    let mut bytes = binary(s, &s.build(ADD, "")?)?;
    let middle = bytes.len() / 2;
    assert_refused(from_binary(s, &bytes[..middle]), CL_INVALID_BINARY);
    bytes[middle] ^= 1;
    assert_refused(from_binary(s, &bytes), CL_INVALID_BINARY);
    Ok(())
}

fn compile_and_link(s: &Session) -> Result<()> {
    let header = s.program("int sum(int a, int b);")?;
    let caller = "#include \"lib/sum.h\"\nkernel void add(global int *data, int amount) {\n\
                  data[get_global_id(0)] = sum(data[get_global_id(0)], amount); }";
    let units = [s.program(caller)?, s.program("int sum(int a, int b) { return a + b; }")?];
    let units = units.each_ref().map(Object::raw);
    for unit in units {
        expect!(
            s,
            clCompileProgram(
                unit,
                0,
                null(),
                null(),
                1,
                &header.raw(),
                &mut c"lib/sum.h".as_ptr(),
                None,
                null_mut()
            )
        );
    }
    let program = create!(
        s,
        clLinkProgram(s.context.raw(), 0, null(), null(), 2, units.as_ptr(), None, null_mut()),
        clReleaseProgram
    )?;
    assert_adds(s, &program)
}

fn build_callback(s: &Session) -> Result<()> {
    use std::sync::{OnceLock, atomic::AtomicUsize};
    static CALLED: OnceLock<[usize; 2]> = OnceLock::new();
    static DATA: AtomicUsize = AtomicUsize::new(0);
    extern "C" fn notify(program: Handle, data: Handle) {
        CALLED.get_or_init(|| [program as usize, data as usize]);
    }
    let program = s.program(ADD)?;
    expect!(s, clBuildProgram(program.raw(), 1, &s.device.id(), null(), Some(notify), DATA.as_ptr().cast()));
    assert_eq!(*CALLED.wait(), [program.raw() as usize, DATA.as_ptr() as usize]);
    assert_adds(s, &program)
}

fn builds_after_unloading_the_compiler(s: &Session) -> Result<()> {
    expect!(s, clUnloadPlatformCompiler(s.device.platform()));
    assert_adds(s, &s.build(ADD, "")?)
}
