//! The platform and its devices.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::engine::{self, Engine};
use super::{DeviceKind, Error, LeftOut, Result, Sharing, callbacks, svm};
use crate::compiler::{Features, Target};
use crate::settings::{self, Abilities, settings};
use crate::system;
use crate::vulkan::{self, Adapter, Identity, Limits};

/// The extensions that are no part of OpenCL C.
const HOST_EXTENSIONS: [&str; 15] = [
    "cl_khr_icd",
    "cl_khr_create_command_queue",
    "cl_khr_extended_versioning",
    "cl_khr_il_program",
    "cl_khr_priority_hints",
    "cl_khr_spirv_extended_debug_info",
    "cl_khr_spirv_linkonce_odr",
    "cl_khr_spirv_no_integer_wrap_decoration",
    "cl_khr_spirv_queries",
    "cl_khr_suggested_local_work_size",
    "cl_khr_device_uuid",
    "cl_khr_command_buffer",
    "cl_khr_command_buffer_mutable_dispatch",
    "cl_ext_buffer_device_address",
    "cl_khr_semaphore",
];

/// What OpenCL 3.1 made core. With the sub-group extensions come sub-groups, and with the queries SPIR-V.
const CORE_IN_3_1: [&str; 9] = [
    "cl_khr_device_uuid",
    "cl_khr_extended_bit_ops",
    "cl_khr_integer_dot_product",
    "cl_khr_spirv_queries",
    "cl_khr_subgroup_extended_types",
    "cl_khr_subgroup_rotate",
    "cl_khr_subgroup_shuffle",
    "cl_khr_subgroup_shuffle_relative",
    "cl_khr_suggested_local_work_size",
];

/// The OpenCL version to report with these extensions, as in `__OPENCL_VERSION__`.
fn version_with(extensions: &[&str]) -> u32 {
    if CORE_IN_3_1.iter().all(|name| extensions.contains(name)) { settings().version } else { 300 }
}

