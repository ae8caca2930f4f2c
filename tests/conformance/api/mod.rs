//! Cases that call the host API. Each gets a context and a queue, in a process of its own.

/// Calls an entry point of the session's driver.
macro_rules! call {
    ($session:expr, $($call:tt)*) => {
        // SAFETY: a case passes live handles, nulls, and pointers to its own variables, and waits for
        // every command that uses one of those.
        unsafe { $crate::cl!($session.api, $($call)*) }
    };
}

/// Makes a call that must give this status, by default `CL_SUCCESS`.
macro_rules! expect {
    ($session:expr, $name:ident $args:tt) => { expect!($session, $name $args, CL_SUCCESS) };
    ($session:expr, $name:ident $args:tt, $status:expr) => {
        assert_eq!(Code(call!($session, $name $args)), Code($status), stringify!($name))
    };
}

/// Calls a function whose last parameter is `errcode_ret`, and names the one that releases its result.
macro_rules! create {
    ($session:expr, $name:ident($($arg:expr),*), $release:ident) => {
        // SAFETY: as for `call`.
        unsafe {
            Object::create(stringify!($name), $session.api.$release, |status| {
                $crate::cl!($session.api, $name($($arg,)* status))
            })
        }
    };
}

/// Asks an info query, which must succeed.
macro_rules! info {
    ($session:expr, $name:ident($($arg:expr),*)) => {
        Info::query(|size, value, size_ret| call!($session, $name($($arg,)* size, value, size_ret)))?
    };
}

/// Lists a file's cases. One that is left out is dead code, which CI refuses.
macro_rules! cases {
    ($($name:ident),* $(,)?) => { &[$((stringify!($name), $name)),*] };
}

mod buffer;
mod context;
mod event;
mod image;
mod kernel;
mod platform;
mod program;

use super::{ApiCase, need};
use crate::client::{Arg, Code, Handle, Info, Object, Range, Session};
use anyhow::Result;
use opencl_sys::*;
use std::ptr::{null, null_mut};

type Cases = &'static [(&'static str, ApiCase)];

pub fn cases() -> impl Iterator<Item = (String, ApiCase)> {
    let files = [
        ("buffer", buffer::CASES),
        ("context", context::CASES),
        ("event", event::CASES),
        ("image", image::CASES),
        ("kernel", kernel::CASES),
        ("platform", platform::CASES),
        ("program", program::CASES),
    ];
    files
        .into_iter()
        .flat_map(|(file, cases)| cases.iter().map(move |&(name, case)| (format!("api/{file}/{name}"), case)))
}

const ADD: &str = "kernel void add(global int *data, int amount) { data[get_global_id(0)] += amount; }";

/// The kernel `add` of `program`, with its arguments set.
fn adder(s: &Session, program: &Object, buffer: &Object, amount: i32) -> Result<Object> {
    let kernel = s.kernel(program, "add")?;
    s.set_args(&kernel, &[Arg::Buffer(buffer), Arg::Value(&amount.to_ne_bytes())])?;
    Ok(kernel)
}

/// Checks that `program` has a working kernel like that of [`ADD`].
fn assert_adds(s: &Session, program: &Object) -> Result<()> {
    let buffer = s.buffer(&[1, 2, 3])?;
    s.enqueue(&adder(s, program, &buffer, 10)?, &Range::new(&[3], &[]))?;
    assert_eq!(s.read::<i32>(&buffer, 3)?, [11, 12, 13]);
    Ok(())
}

/// Takes over an event that an enqueue returned.
fn own_event(s: &Session, event: Handle) -> Result<Object> {
    // SAFETY: the handle is an event, and `create` passes a valid place for the status.
    Ok(unsafe {
        Object::create("an enqueue", s.api.clReleaseEvent, |status| {
            *status = CL_SUCCESS;
            event
        })
    }?)
}

#[track_caller]
fn assert_refused<T>(result: crate::client::Result<T>, status: i32) {
    assert_eq!(result.map_or_else(|error| error.code, |_| Code(CL_SUCCESS)), Code(status));
}
