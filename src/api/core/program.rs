//! Programs. Builds finish before their call returns, and so do their callbacks.

use std::ffi::{CStr, c_char, c_void};

use opencl_sys::*;

use super::context::{ClContext, ObjectCallback};
use super::{device, platform};
use crate::api::abi::args::{UserPointer, check_user_data, list, put, required_list, text};
use crate::api::abi::error::{Result, code, refuse};
use crate::api::abi::handle::{self, Handle, HandleType, Shared};
use crate::api::abi::info::{Answer, unknown};
use crate::runtime::{self, BuildStatus, Context, Device, Error, Program, ProgramKind, SourceFile};

pub struct ClProgram {
    pub program: Program,
    pub context: Shared<ClContext>,
}

impl HandleType for ClProgram {
    const TAG: &[u8; 8] = b"program ";
    const NAME: &str = "program";
    const INVALID: cl_int = CL_INVALID_PROGRAM;

    fn context(&self) -> Option<&Context> {
        Some(self.program.context())
    }
}

unsafe fn get(program: Handle) -> Result<Program> {
    // SAFETY: it is the application's handle.
    Ok(unsafe { handle::get::<ClProgram>(program) }?.program.clone())
}

pub unsafe fn create_with_source(
    context: Handle,
    count: cl_uint,
    strings: *const *const c_char,
    lengths: *const usize,
) -> Result<Handle> {
    // SAFETY: they are the application's arguments. A string with no length, or a length of zero, ends with NUL.
    unsafe {
        let context = handle::get::<ClContext>(context)?.share();
        let mut source = Vec::new();
        for (index, &string) in required_list("strings", strings, count)?.iter().enumerate() {
            if string.is_null() {
                return refuse(CL_INVALID_VALUE, format!("strings[{index}] is null"));
            }
            let length = if lengths.is_null() { 0 } else { *lengths.add(index) };
            let bytes = match length {
                0 => CStr::from_ptr(string).to_bytes(),
                _ => std::slice::from_raw_parts(string.cast(), length),
            };
            // Applications often count the terminator in the length.
            let end = bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
            source.extend_from_slice(&bytes[..end]);
        }
        Ok(handle::create(ClProgram { program: Program::from_source(&context.context, source), context }))
    }
}

/// The bytes behind a pointer that cannot be null.
unsafe fn bytes<'a>(name: &'static str, start: *const c_void, size: usize) -> Result<&'a [u8]> {
    if start.is_null() {
        return Err(Error::Null(name).into());
    }
    // SAFETY: the application says that so many bytes are there.
    Ok(unsafe { std::slice::from_raw_parts(start.cast(), size) })
}

pub unsafe fn create_with_il(context: Handle, il: *const c_void, size: usize) -> Result<Handle> {
    // SAFETY: they are the application's arguments.
    let (context, il) = unsafe { (handle::get::<ClContext>(context)?.share(), bytes("il", il, size)?) };
    Ok(handle::create(ClProgram { program: Program::from_spirv(&context.context, il)?, context }))
}

pub unsafe fn specialize(program: Handle, id: cl_uint, size: usize, value: *const c_void) -> Result {
    // SAFETY: it is the application's handle.
    let program = unsafe { get(program) }?;
    program.spirv().ok_or(Error::NotSpirv)?;
    // SAFETY: they are the application's arguments.
    Ok(program.specialize(id, unsafe { bytes("spec_value", value, size) }?)?)
}

pub unsafe fn create_with_binary(
    context: Handle,
    count: cl_uint,
    devices: *const Handle,
    lengths: *const usize,
    binaries: *const *const u8,
    statuses: *mut cl_int,
) -> Result<Handle> {
    // SAFETY: they are the application's arguments, and each list has an entry for each device.
    unsafe {
        let context = handle::get::<ClContext>(context)?.share();
        let devices = device::get_all(required_list("device_list", devices, count)?)?;
        let binaries =
            required_list("binaries", binaries, count)?.iter().zip(required_list("lengths", lengths, count)?);
        let mut given = Vec::new();
        for (device, (&start, &length)) in devices.into_iter().zip(binaries) {
            given.push((
                device,
                if start.is_null() { &[][..] } else { std::slice::from_raw_parts(start, length) },
            ));
        }
        let program = Program::from_binaries(&context.context, &given, |index, error| {
            if !statuses.is_null() {
                put(statuses.add(index), error.map_or(CL_SUCCESS, code));
            }
        })?;
        Ok(handle::create(ClProgram { program, context }))
    }
}