/// Prepares the process for its first device.
pub(super) fn initialize() {
    static ONCE: std::sync::Once = std::sync::Once::new();
    ONCE.call_once(|| {
        if std::env::var_os("VULCL_LOG").is_some() {
            settings::log_to_stderr();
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
            Err(reason) => return nothing("Vulkan", reason),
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
        let device = |index: usize| Device::new(adapters[index].clone());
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

/// A Vulkan device that can run kernels.
#[derive(Clone)]
pub struct Device(Arc<Inner>);

struct Inner {
    adapter: Adapter,
    engine: Mutex<Option<Arc<Engine>>>,
    sharing: OnceLock<Option<Sharing>>,
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Device {
    fn new(mut adapter: Adapter) -> Self {
        adapter.target.version = version_with(&[&HOST_EXTENSIONS[..], &adapter.target.extensions()].concat());
        Self(Arc::new(Inner { adapter, engine: Mutex::default(), sharing: OnceLock::new() }))
    }

    /// A device around one that the host application made.
    pub(super) fn hosted(
        adapter: Adapter,
        open: impl FnOnce(&Adapter) -> Result<Arc<vulkan::Device>>,
    ) -> Result<Self> {
        let device = Self::new(adapter);
        *device.0.engine.lock() = Some(Engine::start(open(&device.0.adapter)?)?);
        Ok(device)
    }

    /// The name that the Vulkan driver gives the device.
    pub fn name(&self) -> &str {
        &self.0.adapter.name
    }

    /// The Vulkan driver's name and version.
    pub fn driver(&self) -> &str {
        &self.0.adapter.driver
    }

    /// What kind of processor it is.
    pub fn kind(&self) -> DeviceKind {
        self.0.adapter.kind
    }

    /// Bytes of global memory.
    pub fn memory_size(&self) -> u64 {
        self.limits().memory_size
    }

    /// The names of the device's OpenCL extensions.
    pub fn extensions(&self) -> Vec<&'static str> {
        let (memory, semaphores) = (self.imports_memory(), self.shares_semaphores());
        let optional = [
            ("cl_khr_pci_bus_info", self.identity().pci.is_some()),
            ("cl_khr_external_memory", memory),
            ("cl_khr_external_memory_opaque_fd", memory),
            ("cl_khr_external_semaphore", semaphores),
            ("cl_khr_external_semaphore_opaque_fd", semaphores),
        ];
        let optional = optional.into_iter().filter_map(|(name, offered)| offered.then_some(name));
        HOST_EXTENSIONS.into_iter().chain(optional).chain(self.target().extensions()).collect()
    }

    /// What the compiler knows about the device.
    #[doc(hidden)]
    pub fn target(&self) -> &Target {
        &self.0.adapter.target
    }

    pub(crate) fn limits(&self) -> &Limits {
        &self.0.adapter.limits
    }

    /// Whether applications are told that the device is a CPU.
    pub(crate) fn is_cpu(&self) -> bool {
        self.kind() == DeviceKind::Cpu && !settings().cpu_as_gpu
    }

    pub(crate) fn imports_memory(&self) -> bool {
        self.0.adapter.can(Abilities::EXTERNAL_MEMORY)
    }

    pub(crate) fn shares_semaphores(&self) -> bool {
        self.0.adapter.can(Abilities::EXTERNAL_SEMAPHORES) || system::Counter::EXISTS
    }

    pub(crate) fn identity(&self) -> &Identity {
        &self.0.adapter.identity
    }

    /// How the device can share addresses with the host. The first call opens it, to find out.
    pub(crate) fn sharing(&self) -> Result<Option<Sharing>> {
        if let Some(&known) = self.0.sharing.get() {
            return Ok(known);
        }
        let found = svm::probe(&*self.engine()?)?;
        Ok(*self.0.sharing.get_or_init(|| found))
    }

    pub(crate) fn vendor_id(&self) -> u32 {
        self.0.adapter.vendor_id
    }

    pub(crate) fn has_unified_memory(&self) -> bool {
        self.0.adapter.can(Abilities::UNIFIED_MEMORY)
    }

    /// Opens the device on first use.
    pub(super) fn engine(&self) -> Result<Arc<Engine>> {
        let mut engine = self.0.engine.lock();
        match &*engine {
            Some(engine) => Ok(engine.clone()),
            None if self.0.adapter.is_hosted => Err(Error::Operation("the device has been shut down")),
            None => Ok(engine.insert(Engine::start(vulkan::Device::open(&self.0.adapter)?)?).clone()),
        }
    }

    /// Waits for the device's work and callbacks, ends our threads, and destroys every Vulkan object that vulcl
    /// made on it. A device that was [adopted](crate::HostAdapter::adopt) is then the host's alone. One of the
    /// platform's opens again when it is next used.
    ///
    /// # Errors
    /// While a context of the device or anything made in one is alive, this fails and the device stays usable.
    pub fn shut_down(&self) -> Result<()> {
        let Some(engine) = self.0.engine.lock().clone() else { return Ok(()) };
        // Callbacks may be what holds the last objects, and may enqueue more.
        callbacks::end_thread()?;
        engine.drain();
        callbacks::end_thread()?;
        let mut open = self.0.engine.lock();
        // These are the device's, the thread's and ours.
        if Arc::strong_count(&engine) > 3 {
            return Err(Error::Operation(
                "the device still has a context, or an object that was made in one",
            ));
        }
        *open = None;
        engine.stop();
        Ok(())
    }
}

/// Lets queued work end before the process does. Until then our threads, and a CPU driver's own, use code and
/// data that the driver's exit handlers destroy.
pub(super) extern "C" fn settle_before_exit() {
    if system::is_forked() {
        return;
    }
    engine::engines().iter().for_each(|engine| engine.settle());
}

static DRIVERS_GONE: AtomicBool = AtomicBool::new(false);

/// Runs just before the exit handlers that a GPU's driver had registered when its device was opened.
pub(super) extern "C" fn note_drivers_gone() {
    DRIVERS_GONE.store(true, Ordering::Relaxed);
}

/// Whether the process is so far into its exit that a call into a driver may crash it. An application gets here
/// from a static destructor that is older than its first OpenCL call.
pub fn are_drivers_gone() -> bool {
    DRIVERS_GONE.load(Ordering::Relaxed)
}
