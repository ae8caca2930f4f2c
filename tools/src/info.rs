//! `vulcl info`: the devices, and why any Vulkan device is not among them.

use crate::client::{Device, Driver};
use anyhow::Result;
use indicatif::HumanBytes;
use opencl_sys::*;

pub fn run() -> Result<u8> {
    crate::system::end_on_broken_pipe();
    println!("vulcl {}", env!("CARGO_PKG_VERSION"));
    let devices = Driver::default().devices()?;
    for (index, (device, own)) in devices.iter().zip(vulcl::Platform::get().devices()).enumerate() {
        println!("\nDevice {index}: {}", own.name());
        println!("  {:<16}{}", "Vulkan driver", own.driver());
        for (name, value) in describe(device)? {
            println!("  {name:<16}{value}");
        }
    }
    for left_out in vulcl::Platform::get().left_out() {
        println!("\nLeft out: {}\n  {}", left_out.name, left_out.reason);
    }
    if devices.is_empty() {
        println!("\nThere is no usable device.");
    }
    Ok(devices.is_empty().into())
}

fn describe(device: &Device) -> Result<Vec<(&'static str, String)>> {
    let text = |name| device.info(name).map(|info| info.text());
    let bytes = |name| device.info(name).map(|info| HumanBytes(info.value()).to_string());
    let is_cpu = device.info(CL_DEVICE_TYPE)?.value::<u64>() & CL_DEVICE_TYPE_CPU != 0;
    let group = device.info(CL_DEVICE_MAX_WORK_GROUP_SIZE)?.value::<usize>();
    let sides = device.info(CL_DEVICE_MAX_WORK_ITEM_SIZES)?.list::<usize>();
    Ok(vec![
        ("Type", if is_cpu { "CPU" } else { "GPU" }.into()),
        ("Version", text(CL_DEVICE_VERSION)?),
        ("Profile", text(CL_DEVICE_PROFILE)?),
        ("Global memory", bytes(CL_DEVICE_GLOBAL_MEM_SIZE)?),
        ("Largest buffer", bytes(CL_DEVICE_MAX_MEM_ALLOC_SIZE)?),
        ("Local memory", bytes(CL_DEVICE_LOCAL_MEM_SIZE)?),
        ("Work-group", format!("{group} work-items, at most {sides:?}")),
        ("Extensions", text(CL_DEVICE_EXTENSIONS)?),
    ])
}
