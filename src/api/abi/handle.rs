//! Handles: reference-counted objects that start with the dispatch table, as ICD loaders demand.

use std::ffi::c_void;
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::{cl_int, cl_uint};

use super::error::{Result, refuse};
use crate::api::core::{context, event, kernel, memory, program, queue, sampler};
use crate::api::dispatch_table;
use crate::api::extensions::command_buffer;
use crate::runtime::{self, Context};

pub type Handle = *mut c_void;

/// What stands behind one type of handle.
pub trait Kind: Sized + Send + Sync {
    /// Tells the kinds apart, and live objects from freed ones as far as that can be done.
    const TAG: &[u8; 8];
    const NAME: &str;
    /// The code for a handle that is not of this kind.
    const INVALID: cl_int;

    fn context(&self) -> Option<&Context>;
}

#[repr(C)]
struct Header {
    dispatch: *const cl_icd_dispatch,
    tag: AtomicU64,
}

// SAFETY: the table is immutable.
unsafe impl Send for Header {}
// SAFETY: as above.
unsafe impl Sync for Header {}

impl Drop for Header {
    fn drop(&mut self) {
        // SAFETY: the field is ours. The write is volatile since it comes just before the memory is freed.
        unsafe { self.tag.as_ptr().write_volatile(0) };
    }
}

#[repr(C)]
pub struct Object<T> {
    header: Header,
    /// The application's references. Each is also a strong count, as are those of dependent objects.
    retained: AtomicU32,
    value: T,
}

/// A checked handle, for the length of a call.
pub struct Ref<T>(*const Object<T>);

impl<T> Clone for Ref<T> {
    fn clone(&self) -> Self {
        *self
    }
}
impl<T> Copy for Ref<T> {}

impl<T> Deref for Ref<T> {
    type Target = T;
    fn deref(&self) -> &T {
        &self.object().value
    }
}

/// A reference that the application does not see.
pub struct Shared<T>(Arc<Object<T>>);

impl<T> Clone for Shared<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> Deref for Shared<T> {
    type Target = T;
    fn deref(&self) -> &T {
        &self.0.value
    }
}

impl<T: Kind> Shared<T> {
    /// An object that the application holds no reference to.
    pub fn new(value: T) -> Self {
        let header = Header { dispatch: dispatch_table(), tag: u64::from_ne_bytes(*T::TAG).into() };
        Self(Arc::new(Object { header, retained: AtomicU32::new(0), value }))
    }

    pub fn handle(&self) -> Handle {
        Arc::as_ptr(&self.0).cast_mut().cast()
    }
}

/// Makes an object, with one reference for the application.
pub fn create<T: Kind>(value: T) -> Handle {
    let object = Shared::new(value).0;
    object.retained.store(1, Ordering::Relaxed);
    Arc::into_raw(object).cast_mut().cast()
}

impl<T> Ref<T> {
    fn object(&self) -> &Object<T> {
        // SAFETY: the handle was checked, and the application holds a reference during the call.
        unsafe { &*self.0 }
    }

    pub fn share(self) -> Shared<T> {
        // SAFETY: every object lives in an `Arc`, and this one is alive.
        unsafe {
            Arc::increment_strong_count(self.0);
            Shared(Arc::from_raw(self.0))
        }
    }

    pub fn reference_count(self) -> cl_uint {
        // An object that only others keep alive is still one that can be asked.
        self.object().retained.load(Ordering::Relaxed).max(1)
    }
}

/// # Safety
/// `handle` is null, or points to at least an object's header.
pub unsafe fn find<T: Kind>(handle: Handle) -> Option<Ref<T>> {
    let header = handle.cast::<Header>().cast_const();
    // SAFETY: the caller vouches for the pointer. Another vendor's object has a table too, but not ours.
    let ours = !header.is_null()
        && header.is_aligned()
        && unsafe {
            std::ptr::eq((*header).dispatch, dispatch_table())
                && (*header).tag.load(Ordering::Relaxed) == u64::from_ne_bytes(*T::TAG)
        };
    ours.then(|| Ref(header.cast()))
}

/// # Safety
/// As for [`find`].
pub unsafe fn get<T: Kind>(handle: Handle) -> Result<Ref<T>> {
    // SAFETY: the caller's promise is passed on.
    unsafe { find(handle) }.map_or_else(|| refuse(T::INVALID, format!("{handle:?} is not a {}", T::NAME)), Ok)
}

/// # Safety
/// As for [`find`].
pub unsafe fn retain<T: Kind>(handle: Handle) -> Result {
    // SAFETY: the caller's promise is passed on.
    let object = unsafe { get::<T>(handle) }?;
    std::mem::forget(object.share());
    object.object().retained.fetch_add(1, Ordering::Relaxed);
    Ok(())
}

/// # Safety
/// As for [`find`].
pub unsafe fn release<T: Kind>(handle: Handle) -> Result {
    // SAFETY: the caller's promise is passed on.
    let object = unsafe { get::<T>(handle) }?;
    if object
        .object()
        .retained
        .fetch_update(Ordering::Relaxed, Ordering::Relaxed, |count| count.checked_sub(1))
        .is_err()
    {
        return refuse(T::INVALID, format!("the {} {handle:?} has already been released", T::NAME));
    }
    if !runtime::are_drivers_gone() {
        // SAFETY: the reference that was just taken from the application owned this count.
        runtime::releasing(|| unsafe { Arc::decrement_strong_count(object.0) });
    }
    Ok(())
}

/// The context of a handle of any kind.
///
/// # Safety
/// As for [`find`].
pub unsafe fn context_of(handle: Handle) -> Option<Context> {
    unsafe fn of<T: Kind>(handle: Handle) -> Option<Context> {
        // SAFETY: the caller's promise is passed on.
        unsafe { find::<T>(handle) }?.context().cloned()
    }
    let kinds: [unsafe fn(Handle) -> Option<Context>; _] = [
        of::<command_buffer::ClCommandBuffer>,
        of::<crate::api::extensions::semaphore::ClSemaphore>,
        of::<sampler::ClSampler>,
        of::<context::ClContext>,
        of::<queue::ClQueue>,
        of::<memory::ClMemory>,
        of::<program::ClProgram>,
        of::<kernel::ClKernel>,
        of::<event::ClEvent>,
    ];
    // SAFETY: the caller's promise is passed on.
    kinds.into_iter().find_map(|of| unsafe { of(handle) })
}
