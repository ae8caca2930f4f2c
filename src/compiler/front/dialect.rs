//! Which variant of OpenCL C a unit is in.

use crate::compiler::Target;
use crate::compiler::ir::Space;
use crate::compiler::options::{GENERIC_SPACE, Options};

/// The language that a unit is written in: the options, and what the device adds.
pub struct Dialect<'a> {
    pub options: &'a Options,
    pub target: &'a Target,
    pub library: bool,
    /// Extensions and optional features.
    pub features: Vec<&'static str>,
    pub double: bool,
    pub half: bool,
    pub fused_fma: bool,
    /// What a pointer points into if it does not say.
    pub default_space: Space,
}

impl<'a> Dialect<'a> {
    pub fn new(options: &'a Options, library: bool, target: &'a Target) -> Self {
        let mut features = [target.extensions(), target.c_features()].concat();
        features.retain(|&name| name != GENERIC_SPACE || !options.no_generic_space);
        let has = |name| features.contains(&name);
        let generic = options.version >= 200 && !library && has(GENERIC_SPACE);
        Self {
            options,
            target,
            library,
            double: has("cl_khr_fp64"),
            half: has("cl_khr_fp16"),
            fused_fma: target.fuses_floats(),
            default_space: if generic { Space::Generic } else { Space::Private },
            features,
        }
    }

    pub fn has(&self, feature: &str) -> bool {
        self.features.contains(&feature)
    }

    /// Whether the unit may use an optional feature that came after OpenCL C 1.2.
    pub fn has_modern(&self, feature: &str) -> bool {
        self.options.version >= 200 && self.has(feature)
    }
}
