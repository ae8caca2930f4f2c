//! The parts of the `vulcl` command. They are no stable interface.
#![doc(hidden)]

pub mod assumptions;
pub mod bench;
pub mod cases;
pub mod client;
pub mod compile;
mod disassembly;
mod doctor;
pub mod info;
pub mod launch;
pub mod runner;
pub mod share;
mod system;