pub unsafe fn create_with_built_in_kernels(
    context: Handle,
    count: cl_uint,
    devices: *const Handle,
) -> Result<Handle> {
    // SAFETY: they are the application's arguments.
    let (context, devices) = unsafe {
        (handle::get::<ClContext>(context)?, device::get_all(required_list("device_list", devices, count)?)?)
    };
    devices.iter().try_for_each(|device| context.context.check_member(device))?;
    refuse(CL_INVALID_VALUE, "the devices have no built-in kernels")
}

/// The arguments that building, compiling and linking share.
pub struct BuildCall {
    pub count: cl_uint,
    pub devices: *const Handle,
    pub options: *const c_char,
    pub notify: ObjectCallback,
    pub user_data: *mut c_void,
}

impl BuildCall {
    /// The devices, which are `all` if none are listed, and the options.
    unsafe fn decode(&self, all: &[Device]) -> Result<(Vec<Device>, String)> {
        check_user_data(&self.notify, self.user_data)?;
        // SAFETY: they are the application's arguments.
        let (listed, options) =
            unsafe { (device::get_all(list("device_list", self.devices, self.count)?)?, text(self.options)) };
        Ok((if listed.is_empty() { all.into() } else { listed }, options.unwrap_or_default().into()))
    }

    /// Calls back if a build took place.
    unsafe fn finish(&self, program: Handle, result: runtime::Result<()>) -> Result {
        if let Some(notify) = self.notify
            && !matches!(result, Err(Error::Operation(_) | Error::ForeignDevice { .. }))
        {
            // SAFETY: the program has just been built. A link that could not begin has none.
            let kept = unsafe { handle::get::<ClProgram>(program) }.ok().map(|program| program.share());
            let user_data = UserPointer::new(self.user_data);
            // SAFETY: it is the application's callback, with its own data and a handle that is kept alive for it.
            runtime::call_back(Box::new(move || unsafe { notify(handle::or_null(&kept), user_data.get()) }));
        }
        Ok(result?)
    }
}

pub unsafe fn build(handle: Handle, call: BuildCall) -> Result {
    // SAFETY: they are the application's arguments.
    unsafe {
        let program = get(handle)?;
        let (devices, options) = call.decode(program.devices())?;
        call.finish(handle, program.build_for(&devices, &options))
    }
}

pub unsafe fn compile(
    handle: Handle,
    call: BuildCall,
    count: cl_uint,
    headers: *const Handle,
    names: *const *const c_char,
) -> Result {
    // SAFETY: they are the application's arguments.
    unsafe {
        let program = get(handle)?;
        let (devices, options) = call.decode(program.devices())?;
        let named =
            list("input_headers", headers, count)?.iter().zip(list("header_include_names", names, count)?);
        let named = named
            .map(|(&header, &name)| Ok((text(name).ok_or(Error::Null("a header's name"))?, get(header)?)));
        let named = named.collect::<Result<Vec<_>>>()?;
        let headers = named.iter().map(|(name, header)| {
            Ok(SourceFile { name, bytes: header.source().ok_or(Error::Operation("a header has no source"))? })
        });
        call.finish(handle, program.compile(&devices, &options, &headers.collect::<Result<Vec<_>>>()?))
    }
}

