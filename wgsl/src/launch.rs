//! Plans a launch: checks its arguments, splits its range, and gives each region a shader and its uniforms.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use vulcl::compiler::{ArgAssumption, ArgKind, Assumptions, Facts, KernelSummary, Source, pipe};
use vulcl::ndrange::{NdRange, Plan, RangeFacts, Region};

use crate::error::{Error, Result};
use crate::inputs::buffer_address;
use crate::passes::specialize::Specialization;
use crate::program::{Parameter, ParameterKind, Program};
use crate::shader::{Resource, Shader, Uniform};

const MAX_DISPATCHES: usize = 1 << 16;
const MAX_BUFFER_ID: u32 = (1 << 30) - 2;
/// The bytes of `printf`'s records, after a header of 16.
const PRINTF_ROOM: u32 = 1 << 20;
/// Scratch memory is no larger, unless one work-group needs more.
const SCRATCH_BYTES: u64 = 64 << 20;

/// What a kernel is given for a parameter.
#[derive(Clone, Copy, Debug)]
pub enum Argument<'a> {
    /// A whole storage buffer.
    Buffer {
        /// The caller's name for it, under 2^30 - 1. A pointer that is kept in memory stays valid while this does.
        id: u32,
        /// Its bytes.
        size: u64,
    },
    /// A null pointer.
    Null,
    /// So many bytes of local memory.
    Local(u32),
    /// A scalar, vector or struct, in little-endian bytes.
    Value(&'a [u8]),
}

/// The work-items of a launch, in one to three dimensions.
#[derive(Clone, Copy, Debug)]
pub struct Range<'a> {
    /// How many there are.
    pub global: &'a [u64],
    /// The size of a work-group. With none, vulcl chooses.
    pub local: Option<&'a [u64]>,
    /// The first global id.
    pub offset: Option<&'a [u64]>,
}

/// The dispatches that run a range, in any order.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Launch {
    /// The size of its full work-groups.
    pub local_size: [u32; 3],
    /// One for each region of the range.
    pub dispatches: Vec<Dispatch>,
    /// The buffers that must be made for it. Its dispatches share them.
    pub buffers: Vec<(Resource, Contents)>,
}

/// A region of a range, whose work-groups have one size.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Dispatch {
    /// What runs it.
    pub shader: Arc<Shader>,
    /// The contents of [`Resource::Uniforms`].
    pub uniforms: Vec<u8>,
    /// The arguments of `dispatchWorkgroups`.
    pub groups: [u32; 3],
    /// Where it starts in the range, not counting the offset.
    pub origin: [u64; 3],
    /// Its work-items.
    pub size: [u32; 3],
}

/// What a new storage buffer holds.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Contents {
    /// Its bytes, a multiple of 4.
    pub size: u64,
    /// The first of them, a multiple of 4 too. The rest are zero.
    pub start: Vec<u8>,
}

/// A pipe with room for `packets` of `packet_size` bytes. Only kernels can read and write it.
pub fn empty_pipe(packet_size: u32, packets: u32) -> Result<Contents> {
    let (size, header) = pipe::empty(packet_size, packets).ok_or_else(|| {
        Error::Argument(format!(
            "a pipe has from 1 to 2^30 packets, of from 1 to {} bytes",
            pipe::MAX_PACKET_SIZE
        ))
    })?;
    Ok(Contents { size: size.next_multiple_of(4), start: header.map(u32::to_le_bytes).concat() })
}

/// A launch's arguments, once they are known to fit the kernel.
struct Arguments<'a> {
    values: &'a [Argument<'a>],
    /// Per argument, where its local memory starts.
    local_offsets: Vec<u32>,
    local_bytes: u32,
}

