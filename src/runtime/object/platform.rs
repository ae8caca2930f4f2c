//! The platform: finding and choosing devices.

use std::sync::OnceLock;

use super::Device;
use super::device::{HOST_EXTENSIONS, version_with};
use crate::compiler::{Features, Target};
use crate::runtime::error::Result;
use crate::settings::{self, settings};
use crate::vulkan::{self, Adapter, LeftOut};
use crate::{logger, system};

/// Prepares the process for its first device.
pub fn initialize() {
    static ONCE: std::sync::Once = std::sync::Once::new();
    ONCE.call_once(|| {
        if std::env::var_os("VULCL_LOG").is_some() {
            logger::log_to_stderr();
        }
        system::watch_for_fork();
    });
}

/// All of this machine's Vulkan devices.
pub struct Platform {
    devices: Vec<Device>,
    left_out: Vec<LeftOut>,
}

impl Platform {
    /// The platform. The first call loads Vulkan and reads the `VULCL_*` settings.
    pub fn get() -> &'static Self {
        static PLATFORM: OnceLock<Platform> = OnceLock::new();
        PLATFORM.get_or_init(|| {
            initialize();
            let platform = Self::discover();
            for device in &platform.devices {
                log::info!("device: {} ({})", device.name(), device.driver());
            }
            for LeftOut { name, reason } in &platform.left_out {
                log::info!("left out: {name}: {reason}");
            }
            platform
        })
    }

    fn discover() -> Self {
        let nothing = |name: &str, reason| Self {
            devices: vec![],
            left_out: vec![LeftOut { name: name.into(), reason }],
        };
        let wrong_setting = |reason| {
            log::error!("{reason}");
            nothing("every device", reason)
        };
        if !settings::complaints().is_empty() {
            return wrong_setting(settings::complaints().join("; "));
        }
        let (mut adapters, mut left_out) = (Vec::new(), Vec::new());
        match vulkan::adapters() {
            Ok(found) => found.into_iter().for_each(|found| match found {
                Ok(adapter) => adapters.push(adapter),
                Err(rejected) => left_out.push(rejected),
            }),
            Err(reason) => {
                // An application sees only that the platform has no device.
                log::error!("{reason}");
                return nothing("Vulkan", reason);
            }
        }
        adapters.sort_by_key(|adapter| adapter.kind);
        let chosen = match choose(&adapters, &settings().devices) {
            Ok(chosen) => chosen,
            Err(reason) => return wrong_setting(reason),
        };
        left_out.extend(adapters.iter().enumerate().filter(|(index, _)| !chosen.contains(index)).map(
            |(_, adapter)| LeftOut {
                name: adapter.name.clone(),
                reason: "VULCL_DEVICES does not name it".into(),
            },
        ));
        let device = |index: usize| Device::new(adapters[index].clone().probed());
        Self { devices: chosen.into_iter().map(device).collect(), left_out }
    }

    /// The devices, real GPUs first.
    pub fn devices(&self) -> &[Device] {
        &self.devices
    }

    /// The Vulkan devices that are not offered, each with the reason.
    pub fn left_out(&self) -> &[LeftOut] {
        &self.left_out
    }

    /// The OpenCL version, as in `__OPENCL_VERSION__`. No device's is newer.
    pub(crate) fn version() -> u32 {
        version_with(&[&HOST_EXTENSIONS[..], &Target::default().extensions()].concat())
    }

    /// The extensions that every device has. Loaders ask this of every platform in every process, so the
    /// answer must not need Vulkan.
    pub(crate) fn extensions() -> Vec<&'static str> {
        let barest = Target { features: Features::empty(), ..Target::default() };
        HOST_EXTENSIONS.into_iter().chain(barest.extensions()).collect()
    }
}

/// The indexes of the adapters that `wishes` name.
fn choose(adapters: &[Adapter], wishes: &[String]) -> Result<Vec<usize>, String> {
    if wishes.is_empty() || adapters.is_empty() {
        return Ok((0..adapters.len()).collect());
    }
    let mut chosen = Vec::new();
    for wish in wishes {
        let before = chosen.len();
        match wish.parse::<usize>() {
            Ok(index) if index < adapters.len() => chosen.push(index),
            // A large number, such as 4090, is part of a name.
            Ok(..100) => {}
            _ => chosen.extend(
                (0..adapters.len())
                    .filter(|&index| adapters[index].name.to_lowercase().contains(&wish.to_lowercase())),
            ),
        }
        if chosen.len() == before {
            let names: Vec<_> =
                adapters.iter().enumerate().map(|(i, adapter)| format!("{i}: {}", adapter.name)).collect();
            return Err(format!("VULCL_DEVICES names `{wish}`, but the devices are {}", names.join(", ")));
        }
    }
    Ok(chosen)
}
