//! `vulcl info`: the devices, and why any Vulkan device is not among them.

use crate::client::{Device, Driver};
use anyhow::Result;
use indicatif::HumanBytes;
use opencl_sys::*;

const INSTALL: &str = "\
vulcl needs the Vulkan loader and a Vulkan driver. On Debian or Ubuntu:
    sudo apt install libvulkan1 mesa-vulkan-drivers
That covers AMD and Intel GPUs, and lavapipe, which runs on the CPU. NVIDIA's comes with its GPU driver.";

pub fn run() -> Result<u8> {
    println!("vulcl {}", env!("CARGO_PKG_VERSION"));
    let devices = Driver::default().devices()?;
    for (index, device) in devices.iter().enumerate() {
        println!("\nDevice {index}: {}", device.info(CL_DEVICE_NAME)?.text());
        for (name, value) in describe(device)? {
            println!("  {name:<16}{value}");
        }
    }
    if devices.is_empty() {
        println!("\nThere is no usable device.\n{INSTALL}");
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
        ("Driver", text(CL_DRIVER_VERSION)?),
        ("Global memory", bytes(CL_DEVICE_GLOBAL_MEM_SIZE)?),
        ("Largest buffer", bytes(CL_DEVICE_MAX_MEM_ALLOC_SIZE)?),
        ("Local memory", bytes(CL_DEVICE_LOCAL_MEM_SIZE)?),
        ("Work-group", format!("{group} work-items, at most {sides:?}")),
        ("Extensions", text(CL_DEVICE_EXTENSIONS)?),
    ])
}