impl Program {
    /// Plans a launch of the kernel with this name, and compiles the shaders that it needs and the program lacks.
    pub fn launch(&self, kernel: &str, arguments: &[Argument], range: Range) -> Result<Launch> {
        let index = self.kernel_index(kernel)?;
        let arguments = self.check_arguments(index, arguments)?;
        let range = NdRange::checked(range.global, range.local, range.offset)?;
        let (mut plan, summary) = (self.plan(index, &range)?, self.summary(index)?);

        let (shapes, local_sizes): (Vec<usize>, Vec<[u32; 3]>) = plan.shapes().unzip();
        let bound_as = arguments.bound_as(self.compiled.kernels()[index].args.len());
        let assumptions = arguments.assumptions(&plan, summary, &bound_as);
        let specialize = |local_size| Specialization {
            local_size,
            local_bytes: arguments.local_bytes,
            is_padded: plan.padded,
            bound_as: bound_as.clone(),
            has_whole_vectors: arguments.buffer_sizes().all(|size| size.is_multiple_of(16)),
        };
        let specializations: Vec<_> = local_sizes.into_iter().map(specialize).collect();
        let shaders = self.shaders(index, &assumptions, &specializations)?;

        let scratch_size = shaders.first().map_or(0, |shader| u64::from(shader.scratch_size));
        let mut scratch_items = 0;
        if let Some(room) = SCRATCH_BYTES.min(self.limits.buffer_size().into()).checked_div(scratch_size) {
            scratch_items = plan.keep_to_rows((room / plan.group_items()).max(1)) * plan.group_items();
        }
        let regions: Vec<Region> = plan.regions().take(MAX_DISPATCHES + 1).collect();
        if regions.len() > MAX_DISPATCHES {
            return Err(Error::Range(format!(
                "the range needs more than {MAX_DISPATCHES} dispatches; use larger work-groups, or several launches"
            )));
        }
        let inputs = Inputs { arguments, plan, scratch_items };
        let shader_of = |region: &Region| &shaders[shapes.partition_point(|&shape| shape < region.shape)];
        Ok(Launch {
            local_size: plan.local,
            dispatches: regions.iter().map(|region| inputs.dispatch(shader_of(region), region)).collect(),
            buffers: regions.first().map_or_else(Vec::new, |region| inputs.buffers(&shaders, region)),
        })
    }

    fn check_arguments<'a>(&self, index: usize, values: &'a [Argument<'a>]) -> Result<Arguments<'a>> {
        let kernel = &self.kernels()[index];
        if values.len() != kernel.parameters.len() {
            let (name, wanted, given) = (&kernel.name, kernel.parameters.len(), values.len());
            return Err(Error::Argument(format!("'{name}' takes {wanted} arguments, and was given {given}")));
        }
        let mut arguments = Arguments { values, local_offsets: vec![0; values.len()], local_bytes: 0 };
        for (position, (parameter, value)) in kernel.parameters.iter().zip(values).enumerate() {
            if let Some(fault) = self.fault(parameter, value) {
                return Err(Error::Argument(format!(
                    "argument '{}' of '{}' {fault}",
                    parameter.name, kernel.name
                )));
            }
            if let (ArgKind::Local { align }, &Argument::Local(size)) =
                (self.compiled.kernels()[index].args[position].kind, value)
            {
                let start = arguments.local_bytes.next_multiple_of(align.max(16));
                arguments.local_offsets[position] = start;
                arguments.local_bytes = start + size.next_multiple_of(16);
            }
        }
        Ok(arguments)
    }

    fn fault(&self, parameter: &Parameter, value: &Argument) -> Option<String> {
        let (most_global, most_local) =
            (self.limits.buffer_size(), self.limits.max_compute_workgroup_storage_size);
        Some(match (parameter.kind, *value) {
            (ParameterKind::Buffer | ParameterKind::Pipe, Argument::Buffer { id, size }) => match size {
                _ if id > MAX_BUFFER_ID => format!("has the id {id}, which is past {MAX_BUFFER_ID}"),
                _ if size == 0 || !size.is_multiple_of(4) => {
                    format!("has {size} bytes, and WebGPU needs a positive multiple of 4")
                }
                _ if size > most_global.into() => {
                    format!("has {size} bytes, and the device's maxStorageBufferBindingSize is {most_global}")
                }
                _ => return None,
            },
            (ParameterKind::Buffer, Argument::Null) => return None,
            (ParameterKind::Buffer | ParameterKind::Pipe, _) => "must be a buffer".into(),
            (ParameterKind::Local, Argument::Local(size)) if size <= most_local => return None,
            (ParameterKind::Local, Argument::Local(size)) => {
                format!("has {size} bytes, and the device's maxComputeWorkgroupStorageSize is {most_local}")
            }
            (ParameterKind::Local, _) => "must be a size of local memory".into(),
            (ParameterKind::Value { size, .. }, Argument::Value(bytes)) if bytes.len() == size as usize => {
                return None;
            }
            (ParameterKind::Value { size, .. }, _) => {
                format!("must be a {} of {size} bytes", parameter.type_name)
            }
            (ParameterKind::Unsupported, _) => {
                format!("is a {}, which WebGPU has none of", parameter.type_name)
            }
        })
    }
}

impl Arguments<'_> {
    fn buffer_sizes(&self) -> impl Iterator<Item = u64> {
        self.values
            .iter()
            .filter_map(|value| if let Argument::Buffer { size, .. } = *value { Some(size) } else { None })
    }

