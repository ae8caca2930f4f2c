//! What a variant of a kernel may take for granted about the launches that it serves.

use std::fmt;
use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::image::{ImageTraits, Sampler};

/// What is known of one argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ArgAssumption {
    Image(ImageTraits),
    Sampler(Sampler),
    /// The memory behind it has at least so many bytes.
    MinSize(u32),
    /// An integer scalar has these bits, with those past its width zero. Of a `local` argument, it is the offset.
    Value(u64),
    /// An integer scalar is a multiple of this power of two.
    MultipleOf(u32),
    /// So many arguments' buffers are larger. Only the speed and the room of a launch depend on its being true.
    SizeRank(u32),
}

bitflags::bitflags! {
    /// What holds of nearly every launch.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Facts: u32 {
        /// The object behind a buffer argument that the kernel may write overlaps that behind no other argument.
        /// It says nothing of pointers that cannot be traced to an argument.
        const DISTINCT_BUFFERS = 1 << 0;
        /// Every buffer argument is a multiple of [`Facts::ALIGNMENT`].
        const ALIGNED_BUFFERS = 1 << 1;
        /// The object behind each buffer argument has at most [`Facts::SMALL_BUFFER`] bytes.
        const SMALL_BUFFERS = 1 << 2;
        /// On each axis, the offset and the global size add up to at most [`Facts::SMALL_RANGE`].
        const SMALL_IDS = 1 << 3;
        /// The range has no offset, and is run by one dispatch.
        const ONE_DISPATCH = 1 << 4;
        /// [`super::spec_id::PADDED`] is zero.
        const UNPADDED = 1 << 5;
    }
}

impl Facts {
    pub const ALIGNMENT: u64 = 16;
    /// A little under 2 GiB, so that an offset stays in 32 bits when a constant is taken out of it.
    pub const SMALL_BUFFER: u64 = (1 << 31) - (1 << 24);
    /// A little under 2^31, so that the ids of a padded group fit too.
    pub const SMALL_RANGE: u64 = (1 << 31) - (1 << 16);
}

/// The key of a variant. Whoever launches one must make these hold. The default assumes nothing but
/// [`ImageTraits::ASSUMED`] and [`Sampler::ASSUMED`], and a launch with a few images builds its own with no allocation.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Assumptions {
    arguments: SmallVec<[(u32, ArgAssumption); 16]>,
    pub facts: Facts,
    /// The most work-items along each side of a work-group.
    pub max_local_size: Option<[u32; 3]>,
    /// The size of every work-group that is dispatched, which is also the enqueued local size.
    pub local_size: Option<[u32; 3]>,
    /// The range has size 1 and no offset on the axes from this one on, and so have its work-groups.
    pub used_axes: Option<u8>,
    pub global_size: Option<[u32; 3]>,
    /// Each invocation does so many neighbouring work-items of axis 0. The dispatch then has `global_size[0]` divided
    /// by this many invocations there, or more, and the kernel itself ignores the work-items past the range. It needs
    /// `global_size`, [`Facts::ONE_DISPATCH`] and a kernel that cannot see its work-group.
    pub coarsening: Option<u32>,
    /// Without `coarsening`, each dispatched group may do several neighbouring groups of axis 0. It needs
    /// [`Facts::ONE_DISPATCH`], [`Facts::SMALL_IDS`] and a kernel with no `local` argument.
    pub interleaves_groups: bool,
}

impl Assumptions {
    pub fn assume(&mut self, argument: usize, assumption: ArgAssumption) {
        self.arguments.push((argument as u32, assumption));
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// What is assumed of arguments, each with the argument's index.
    pub fn arguments(&self) -> &[(u32, ArgAssumption)] {
        &self.arguments
    }

    /// An argument has one assumption at most, apart from an [`ArgAssumption::SizeRank`], which is made last.
    pub(super) fn about(&self, argument: u32) -> Option<ArgAssumption> {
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

    /// An argument with no [`ArgAssumption::SizeRank`] comes last.
    pub(super) fn size_rank(&self, argument: u32) -> u32 {
        let rank = self.arguments.iter().find_map(|&(index, assumption)| match assumption {
            ArgAssumption::SizeRank(rank) if index == argument => Some(rank),
            _ => None,
        });
        rank.unwrap_or(u32::MAX)
    }

    pub(super) fn min_size(&self, argument: u32) -> u32 {
        match self.about(argument) {
            Some(ArgAssumption::MinSize(size)) => size,
            _ => 0,
        }
    }

    /// The assumptions in words, for the log and the trace. `name_of` names an argument.
    pub fn describe<'a>(&self, name_of: impl Fn(u32) -> &'a str) -> String {
        let facts = self.facts.iter_names().map(|(name, _)| name.to_lowercase().replace('_', " "));
        let mut parts: Vec<String> = facts.collect();
        parts.extend(self.used_axes.map(|count| format!("{count}-dimensional")));
        parts.extend(self.max_local_size.map(|size| format!("local size up to {size:?}")));
        parts.extend(self.local_size.map(|size| format!("local size {size:?}")));
        parts.extend(self.global_size.map(|size| format!("global size {size:?}")));
        parts.extend(self.coarsening.map(|factor| format!("coarsened by {factor}")));
        parts.extend(self.interleaves_groups.then(|| "interleaved groups".into()));
        parts.extend(self.arguments.iter().map(|&(index, assumption)| {
            let name = name_of(index);
            match assumption {
                ArgAssumption::Image(_) => format!("the format of {name}"),
                ArgAssumption::Sampler(_) => format!("the value of {name}"),
                ArgAssumption::MinSize(size) => format!("{name} has {size} bytes"),
                ArgAssumption::Value(bits) => format!("{name} = {bits}"),
                ArgAssumption::SizeRank(rank) => format!("{rank} buffers are larger than {name}"),
                ArgAssumption::MultipleOf(unit) => format!("{name} % {unit} = 0"),
            }
        }));
        if parts.is_empty() { "general".into() } else { parts.join(", ") }
    }
}

/// A suffix that tells the files of one kernel's variants apart.
impl fmt::Display for Assumptions {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.is_empty() { Ok(()) } else { write!(f, "-{:08x}", FxBuildHasher.hash_one(self) as u32) }
    }
}
