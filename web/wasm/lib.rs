//! The exports of `vulcl.wasm`, which only `src/compiler.ts` calls.
//!
//! A message is JSON and raw bytes, after their two 32-bit lengths. The module imports nothing, so the page can replace
//! an instance that has trapped with a fresh one.

mod requests;

use std::cell::RefCell;

use requests::Programs;

thread_local! {
    static REQUEST: RefCell<Vec<u8>> = RefCell::default();
    static REPLY: RefCell<Vec<u8>> = RefCell::default();
    static PROGRAMS: RefCell<Programs> = RefCell::default();
}

fn set_reply(json: &serde_json::Value, bytes: &[u8]) {
    let json = json.to_string();
    let lengths = [json.len(), bytes.len()].map(|length| (length as u32).to_le_bytes());
    REPLY.set([lengths.as_flattened(), json.as_bytes(), bytes].concat());
}

/// Gives room for a request's JSON and its bytes.
#[unsafe(no_mangle)]
pub extern "C" fn reserve(size: usize) -> *mut u8 {
    REQUEST.set(vec![0; size]);
    REQUEST.with_borrow_mut(|request| request.as_mut_ptr())
}

/// Answers the request, whose first `json_size` bytes are JSON.
#[unsafe(no_mangle)]
pub extern "C" fn answer(json_size: usize) {
    std::panic::set_hook(Box::new(|panic| set_reply(&panic.to_string().into(), &[])));
    set_reply(&serde_json::Value::Null, &[]);
    let request = REQUEST.take();
    let (json, bytes) = request.split_at(json_size);
    let (json, bytes) = PROGRAMS.with_borrow_mut(|programs| programs.answer(json, bytes));
    set_reply(&json, &bytes);
}

/// The last answer. After a trap it is the panic's message, or null if there was no panic.
#[unsafe(no_mangle)]
pub extern "C" fn reply() -> *const u8 {
    REPLY.with_borrow(|reply| reply.as_ptr())
}
