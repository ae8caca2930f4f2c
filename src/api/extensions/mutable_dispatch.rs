//! `cl_khr_command_buffer_mutable_dispatch`.

use std::collections::BTreeMap;
use std::ffi::c_void;

use opencl_sys::*;

use super::command_buffer::ClCommandBuffer;
use crate::api::abi::args::{Opaque, Properties, list};
use crate::api::abi::error::{Result, refuse};
use crate::api::abi::handle::{self, Handle, Kind, Shared};
use crate::api::abi::info::{Answer, unknown};
use crate::api::core::kernel::{self, ClKernel};
use crate::api::core::svm;
use crate::runtime::{Context, Dispatch, Error, NdRange, Stage};

const OFFSET: cl_bitfield = CL_MUTABLE_DISPATCH_GLOBAL_OFFSET_KHR;
const GLOBAL: cl_bitfield = CL_MUTABLE_DISPATCH_GLOBAL_SIZE_KHR;
const LOCAL: cl_bitfield = CL_MUTABLE_DISPATCH_LOCAL_SIZE_KHR;
const EXEC_INFO: cl_bitfield = CL_MUTABLE_DISPATCH_EXEC_INFO_KHR;
pub const ARGUMENTS: cl_bitfield = CL_MUTABLE_DISPATCH_ARGUMENTS_KHR;
pub const ALL_FIELDS: cl_bitfield = OFFSET | GLOBAL | LOCAL | ARGUMENTS | EXEC_INFO;

/// A recorded launch.
pub struct ClCommand {
    /// The command-buffer that owns this.
    buffer: Opaque,
    point: u32,
    kernel: Shared<ClKernel>,
    /// What may be updated.
    fields: cl_bitfield,
    properties: Properties<cl_properties>,
}

impl Kind for ClCommand {
    const TAG: &[u8; 8] = b"command ";
    const NAME: &str = "mutable command";
    const INVALID: cl_int = CL_INVALID_MUTABLE_COMMAND_KHR;

    fn context(&self) -> Option<&Context> {
        self.kernel.context()
    }
}

impl ClCommand {
    pub fn new(
        buffer: Handle,
        point: u32,
        kernel: Shared<ClKernel>,
        fields: cl_bitfield,
        properties: Properties<cl_properties>,
    ) -> Self {
        Self { buffer: Opaque::new(buffer), point, kernel, fields, properties }
    }
}

unsafe fn apply(
    config: &cl_mutable_dispatch_config_khr,
    allowed: cl_bitfield,
    dispatch: &mut Dispatch,
) -> Result {
    // SAFETY: they are the application's lists, and each list of sizes has one for each dimension.
    unsafe {
        let args = list("arg_list", config.arg_list, config.num_args)?;
        let pointers = list("arg_svm_list", config.arg_svm_list, config.num_svm_args)?;
        let infos = list("exec_info_list", config.exec_info_list, config.num_exec_infos)?;
        let changes = [
            (OFFSET, !config.global_work_offset.is_null(), "global offset"),
            (GLOBAL, !config.global_work_size.is_null(), "global size"),
            (LOCAL, !config.local_work_size.is_null(), "local size"),
            (ARGUMENTS, !args.is_empty() || !pointers.is_empty(), "arguments"),
            (EXEC_INFO, !infos.is_empty(), "execution information"),
        ];
        if let Some((.., what)) = changes.iter().find(|(field, changed, _)| *changed && allowed & field == 0)
        {
            return refuse(CL_INVALID_OPERATION, format!("the command was recorded with its {what} fixed"));
        }
        let kernel = &dispatch.kernel;
        for arg in args {
            kernel::set_arg_of(kernel, arg.arg_index as usize, arg.arg_size, arg.arg_value)?;
        }
        for arg in pointers {
            svm::set_arg(kernel, arg.arg_index, arg.arg_value)?;
        }
        for info in infos {
            svm::set_exec_info(kernel, info.param_name, info.param_value_size, info.param_value)?;
        }
        let (dimensions, offset, global, local) = dispatch.range.parts();
        let dimensions = if config.work_dim == 0 { dimensions } else { config.work_dim as usize };
        if dimensions > 3 {
            return Err(Error::WorkDimension(dimensions).into());
        }
        let sizes = |new: *const usize, old: Option<[u64; 3]>| match new.is_null() {
            true => old.map(|old| old[..dimensions].to_vec()),
            false => Some((0..dimensions).map(|axis| new.add(axis).read() as u64).collect()),
        };
        dispatch.range = NdRange::new(
            &sizes(config.global_work_size, Some(global)).unwrap_or_default(),
            sizes(config.local_work_size, local).as_deref(),
            sizes(config.global_work_offset, Some(offset)).as_deref(),
        )?;
    }
    Ok(())
}