    /// See [`Specialization::bound_as`]. `count` includes the arguments that the compiler has added.
    fn bound_as(&self, count: usize) -> Vec<u32> {
        let mut first = FxHashMap::default();
        let bound_as = |index: u32| match self.values.get(index as usize) {
            Some(&Argument::Buffer { id, .. }) => *first.entry(id).or_insert(index),
            _ => index,
        };
        (0..count as u32).map(bound_as).collect()
    }

    fn assumptions(&self, plan: &Plan, summary: &KernelSummary, bound_as: &[u32]) -> Assumptions {
        let range = RangeFacts::of(plan, summary.may_need_scratch);
        let mut assumptions = Assumptions::default();
        assumptions.facts = range.facts | Facts::ALIGNED_BUFFERS;
        let are_distinct = (0..).zip(bound_as).all(|(own, &first)| own == first);
        let are_small = self.buffer_sizes().all(|size| size <= Facts::SMALL_BUFFER);
        assumptions.facts.set(Facts::DISTINCT_BUFFERS, are_distinct);
        assumptions.facts.set(Facts::SMALL_BUFFERS, are_small);
        assumptions.used_axes = Some(range.used_axes);
        assumptions.local_size = range.local_size.filter(|_| summary.observes_work_group);
        for (index, value) in self.values.iter().enumerate() {
            if let Argument::Local(_) = value {
                assumptions.assume(index, ArgAssumption::Value(self.local_offsets[index].into()));
            }
        }
        assumptions
    }
}

/// All that a launch's shaders may read.
struct Inputs<'a> {
    arguments: Arguments<'a>,
    plan: Plan,
    scratch_items: u64,
}

impl Inputs<'_> {
    fn dispatch(&self, shader: &Arc<Shader>, region: &Region) -> Dispatch {
        let uniforms = self.lay_out(&shader.uniforms, shader.uniforms_size, region);
        Dispatch {
            shader: shader.clone(),
            uniforms,
            groups: region.groups,
            origin: [0, 1, 2].map(|axis| self.plan.origin(region, axis)),
            size: region.size,
        }
    }

    /// What is in these does not depend on the region.
    fn buffers(&self, shaders: &[Arc<Shader>], region: &Region) -> Vec<(Resource, Contents)> {
        let shader = &shaders[0];
        let extras = self.lay_out(&shader.extras, shader.extras_size, region);
        let printf_header = [0, PRINTF_ROOM].map(u32::to_le_bytes).concat();
        let mut buffers = vec![
            (Resource::Printf, Contents { size: 16 + u64::from(PRINTF_ROOM), start: printf_header }),
            (
                Resource::Scratch,
                Contents { size: self.scratch_items * u64::from(shader.scratch_size), start: Vec::new() },
            ),
            (Resource::Extras, Contents { size: shader.extras_size.into(), start: extras }),
        ];
        let bindings = || shaders.iter().flat_map(|shader| &shader.bindings);
        buffers.retain(|(resource, _)| bindings().any(|binding| binding.resource == *resource));
        buffers
    }

    fn lay_out(&self, fields: &[Uniform], size: u32, region: &Region) -> Vec<u8> {
        let mut bytes = vec![0; size as usize];
        for field in fields {
            let place = &mut bytes[field.offset as usize..][..field.size as usize];
            if let Source::Value(index) = field.source {
                if let Argument::Value(value) = self.arguments.values[index as usize] {
                    place.copy_from_slice(value);
                }
            } else {
                place
                    .copy_from_slice(&self.number(field.source, region).to_le_bytes()[..field.size as usize]);
            }
        }
        bytes
    }

    fn number(&self, source: Source, region: &Region) -> u64 {
        match source {
            Source::Buffer(index) => match self.arguments.values[index as usize] {
                Argument::Buffer { id, .. } => buffer_address(id),
                _ => 0,
            },
            Source::LocalOffset(index) => self.arguments.local_offsets[index as usize].into(),
            Source::ScratchItems => self.scratch_items,
            _ => self.plan.input(source, region).expect("a shader's other inputs are about the range"),
        }
    }
}
