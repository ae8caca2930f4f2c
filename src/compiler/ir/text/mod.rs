//! The IR's text form. A [`Function`] or a [`Module`] prints with `Display`, and parses with `FromStr`.
//!
//! ```text
//! global0 table: constant 8 bytes, align 4, init "0100000002"
//! function0 look_up -> () {
//!     slot0: 4 bytes, align 4
//! block0(out: global*, index: i64):
//!     entry: constant* = ptradd global0:constant*, index    // a comment
//!     v3: i32 = load.align4 entry
//!     store.align4 slot0, v3
//!     v5: bool = ult v3, 0x2:i32
//!     branch v5, block1(v3), block1(-1:i32)
//! block1(v6: i32):
//!     store.align4 out, v6
//!     return
//! }
//! kernel look_up = function0 {
//!     out: buffer.global
//!     index: value.8.8
//! }
//! ```
//!
//! Values and blocks may have any names, and a value is defined above its uses. A value that belongs to no block is
//! spelt out with its type wherever it is used. Blocks that cannot be reached are not printed.
//!
//! [`Function`]: super::Function
//! [`Module`]: super::Module

mod mnemonic;
mod parse;
mod print;
mod tokens;