pub unsafe fn update(
    buffer: Handle,
    count: cl_uint,
    types: *const cl_uint,
    configs: *const *const c_void,
) -> Result {
    // SAFETY: it is the application's handle.
    let object = unsafe { handle::get::<ClCommandBuffer>(buffer) }?;
    if !object.is_mutable() || object.buffer.stage() == Stage::Recording {
        return refuse(
            CL_INVALID_OPERATION,
            "only a mutable command-buffer can be updated, once it is finalized",
        );
    }
    let (_updating, mut changes) = (object.commands.lock(), BTreeMap::new());
    // SAFETY: they are the application's lists, and each configuration has the type that is given for it.
    unsafe {
        for (&kind, config) in
            list("config_types", types, count)?.iter().zip(list("configs", configs, count)?)
        {
            if kind != CL_STRUCTURE_TYPE_MUTABLE_DISPATCH_CONFIG_KHR {
                return Err(
                    Error::value("a type in config_types", kind, "only launches can be updated").into()
                );
            }
            let config = config.cast::<cl_mutable_dispatch_config_khr>().as_ref();
            let config = config.ok_or(Error::Null("an element of configs"))?;
            let command = handle::get::<ClCommand>(config.command)?;
            if command.buffer.get() != buffer {
                return refuse(
                    CL_INVALID_MUTABLE_COMMAND_KHR,
                    "the command belongs to another command-buffer",
                );
            }
            let dispatch =
                changes.entry(command.point).or_insert_with(|| object.buffer.dispatch(command.point));
            apply(config, command.fields, dispatch)?;
        }
    }
    Ok(object.buffer.update(changes)?)
}

pub unsafe fn info(command: Handle, name: cl_uint, answer: Answer) -> Result {
    // SAFETY: it is the application's handle, and a command lives no longer than its command-buffer.
    let (command, object) = unsafe {
        let command = handle::get::<ClCommand>(command)?;
        (command, handle::get::<ClCommandBuffer>(command.buffer.get())?)
    };
    let (dimensions, offset, global, local) = object.buffer.dispatch(command.point).range.parts();
    let sizes = |answer: Answer, sizes: [u64; 3]| answer.list(&sizes.map(|size| size as usize)[..dimensions]);
    match name {
        CL_MUTABLE_COMMAND_COMMAND_QUEUE_KHR => answer.of(object.queue.handle()),
        CL_MUTABLE_COMMAND_COMMAND_BUFFER_KHR => answer.of(command.buffer.get()),
        CL_MUTABLE_COMMAND_COMMAND_TYPE_KHR => answer.uint(CL_COMMAND_NDRANGE_KERNEL),
        CL_MUTABLE_COMMAND_PROPERTIES_ARRAY_KHR => answer.list(&command.properties.0),
        CL_MUTABLE_DISPATCH_KERNEL_KHR => answer.of(command.kernel.handle()),
        CL_MUTABLE_DISPATCH_DIMENSIONS_KHR => answer.uint(dimensions as cl_uint),
        CL_MUTABLE_DISPATCH_GLOBAL_WORK_OFFSET_KHR => sizes(answer, offset),
        CL_MUTABLE_DISPATCH_GLOBAL_WORK_SIZE_KHR => sizes(answer, global),
        CL_MUTABLE_DISPATCH_LOCAL_WORK_SIZE_KHR => sizes(answer, local.unwrap_or_default()),
        _ => unknown(name),
    }
}
