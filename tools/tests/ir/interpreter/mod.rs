//! Runs a kernel's IR at any stage, as one dispatch of whole work-groups.
//!
//! It is strict where a device need not be: an access must lie inside one object and be as aligned as it says, and
//! memory that nobody has written holds poison.

mod groups;
mod launch;
mod memory;
mod work_item;

use anyhow::Result;
use vulcl::compiler::pipeline::{Lowered, PassContext};
use vulcl_tools::cases::KernelCase;

use self::launch::Launch;

/// Gives each argument's bytes after the launch.
pub fn run(code: &Lowered, context: PassContext, case: &KernelCase) -> Result<Vec<Vec<u8>>> {
    let (launch, mut device) = Launch::new(code, context, case)?;
    for group in ids(launch.group_count()) {
        groups::run_group(&launch, &mut device, group)?;
    }
    Ok(launch.arguments.iter().map(|&address| device.object(address).to_vec()).collect())
}

/// Every id in a box, with the first dimension counting fastest.
fn ids([width, height, depth]: [u64; 3]) -> impl Iterator<Item = [u64; 3]> {
    (0..width * height * depth).map(move |n| [n % width, n / width % height, n / width / height])
}
