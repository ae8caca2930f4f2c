//! Kernel launches: validated and compiled with no lock held, then recorded as one dispatch for each region.

mod ahead;
mod arguments;
mod circumstances;
mod hot;
mod limits;
mod memories;
mod pack;
mod record;
mod reports;
mod setup;
mod slices;
mod staged;
mod strays;
mod validate;

pub use hot::LEAST_HEAT;
pub use pack::PackLayout;
pub use validate::Launch;

pub use crate::ndrange::NdRange;
use crate::runtime::error::Result;

impl NdRange {
    /// A range of one to three dimensions. An offset or local size has as many as `global`.
    pub fn new(global: &[u64], local: Option<&[u64]>, offset: Option<&[u64]>) -> Result<Self> {
        Ok(Self::checked(global, local, offset)?)
    }
}
