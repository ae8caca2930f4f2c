//! Loads Vulkan, with the validation layer if asked, and lists its devices.

use std::ffi::{CStr, c_void};
use std::sync::Arc;

use ash::{ext, khr, vk};

use super::features::Offer;
use super::{Adapter, LeftOut};
use crate::settings::{Abilities, settings};
use crate::system::OTHER_VULKAN_LIBRARIES;

pub const VALIDATION_LAYER: &CStr = c"VK_LAYER_KHRONOS_validation";
const INSTALL_DRIVER: &str = "install your GPU's Vulkan driver, or lavapipe to run on the CPU (on Debian and \
                              Ubuntu: apt install mesa-vulkan-drivers)";

/// A Vulkan instance. We never destroy one: it is the host application's, or OpenCL may be called until the
/// process ends.
pub struct Instance {
    pub entry: ash::Entry,
    pub raw: ash::Instance,
    pub version: u32,
    /// Those of [`FOR_VULKAN_1_0`] that are known to be enabled.
    pub extensions: Vec<&'static CStr>,
}

/// What Vulkan 1.1 made core. A newer instance needs them too, for a device that has only Vulkan 1.0.
const FOR_VULKAN_1_0: [&CStr; 3] = [
    khr::get_physical_device_properties2::NAME,
    khr::device_group_creation::NAME,
    khr::external_memory_capabilities::NAME,
];

/// The newest version that we ask for.
fn wanted_version() -> u32 {
    let masked = settings().mask.abilities;
    if masked.contains(Abilities::VULKAN_1_1) {
        vk::API_VERSION_1_0
    } else if masked.contains(Abilities::VULKAN_1_2) {
        vk::API_VERSION_1_1
    } else {
        vk::API_VERSION_1_3
    }
}

/// Every Vulkan device in the loader's order, or why there is none.
pub fn adapters() -> Result<Vec<Result<Adapter, LeftOut>>, String> {
    let instance = Arc::new(Instance::new()?);
    // SAFETY: the instance is live.
    let handles = unsafe { instance.raw.enumerate_physical_devices() }.unwrap_or_default();
    if handles.is_empty() {
        return Err(format!("no Vulkan driver found a device: {INSTALL_DRIVER}"));
    }
    Ok(handles.into_iter().map(|handle| Adapter::new(&instance, handle)).collect())
}

/// The first of the system's Vulkan libraries that loads, or why the usual one does not.
fn load_vulkan() -> Result<ash::Entry, ash::LoadingError> {
    // SAFETY: loading a Vulkan library runs only its own initializers.
    unsafe {
        ash::Entry::load().or_else(|error| {
            OTHER_VULKAN_LIBRARIES.iter().find_map(|name| ash::Entry::load_from(name).ok()).ok_or(error)
        })
    }
}

impl Instance {
    fn new() -> Result<Self, String> {
        let entry = load_vulkan().map_err(|error| {
            format!(
                "the Vulkan loader is missing ({error}): install it (on Debian and Ubuntu: apt install \
                 libvulkan1), and {INSTALL_DRIVER}"
            )
        })?;
        // SAFETY: these queries have no preconditions.
        let (version, offered) = unsafe {
            (entry.try_enumerate_instance_version(), entry.enumerate_instance_extension_properties(None))
        };
        let version = version.ok().flatten().unwrap_or(vk::API_VERSION_1_0).min(wanted_version());
        let offered = offered.unwrap_or_default();
        let is_offered =
            |name: &&CStr| offered.iter().any(|offer| offer.extension_name_as_c_str() == Ok(name));
        let promoted: Vec<&CStr> = FOR_VULKAN_1_0.into_iter().filter(is_offered).collect();

        let (mut layers, mut extensions) =
            (Vec::new(), Vec::from_iter(promoted.iter().map(|name| name.as_ptr())));
        let mut flags = vk::InstanceCreateFlags::empty();
        let portability = khr::portability_enumeration::NAME;
        if is_offered(&portability) {
            extensions.push(portability.as_ptr());
            flags |= vk::InstanceCreateFlags::ENUMERATE_PORTABILITY_KHR;
        }
        let validate = settings().validate;
        if validate {
            layers.push(VALIDATION_LAYER.as_ptr());
            extensions.extend([ext::debug_utils::NAME.as_ptr(), ext::validation_features::NAME.as_ptr()]);
        }
        let application = vk::ApplicationInfo::default().engine_name(c"vulcl").api_version(version);
        let mut checks = vk::ValidationFeaturesEXT::default()
            .enabled_validation_features(&[vk::ValidationFeatureEnableEXT::SYNCHRONIZATION_VALIDATION]);
        let mut info = vk::InstanceCreateInfo::default()
            .flags(flags)
            .application_info(&application)
            .enabled_layer_names(&layers)
            .enabled_extension_names(&extensions);
        if validate {
            info = info.push_next(&mut checks);
        }
        // SAFETY: `info` and all that it points to outlive the call.
        let raw = unsafe { entry.create_instance(&info, None) }.map_err(|error| match error {
            vk::Result::ERROR_LAYER_NOT_PRESENT => {
                "VULCL_VALIDATE is set, but the Vulkan validation layer is \
                missing (on Debian and Ubuntu: apt install vulkan-validationlayers)"
                    .into()
            }
            _ => format!("Vulkan did not start ({error:?}): {INSTALL_DRIVER}"),
        })?;
        if validate {
            abort_on_messages(&entry, &raw)?;
        }
        Ok(Self { entry, raw, version, extensions: promoted })
    }

