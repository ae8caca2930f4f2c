//! What a variant of a kernel may take for granted about the launches that it serves.

use std::fmt;

use smallvec::SmallVec;

use super::image::{ImageTraits, Sampler};

/// What is known of one argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ArgAssumption {
    Image(ImageTraits),
    Sampler(Sampler),
    /// The memory behind it has at least so many bytes.
    MinSize(u32),
}

/// The key of a variant. Whoever launches one must make these hold. The default assumes nothing but
/// [`ImageTraits::ASSUMED`] and [`Sampler::ASSUMED`], and a launch with a few images builds its own with no allocation.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Assumptions {
    arguments: SmallVec<[(u32, ArgAssumption); 16]>,
    /// The most work-items along each side of a work-group.
    pub max_local_size: Option<[u32; 3]>,
}

impl Assumptions {
    pub fn assume(&mut self, argument: usize, assumption: ArgAssumption) {
        self.arguments.push((argument as u32, assumption));
    }

    pub fn is_empty(&self) -> bool {
        self.arguments.is_empty() && self.max_local_size.is_none()
    }

    fn about(&self, argument: u32) -> Option<ArgAssumption> {
        self.arguments.iter().find(|(index, _)| *index == argument).map(|&(_, assumption)| assumption)
    }

    pub(super) fn image(&self, argument: u32) -> ImageTraits {
        match self.about(argument) {
            Some(ArgAssumption::Image(traits)) => traits,
            _ => ImageTraits::ASSUMED,
        }
    }

    pub(super) fn sampler(&self, argument: u32) -> Sampler {
        match self.about(argument) {
            Some(ArgAssumption::Sampler(sampler)) => sampler,
            _ => Sampler::ASSUMED,
        }
    }

    pub(super) fn min_size(&self, argument: u32) -> u32 {
        match self.about(argument) {
            Some(ArgAssumption::MinSize(size)) => size,
            _ => 0,
        }
    }
}

/// A suffix that tells the files of one kernel's variants apart.
impl fmt::Display for Assumptions {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (index, assumption) in &self.arguments {
            match assumption {
                ArgAssumption::Image(traits) => write!(f, "-{:x}", traits.bits())?,
                ArgAssumption::Sampler(sampler) => write!(f, "-{:x}", sampler.bits())?,
                ArgAssumption::MinSize(size) => write!(f, "-{index}has{size}")?,
            }
        }
        match self.max_local_size {
            Some([x, y, z]) => write!(f, "-{x}x{y}x{z}"),
            None => Ok(()),
        }
    }
}
