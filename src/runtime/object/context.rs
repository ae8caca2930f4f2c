//! Contexts: a set of devices that share objects.

use std::sync::Arc;

use super::address::Directory;
use super::callbacks::{self, Callback, Destructors};
use super::engine::Engine;
use super::host::Shadows;
use super::{Device, Error, Result};
use crate::compiler::Target;
use crate::settings::settings;

/// Receives a sentence for each error.
pub(crate) type Listener = Box<dyn Fn(&str) + Send + Sync>;

/// How far a context trusts its programs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ContextOptions {
    /// Checked mode: a kernel's stray access reads zero or writes nothing, and fails its event with
    /// [`Error::Stray`]. New memory starts zeroed. `VULCL_CHECK=1` turns it on for every context.
    pub checked: bool,
    /// `#include` finds only the headers that are given by content, and never looks in the file system.
    pub no_file_access: bool,
}

impl ContextOptions {
    /// For programs that may be hostile: checked, and with no access to files.
    pub const UNTRUSTED: Self = Self { checked: true, no_file_access: true };
}

/// Devices that share buffers, programs and events.
#[derive(Clone)]
pub struct Context(Arc<Inner>);

struct Inner {
    devices: Vec<Device>,
    engines: Vec<Arc<Engine>>,
    options: ContextOptions,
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
        Self::with_options(devices, ContextOptions::default())
    }

    /// The same, in checked mode or with no access to files.
    pub fn with_options(devices: &[Device], options: ContextOptions) -> Result<Self> {
        Self::with_listener(devices, options, None)
    }

    pub(crate) fn with_listener(
        listed: &[Device],
        options: ContextOptions,
        listener: Option<Listener>,
    ) -> Result<Self> {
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
            options: ContextOptions { checked: options.checked || settings().check, ..options },
            listener,
            shadows: Arc::default(),
            directory: Directory::default(),
            destructors: Destructors::default(),
        })))
    }

    /// The devices, in the order in which they were given.
    pub fn devices(&self) -> &[Device] {
        &self.0.devices
    }

    /// The options in force.
    pub fn options(&self) -> ContextOptions {
        self.0.options
    }

    /// What this context's programs are compiled for.
    pub(super) fn target(&self, device: &Device) -> Target {
        let ContextOptions { checked, no_file_access } = self.0.options;
        Target { checks: checked, reads_files: !no_file_access, ..device.target().clone() }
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