    fn extended_queries(&self) -> khr::get_physical_device_properties2::Instance {
        khr::get_physical_device_properties2::Instance::new(&self.entry, &self.raw)
    }

    /// # Safety
    /// The device is this instance's, has that offer, and knows every structure in the chain.
    pub unsafe fn features(
        &self,
        device: vk::PhysicalDevice,
        offer: &Offer,
        head: &mut vk::PhysicalDeviceFeatures2,
    ) {
        // SAFETY: the caller vouches for it.
        unsafe {
            if offer.version >= vk::API_VERSION_1_1 {
                self.raw.get_physical_device_features2(device, head);
            } else if offer.has_extended_queries() {
                self.extended_queries().get_physical_device_features2(device, head);
            } else {
                head.features = self.raw.get_physical_device_features(device);
            }
        }
    }

    /// Fills in the structures after the head.
    ///
    /// # Safety
    /// As for [`Self::features`].
    pub unsafe fn properties(
        &self,
        device: vk::PhysicalDevice,
        offer: &Offer,
        head: &mut vk::PhysicalDeviceProperties2,
    ) {
        // SAFETY: the caller vouches for it.
        unsafe {
            if offer.version >= vk::API_VERSION_1_1 {
                self.raw.get_physical_device_properties2(device, head);
            } else if offer.has_extended_queries() {
                self.extended_queries().get_physical_device_properties2(device, head);
            }
        }
    }
}

/// For an instance with the validation layer.
fn abort_on_messages(entry: &ash::Entry, raw: &ash::Instance) -> Result<(), String> {
    use vk::DebugUtilsMessageSeverityFlagsEXT as Severity;
    let info = vk::DebugUtilsMessengerCreateInfoEXT::default()
        .message_severity(Severity::WARNING | Severity::ERROR)
        .message_type(vk::DebugUtilsMessageTypeFlagsEXT::VALIDATION)
        .pfn_user_callback(Some(abort_on_message));
    // SAFETY: the extension is enabled, and the callback is a plain function.
    unsafe { ext::debug_utils::Instance::new(entry, raw).create_debug_utils_messenger(&info, None) }
        .map_err(|error| format!("validation messages cannot be received: {error:?}"))?;
    Ok(())
}

unsafe extern "system" fn abort_on_message(
    _: vk::DebugUtilsMessageSeverityFlagsEXT,
    _: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT,
    _: *mut c_void,
) -> vk::Bool32 {
    // SAFETY: the layer passes valid callback data.
    let (id, message) = unsafe { ((*data).message_id_name_as_c_str(), (*data).message_as_c_str()) };
    // NVIDIA's own libraries draw this warning, by asking a device for the functions of an instance.
    if id == Some(c"WARNING-vkGetDeviceProcAddr-device") {
        return vk::FALSE;
    }
    let message = message.unwrap_or_default();
    let line = format!("vulcl: validation: {}\n", message.to_string_lossy());
    // Written directly, so that a test harness cannot capture it and lose it in the abort.
    let _ = std::io::Write::write_all(&mut std::io::stderr(), line.as_bytes());
    std::process::abort()
}
