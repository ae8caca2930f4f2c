//! What the driver says of the code that it made, for the log.

use std::fmt::Write;

use ash::{khr, vk};

use super::{Device, Result};

impl Device {
    /// Each figure as `; NAME=VALUE`. The pipeline was made with its statistics captured.
    pub(super) fn statistics(&self, pipeline: vk::Pipeline) -> Result<String> {
        use vk::PipelineExecutableStatisticFormatKHR as Format;
        let query = khr::pipeline_executable_properties::Device::new(&self.adapter.instance.raw, &self.raw);
        let first = vk::PipelineExecutableInfoKHR::default().pipeline(pipeline);
        let mut text = String::new();
        // SAFETY: the extension is enabled, a compute pipeline has an executable, and the format names the field.
        unsafe {
            for figure in query.get_pipeline_executable_statistics(&first)? {
                let value = match figure.format {
                    Format::BOOL32 => figure.value.b32.to_string(),
                    Format::FLOAT64 => figure.value.f64.to_string(),
                    _ => figure.value.i64.to_string(),
                };
                _ = write!(
                    text,
                    "; {}={value}",
                    figure.name_as_c_str().unwrap_or_default().to_string_lossy()
                );
            }
        }
        Ok(text)
    }
}
