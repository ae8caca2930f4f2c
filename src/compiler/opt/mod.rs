//! Passes that change only speed. Any of them can be left out.

mod infer_spaces;
mod loop_body;
mod majority;
mod partial_unroll;
mod unroll;
mod vectorize_accesses;

pub use infer_spaces::infer_spaces;
pub use majority::rebuild_majorities;
pub use partial_unroll::unroll_partially;
pub use unroll::unroll_fully;
pub use vectorize_accesses::vectorize_accesses;
