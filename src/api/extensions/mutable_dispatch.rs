//! `cl_khr_command_buffer_mutable_dispatch`.

use std::collections::BTreeMap;
use std::ffi::c_void;

use opencl_sys::*;

use super::command_buffer::ClCommandBuffer;
use super::{Extension, functions};
use crate::api::abi::args::{UserPointer, list, sizes};
use crate::api::abi::error::{Result, refuse};
use crate::api::abi::handle::{self, Handle, HandleType, Shared};
use crate::api::abi::info::{Answer, IfKnown, unknown, version};
use crate::api::abi::properties::Properties;
use crate::api::core::kernel::{self, ClKernel};
use crate::api::core::svm;
use crate::runtime::{CommandBufferStatus, Context, Device, Error, NdRange, RecordedLaunch};

pub(super) const EXTENSION: Extension = Extension {
    names: &[("cl_khr_command_buffer_mutable_dispatch", version(0, 9, 5))],
    function,
    device_info,
    ..Extension::EMPTY
};

functions! {
    clUpdateMutableCommandsKHR(buffer: Handle, count: cl_uint, types: *const cl_uint, configs: *const ConstData) -> status =
        update(buffer, count, types, configs);
    clGetMutableCommandInfoKHR(command: Handle, name: cl_uint) -> query(answer) = info(command, name, answer);
}

fn device_info(_: &Device, name: cl_device_info, answer: Answer) -> IfKnown {
    (name == CL_DEVICE_MUTABLE_DISPATCH_CAPABILITIES_KHR).then(|| answer.ulong(ALL_FIELDS))
}

const OFFSET: cl_bitfield = CL_MUTABLE_DISPATCH_GLOBAL_OFFSET_KHR;
const GLOBAL: cl_bitfield = CL_MUTABLE_DISPATCH_GLOBAL_SIZE_KHR;
const LOCAL: cl_bitfield = CL_MUTABLE_DISPATCH_LOCAL_SIZE_KHR;
const EXEC_INFO: cl_bitfield = CL_MUTABLE_DISPATCH_EXEC_INFO_KHR;
pub const ARGUMENTS: cl_bitfield = CL_MUTABLE_DISPATCH_ARGUMENTS_KHR;
pub const ALL_FIELDS: cl_bitfield = OFFSET | GLOBAL | LOCAL | ARGUMENTS | EXEC_INFO;

/// A recorded launch.
pub struct ClCommand {
    /// The command-buffer that owns this.
    buffer: UserPointer,
    point: u32,
    kernel: Shared<ClKernel>,
    /// What may be updated.
    fields: cl_bitfield,
    properties: Properties,
}

impl HandleType for ClCommand {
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
        properties: Properties,
    ) -> Self {
        Self { buffer: UserPointer::new(buffer), point, kernel, fields, properties }
    }
}

unsafe fn apply(
    config: &cl_mutable_dispatch_config_khr,
    allowed: cl_bitfield,
    dispatch: &mut RecordedLaunch,
) -> Result {
    // SAFETY: they are the application's lists.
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
            svm::set_exec_info(
                kernel,
                info.param_name,
                info.param_value_size,
                info.param_value,
                super::set_exec_info,
            )?;
        }
        dispatch.range = updated_range(config, &dispatch.range)?;
    }
    Ok(())
}

unsafe fn updated_range(config: &cl_mutable_dispatch_config_khr, old: &NdRange) -> Result<NdRange> {
    let NdRange { dimensions, offset, global, local } = *old;
    let dimensions = if config.work_dim == 0 { dimensions } else { config.work_dim as usize };
    if dimensions > 3 {
        return Err(Error::WorkDimension(dimensions).into());
    }
    // SAFETY: each of the application's lists has a size for each dimension.
    let new = |list| unsafe { sizes(list, dimensions) };
    kernel::range_of(
        dimensions,
        new(config.global_work_size).unwrap_or(global),
        new(config.local_work_size).or(local),
        new(config.global_work_offset).or(Some(offset)),
    )
}

unsafe fn update(
    buffer: Handle,
    count: cl_uint,
    types: *const cl_uint,
    configs: *const *const c_void,
) -> Result {
    // SAFETY: it is the application's handle.
    let object = unsafe { handle::get::<ClCommandBuffer>(buffer) }?;
    if !object.is_mutable() || object.buffer.status() == CommandBufferStatus::Recording {
        return refuse(
            CL_INVALID_OPERATION,
            "only a mutable command-buffer can be updated, once it is finalized",
        );
    }
    let _updating = object.commands.lock();
    let mut changes = BTreeMap::new();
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

unsafe fn info(command: Handle, name: cl_uint, answer: Answer) -> Result {
    // SAFETY: it is the application's handle, and a command lives no longer than its command-buffer.
    let (command, object) = unsafe {
        let command = handle::get::<ClCommand>(command)?;
        (command, handle::get::<ClCommandBuffer>(command.buffer.get())?)
    };
    let NdRange { dimensions, offset, global, local } = object.buffer.dispatch(command.point).range;
    let list = |sizes: [u64; 3]| answer.list(&sizes.map(|size| size as usize)[..dimensions]);
    match name {
        CL_MUTABLE_COMMAND_COMMAND_QUEUE_KHR => answer.of(object.queue.handle()),
        CL_MUTABLE_COMMAND_COMMAND_BUFFER_KHR => answer.of(command.buffer.get()),
        CL_MUTABLE_COMMAND_COMMAND_TYPE_KHR => answer.uint(CL_COMMAND_NDRANGE_KERNEL),
        CL_MUTABLE_COMMAND_PROPERTIES_ARRAY_KHR => answer.list(&command.properties.0),
        CL_MUTABLE_DISPATCH_KERNEL_KHR => answer.of(command.kernel.handle()),
        CL_MUTABLE_DISPATCH_DIMENSIONS_KHR => answer.uint(dimensions as cl_uint),
        CL_MUTABLE_DISPATCH_GLOBAL_WORK_OFFSET_KHR => list(offset),
        CL_MUTABLE_DISPATCH_GLOBAL_WORK_SIZE_KHR => list(global),
        CL_MUTABLE_DISPATCH_LOCAL_WORK_SIZE_KHR => list(local.unwrap_or_default()),
        _ => unknown(name),
    }
}
