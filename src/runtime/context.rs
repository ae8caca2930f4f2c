//! Contexts: a set of devices that share objects.

use std::sync::Arc;

use super::address::Directory;
use super::callbacks::{self, Callback, Destructors};
use super::engine::Engine;
use super::host::Shadows;
use super::{Device, Error, Result};

/// Receives a sentence for each error.
pub(crate) type Listener = Box<dyn Fn(&str) + Send + Sync>;

/// Devices that share buffers, programs and events.
#[derive(Clone)]
pub struct Context(Arc<Inner>);

struct Inner {
    devices: Vec<Device>,
    engines: Vec<Arc<Engine>>,
    listener: Option<Listener>,
    shadows: Arc<Shadows>,
    directory: Directory,
    destructors: Destructors,
}

impl PartialEq for Context {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Context {
    /// Opens `devices`. One that is listed twice counts once.
    pub fn new(devices: &[Device]) -> Result<Self> {
        Self::with_listener(devices, None)
    }

    pub(crate) fn with_listener(listed: &[Device], listener: Option<Listener>) -> Result<Self> {
        let mut devices = Vec::new();
        for device in listed {
            if !devices.contains(device) {
                devices.push(device.clone());
            }
        }
        if !(1..=64).contains(&devices.len()) {
            return Err(Error::value("the number of devices", devices.len(), "a context has from 1 to 64"));
        }
        let engines = devices.iter().map(Device::engine).collect::<Result<_>>()?;
        Ok(Self(Arc::new(Inner {
            devices,
            engines,
            listener,
            shadows: Arc::default(),
            directory: Directory::default(),
            destructors: Destructors::default(),
        })))
    }

    pub fn devices(&self) -> &[Device] {
        &self.0.devices
    }

    /// A device's index in the context, by which objects keep what they have for it.
    pub(super) fn slot(&self, device: &Device) -> Result<usize> {
        let slot = self.0.devices.iter().position(|member| member == device);
        slot.ok_or_else(|| Error::ForeignDevice { device: device.name().into(), owner: "context" })
    }

    pub(crate) fn check_member(&self, device: &Device) -> Result<()> {
        self.slot(device).map(drop)
    }

    pub(super) fn engine(&self, slot: usize) -> &Arc<Engine> {
        &self.0.engines[slot]
    }

    pub(super) fn has_one_device(&self) -> bool {
        self.0.devices.len() == 1
    }

    pub(super) fn shadows(&self) -> &Arc<Shadows> {
        &self.0.shadows
    }

    pub(super) fn directory(&self) -> &Directory {
        &self.0.directory
    }

    pub(super) fn check_owns(&self, owner: &Context, name: &'static str) -> Result<()> {
        if self == owner { Ok(()) } else { Err(Error::ForeignContext(name)) }
    }

    pub(crate) fn on_drop(&self, callback: Callback) {
        self.0.destructors.push(callback);
    }

    /// Tells the listener, on this thread.
    pub(crate) fn notify(&self, sentence: &str) {
        if let Some(listener) = &self.0.listener {
            listener(sentence);
        }
    }

    /// Logs something that went wrong outside any call, and tells the listener.
    pub(super) fn report(&self, sentence: String) {
        log::error!("{sentence}");
        if self.0.listener.is_some() {
            let context = self.clone();
            callbacks::post(Box::new(move || context.notify(&sentence)));
        }
    }
}
