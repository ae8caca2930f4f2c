//! Samplers, which are plain values until a kernel is specialized to one.

use opencl_sys::*;

use super::context::ClContext;
use crate::api::abi::args::enumerant;
use crate::api::abi::error::Result;
use crate::api::abi::handle::{self, Handle, HandleType, Shared};
use crate::api::abi::info::{Answer, unknown};
use crate::api::abi::properties::Properties;
use crate::runtime::{Addressing, Context, Sampler};

const ADDRESSING: [(cl_addressing_mode, Addressing); 5] = [
    (CL_ADDRESS_NONE, Addressing::None),
    (CL_ADDRESS_CLAMP_TO_EDGE, Addressing::ClampToEdge),
    (CL_ADDRESS_CLAMP, Addressing::Clamp),
    (CL_ADDRESS_REPEAT, Addressing::Repeat),
    (CL_ADDRESS_MIRRORED_REPEAT, Addressing::MirroredRepeat),
];
const FILTERS: [(cl_filter_mode, bool); 2] = [(CL_FILTER_NEAREST, false), (CL_FILTER_LINEAR, true)];
const NAMES: [cl_sampler_properties; 3] =
    [CL_SAMPLER_NORMALIZED_COORDS as _, CL_SAMPLER_ADDRESSING_MODE as _, CL_SAMPLER_FILTER_MODE as _];

pub struct ClSampler {
    pub sampler: Sampler,
    pub context: Shared<ClContext>,
    /// The value for each of [`NAMES`].
    values: [cl_uint; 3],
    properties: Properties,
}

impl HandleType for ClSampler {
    const TAG: &[u8; 8] = b"sampler ";
    const NAME: &str = "sampler";
    const INVALID: cl_int = CL_INVALID_SAMPLER;

    fn context(&self) -> Option<&Context> {
        Some(&self.context.context)
    }
}

/// `defaults` has the value for each property that `list` leaves out.
pub unsafe fn create(
    context: Handle,
    defaults: [cl_uint; 3],
    list: *const cl_sampler_properties,
) -> Result<Handle> {
    // SAFETY: they are the application's arguments.
    let (context, properties) = unsafe {
        (handle::get::<ClContext>(context)?.share(), Properties::read(list, &NAMES, CL_INVALID_VALUE)?)
    };
    context.context.check_images()?;
    let values = [0, 1, 2].map(|index| properties.get(NAMES[index]).unwrap_or(defaults[index].into()));
    let sampler = Sampler {
        normalized: enumerant(
            &[(CL_FALSE, false), (CL_TRUE, true)],
            values[0],
            "a cl_bool",
            CL_INVALID_VALUE,
        )?,
        addressing: enumerant(&ADDRESSING, values[1], "an addressing mode", CL_INVALID_VALUE)?,
        linear: enumerant(&FILTERS, values[2], "a filter mode", CL_INVALID_VALUE)?,
    };
    Ok(handle::create(ClSampler {
        sampler,
        context,
        values: values.map(|value| value as cl_uint),
        properties,
    }))
}

pub unsafe fn info(sampler: Handle, name: cl_sampler_info, answer: Answer) -> Result {
    // SAFETY: it is the application's handle.
    let object = unsafe { handle::get::<ClSampler>(sampler) }?;
    match name {
        CL_SAMPLER_REFERENCE_COUNT => answer.uint(object.reference_count()),
        CL_SAMPLER_CONTEXT => answer.of(object.context.handle()),
        CL_SAMPLER_NORMALIZED_COORDS => answer.uint(object.values[0]),
        CL_SAMPLER_ADDRESSING_MODE => answer.uint(object.values[1]),
        CL_SAMPLER_FILTER_MODE => answer.uint(object.values[2]),
        CL_SAMPLER_PROPERTIES => answer.list(&object.properties.0),
        _ => unknown(name),
    }
}