/// A link that fails still leaves a program in `made`, since only that can give the log.
pub unsafe fn link(
    context: Handle,
    call: BuildCall,
    count: cl_uint,
    inputs: *const Handle,
    made: &mut Handle,
) -> Result {
    // SAFETY: they are the application's arguments.
    unsafe {
        let context = handle::get::<ClContext>(context)?.share();
        let (devices, options) = call.decode(context.context.devices())?;
        let inputs = required_list("input_programs", inputs, count)?
            .iter()
            .map(|&input| get(input))
            .collect::<Result<Vec<_>>>()?;
        let (program, result) = Program::link(&context.context, &devices, &options, &inputs)?;
        if let Err(error @ Error::LinkOptions(_)) = result {
            return Err(error.into());
        }
        *made = handle::create(ClProgram { program, context });
        call.finish(*made, result)
    }
}

pub unsafe fn info(program: Handle, name: cl_program_info, answer: Answer) -> Result {
    // SAFETY: it is the application's handle.
    let object = unsafe { handle::get::<ClProgram>(program) }?;
    let (program, devices) = (&object.program, object.program.devices());
    let binaries =
        || devices.iter().map(|device| Ok(program.build_on(device)?.binary())).collect::<Result<Vec<_>>>();
    match name {
        CL_PROGRAM_REFERENCE_COUNT => answer.uint(object.reference_count()),
        CL_PROGRAM_CONTEXT => answer.of(object.context.handle()),
        CL_PROGRAM_NUM_DEVICES => answer.uint(devices.len() as cl_uint),
        CL_PROGRAM_DEVICES => answer.list(&platform::device_handles(devices)),
        CL_PROGRAM_SOURCE => answer.text(program.source().unwrap_or_default()),
        CL_PROGRAM_IL => answer.list(program.spirv().unwrap_or_default()),
        CL_PROGRAM_BINARY_SIZES => answer.list(&binaries()?.iter().map(Vec::len).collect::<Vec<_>>()),
        CL_PROGRAM_BINARIES => {
            let Some(targets) = answer.reserve(devices.len() * size_of::<*mut u8>())? else { return Ok(()) };
            for (index, binary) in binaries()?.iter().enumerate() {
                // SAFETY: the application gave, for each device, null or room for the size that it was told.
                unsafe {
                    let target = targets.cast::<*mut u8>().add(index).read_unaligned();
                    if !target.is_null() {
                        target.copy_from_nonoverlapping(binary.as_ptr(), binary.len());
                    }
                }
            }
            Ok(())
        }
        CL_PROGRAM_NUM_KERNELS => answer.of(program.kernel_names()?.len()),
        CL_PROGRAM_KERNEL_NAMES => answer.text(program.kernel_names()?.join(";")),
        CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT | CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT => answer.flag(false),
        _ => unknown(name),
    }
}

pub unsafe fn build_info(
    program: Handle,
    device: Handle,
    name: cl_program_build_info,
    answer: Answer,
) -> Result {
    // SAFETY: they are the application's handles.
    let build = unsafe { get(program)?.build_on(&device::get(device)?) }?;
    match name {
        CL_PROGRAM_BUILD_STATUS => answer.of(match build.status {
            BuildStatus::None => CL_BUILD_NONE,
            BuildStatus::InProgress => CL_BUILD_IN_PROGRESS,
            BuildStatus::Failed => CL_BUILD_ERROR,
            BuildStatus::Succeeded => CL_BUILD_SUCCESS,
        }),
        CL_PROGRAM_BUILD_OPTIONS => answer.text(&build.options),
        CL_PROGRAM_BUILD_LOG => answer.text(&build.log),
        CL_PROGRAM_BINARY_TYPE => answer.uint(match build.kind() {
            None => CL_PROGRAM_BINARY_TYPE_NONE,
            Some(ProgramKind::Object) => CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT,
            Some(ProgramKind::Library) => CL_PROGRAM_BINARY_TYPE_LIBRARY,
            Some(ProgramKind::Executable) => CL_PROGRAM_BINARY_TYPE_EXECUTABLE,
        }),
        CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE => answer.size(build.variable_size()),
        _ => unknown(name),
    }
}
