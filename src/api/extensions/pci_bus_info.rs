//! `cl_khr_pci_bus_info`.

use opencl_sys::*;

use super::Extension;
use crate::api::abi::info::{Answer, IfKnown, version};
use crate::runtime::Device;

pub(super) const EXTENSION: Extension =
    Extension { names: &[("cl_khr_pci_bus_info", version(1, 0, 0))], device_info, ..Extension::EMPTY };

fn device_info(device: &Device, name: cl_device_info, answer: Answer) -> IfKnown {
    let address = device.identity().pci?;
    (name == CL_DEVICE_PCI_BUS_INFO_KHR).then(|| answer.of(address))
}
