//! Shader modules, and the compute pipelines specialized from them.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use ash::vk;

use super::faults::chance;
use super::{Device, Result};
use crate::cache::{Key, cache};
use crate::compiler::{Binding, ENTRY_POINT, KernelModule, spec_id};
use crate::settings::{Abilities, Injected};

/// The values of a kernel module's specialization constants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Specialization {
    pub local_size: [u32; 3],
    pub dynamic_local_size: u32,
    pub padded: bool,
}

pub struct Shader {
    device: Arc<Device>,
    raw: vk::ShaderModule,
    /// Of the module and the driver, if there is a disk cache.
    key: Option<Key>,
    /// The bytes of its SPIR-V.
    size: usize,
    uses_sub_groups: bool,
    pub(super) layout: vk::PipelineLayout,
    /// Null if there are no bindings.
    pub(super) set_layout: vk::DescriptorSetLayout,
    pub(super) bindings: Vec<Binding>,
    /// The storage buffers that follow those.
    pub(super) buffers: usize,
}

pub struct Pipeline {
    /// Some drivers compile at the first dispatch, and read the module then.
    pub(super) shader: Arc<Shader>,
    pub(super) raw: vk::Pipeline,
    pub(super) is_used: AtomicBool,
}

impl Shader {
    pub fn new(device: &Arc<Device>, module: &KernelModule) -> Result<Arc<Self>> {
        let mut shader = Self {
            device: device.clone(),
            raw: vk::ShaderModule::null(),
            key: cache().map(|_| Key::of((&module.spirv, device.adapter.pipeline_cache_uuid))),
            size: size_of_val(&module.spirv[..]),
            uses_sub_groups: module.uses_sub_groups,
            layout: vk::PipelineLayout::null(),
            set_layout: vk::DescriptorSetLayout::null(),
            bindings: module.bindings.clone(),
            buffers: module.buffers.len(),
        };
        let mut sets = Vec::new();
        if module.has_descriptors() {
            shader.set_layout = device.set_layout(&module.bindings, module.buffers.len())?;
            sets.push(shader.set_layout);
        }
        let push = vk::PushConstantRange::default()
            .stage_flags(vk::ShaderStageFlags::COMPUTE)
            .size(module.push_size);
        let push = &[push][..usize::from(module.push_size > 0)];
        let layout = vk::PipelineLayoutCreateInfo::default().set_layouts(&sets).push_constant_ranges(push);
        // SAFETY: the compiler emits valid SPIR-V, within the limits of this device's target.
        unsafe {
            shader.layout = device.raw.create_pipeline_layout(&layout, None)?;
            shader.raw = device
                .raw
                .create_shader_module(&vk::ShaderModuleCreateInfo::default().code(&module.spirv), None)?;
        }
        Ok(Arc::new(shader))
    }

    pub fn specialize(self: &Arc<Self>, values: &Specialization) -> Result<Arc<Pipeline>> {
        chance(Injected::Pipeline)?;
        let (adapter, items) = (&self.device.adapter, values.local_size.iter().product::<u32>());
        let constants = (spec_id::LOCAL_SIZE.into_iter().zip(values.local_size)).chain([
            (spec_id::DYNAMIC_LOCAL_SIZE, values.dynamic_local_size),
            (spec_id::PADDED, values.padded.into()),
            (spec_id::FLAT_SIZE, items),
        ]);
        let (mut entries, mut data) = (Vec::new(), Vec::new());
        for (constant_id, value) in constants {
            entries.push(vk::SpecializationMapEntry { constant_id, offset: data.len() as u32, size: 4 });
            data.extend(value.to_ne_bytes());
        }
        let specialization = vk::SpecializationInfo::default().map_entries(&entries).data(&data);
        let mut stage = vk::PipelineShaderStageCreateInfo::default()
            .stage(vk::ShaderStageFlags::COMPUTE)
            .module(self.raw)
            .name(ENTRY_POINT)
            .specialization_info(&specialization);
        let width = adapter.target.sub_group_size;
        let mut pinned =
            vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default().required_subgroup_size(width);
        if self.uses_sub_groups && adapter.limits.subgroup_size_varies {
            stage = stage.push_next(&mut pinned);
        }
        if self.uses_sub_groups && items.is_multiple_of(width) {
            stage = stage.flags(vk::PipelineShaderStageCreateFlags::REQUIRE_FULL_SUBGROUPS);
        }
        let mut info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(self.layout);
        let has_statistics = adapter.can(Abilities::STATISTICS);
        if has_statistics {
            info = info.flags(vk::PipelineCreateFlags::CAPTURE_STATISTICS_KHR);
        }
        let start = Instant::now();
        let raw = self.create_pipeline(info, values)?;
        let time = start.elapsed().as_micros();
        let figures =
            if has_statistics { self.device.statistics(raw).unwrap_or_default() } else { String::new() };
        log::debug!("pipeline for groups of {:?}: microseconds={time}{figures}", values.local_size);
        Ok(Arc::new(Pipeline { shader: self.clone(), raw, is_used: AtomicBool::new(false) }))
    }

    /// Goes through the disk cache, if there is one.
    fn create_pipeline(
        &self,
        info: vk::ComputePipelineCreateInfo,
        values: &Specialization,
    ) -> Result<vk::Pipeline> {
        let raw = &self.device.raw;
        let create = |memory| {
            // SAFETY: the module and layout are live, and the runtime checked the values against the limits.
            let pipelines = unsafe { raw.create_compute_pipelines(memory, &[info], None) };
            Ok(pipelines.map_err(|(_, error)| error)?[0])
        };
        let Some((cache, key)) = cache().zip(self.key) else { return create(vk::PipelineCache::null()) };
        let key = Key::of(("pipeline", key, values));
        let entry = cache.entry(key);
        let stored = &entry.contents;
        let contents =
            vk::PipelineCacheCreateInfo::default().initial_data(stored.as_deref().unwrap_or_default());
        // SAFETY: stored data is whole and came from this driver.
        let Ok(memory) = (unsafe { raw.create_pipeline_cache(&contents, None) }) else {
            return create(vk::PipelineCache::null());
        };
        let start = Instant::now();
        let pipeline = create(memory);
        // SAFETY: the pipeline cache is ours alone.
        unsafe {
            if stored.is_none() && pipeline.is_ok() {
                cache.store(key, start.elapsed(), || raw.get_pipeline_cache_data(memory).ok());
            }
            raw.destroy_pipeline_cache(memory, None);
        }
        pipeline
    }
}

impl Drop for Shader {
    fn drop(&mut self) {
        // SAFETY: its pipelines hold the shader, so none is left. Null handles are ignored.
        unsafe {
            self.device.raw.destroy_shader_module(self.raw, None);
            self.device.raw.destroy_pipeline_layout(self.layout, None);
            self.device.raw.destroy_descriptor_set_layout(self.set_layout, None);
        }
    }
}

impl Drop for Pipeline {
    fn drop(&mut self) {
        // SAFETY: command lists hold the pipelines that they use, so none is using this one.
        unsafe { self.shader.device.discard_pipeline(self.raw, self.shader.size) };
    }
}
