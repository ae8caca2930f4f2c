//! What happens to a kernel between the compiler's last pass and emission.

pub mod arithmetic;
pub mod coroutine;
pub mod refusals;
pub mod specialize;
pub mod views;
