//! Binary semaphores, within a context or shared through a file descriptor.
//!
//! Vulkan forbids submitting a wait before its signal. While nobody outside this library has a semaphore, all its
//! signals are known here. So a wait that comes first is held back, and then paired with its signal by events
//! alone. Once a descriptor is elsewhere, only the application can know that a signal has been submitted.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};

use super::{Context, Device};
use crate::runtime::error::{Error, Result};
use crate::runtime::schedule::{EventState, Status};
use crate::settings::Abilities;
use crate::sync::{Mutex, rank};
use crate::system::{Counter, FileIdentity};
use crate::vulkan;

pub enum SemaphoreOrigin {
    Private,
    Exportable,
    Imported(i32),
}

pub enum Payload {
    /// The nth wait simply depends on the nth signal's event.
    Events,
    Vulkan(Arc<vulkan::Semaphore>),
    /// For a driver that shares no semaphores. The host raises and lowers it.
    Counter(Arc<Counter>),
}

/// What the objects that stand for one semaphore know of it.
#[derive(Default)]
struct Pairing {
    /// The signals that no wait has taken yet.
    signals: VecDeque<Arc<EventState>>,
    /// The stand-ins for the signals of the waits that came first.
    waits: VecDeque<Arc<EventState>>,
    /// How many of its descriptors others may have.
    outsiders: usize,
}

type SharedPairing = Arc<Mutex<rank::Object, Pairing>>;

/// A descriptor that was exported, and may yet be imported here.
struct Export {
    descriptor: i32,
    file: FileIdentity,
    pairing: Weak<Mutex<rank::Object, Pairing>>,
}

static EXPORTS: Mutex<rank::Leaf, Vec<Export>> = Mutex::new(Vec::new());

/// What a signal command must do for one semaphore.
pub struct SignalPlan {
    /// An event that must end as the command does.
    pub follower: Option<Arc<EventState>>,
    pub sets_payload: bool,
}

/// What a wait command must do for one semaphore.
pub struct WaitPlan {
    /// The event of its signal, if that is known.
    pub signal: Option<Arc<EventState>>,
    pub resets_payload: bool,
}

pub struct Semaphore {
    context: Context,
    slot: usize,
    pub payload: Payload,
    pairing: SharedPairing,
}

pub fn system_error(error: std::io::Error) -> Error {
    Error::Driver(format!("a shared semaphore failed: {error}"))
}

impl Payload {
    /// # Safety
    /// As for [`Semaphore::new`].
    unsafe fn new(driver: &Arc<vulkan::Device>, origin: SemaphoreOrigin) -> Result<Self> {
        let wrong = Error::Descriptor("semaphore");
        // SAFETY: the caller vouches for the descriptor.
        unsafe {
            Ok(match (origin, driver.adapter.can(Abilities::EXTERNAL_SEMAPHORES)) {
                (SemaphoreOrigin::Private, _) => Self::Events,
                (SemaphoreOrigin::Exportable, true) => Self::Vulkan(vulkan::Semaphore::exportable(driver)?),
                (SemaphoreOrigin::Exportable, false) => {
                    Self::Counter(Counter::new().map_err(system_error)?.into())
                }
                (SemaphoreOrigin::Imported(descriptor), true) => {
                    match vulkan::Semaphore::import(driver, descriptor) {
                        Err(error) if error.blames_descriptor() => return Err(wrong),
                        other => Self::Vulkan(other?),
                    }
                }
                (SemaphoreOrigin::Imported(descriptor), false) => {
                    Self::Counter(Counter::import(descriptor).or(Err(wrong))?.into())
                }
            })
        }
    }
}

/// The pairing of the semaphore that exported this very descriptor.
fn exporter_of(descriptor: i32) -> Option<SharedPairing> {
    let mut exports = EXPORTS.lock();
    let is_same = |export: &Export| export.descriptor == descriptor && export.file.matches(descriptor);
    let index = exports.iter().position(is_same)?;
    exports.swap_remove(index).pairing.upgrade()
}

impl Semaphore {
    /// # Safety
    /// A descriptor is the semaphore's once it has been imported.
    pub unsafe fn new(context: &Context, device: &Device, origin: SemaphoreOrigin) -> Result<Self> {
        let slot = context.slot(device)?;
        let exporter = match origin {
            SemaphoreOrigin::Imported(descriptor) => exporter_of(descriptor),
            _ => None,
        };
        let outsiders = usize::from(matches!(origin, SemaphoreOrigin::Imported(_)));
        // SAFETY: the caller's promise is passed on.
        let payload = unsafe { Payload::new(&context.scheduler(slot).device, origin) }?;
        let pairing = match exporter {
            Some(pairing) => {
                pairing.lock().outsiders -= 1;
                pairing
            }
            None => Arc::new(Mutex::new(Pairing { outsiders, ..Pairing::default() })),
        };
        Ok(Self { context: context.clone(), slot, payload, pairing })
    }

    pub fn context(&self) -> &Context {
        &self.context
    }

    pub fn device(&self) -> &Device {
        &self.context.devices()[self.slot]
    }

    /// Whether a signal from here has completed, and no wait has been enqueued here since.
    pub fn is_signalled(&self) -> bool {
        self.pairing.lock().signals.front().is_some_and(|signal| matches!(signal.peek(), Status::Complete))
    }

    /// A new file descriptor for an exportable semaphore.
    pub fn export(&self) -> Result<i32> {
        let descriptor = match &self.payload {
            Payload::Events => return Err(Error::Operation("the semaphore is not exportable")),
            Payload::Vulkan(semaphore) => semaphore.export()?,
            Payload::Counter(counter) => counter.export().map_err(system_error)?,
        };
        self.pairing.lock().outsiders += 1;
        // SAFETY: the descriptor is new, and nobody else has it yet.
        if let Some(file) = unsafe { FileIdentity::of(descriptor) } {
            let mut exports = EXPORTS.lock();
            exports.retain(|export| export.descriptor != descriptor);
            exports.push(Export { descriptor, file, pairing: Arc::downgrade(&self.pairing) });
        }
        Ok(descriptor)
    }

    /// Pairs a signal that is about to be enqueued.
    pub fn plan_signal(&self) -> SignalPlan {
        if let Payload::Events = self.payload {
            return SignalPlan { follower: None, sets_payload: false };
        }
        let mut pairing = self.pairing.lock();
        if let Some(wait) = pairing.waits.pop_front() {
            return SignalPlan { follower: Some(wait), sets_payload: false };
        }
        if pairing.outsiders > 0 {
            // The waits for the earlier ones may have been theirs.
            pairing.signals.clear();
        }
        pairing.signals.push_back(EventState::user());
        SignalPlan { follower: pairing.signals.back().cloned(), sets_payload: true }
    }

    /// Completes `plan` with the command's event.
    pub fn note_signal(&self, plan: SignalPlan, signal: &Arc<EventState>) {
        let mut pairing = self.pairing.lock();
        match plan.follower.or_else(|| pairing.waits.pop_front()) {
            Some(follower) => {
                drop(pairing);
                signal.lead(follower);
            }
            None => pairing.signals.push_back(signal.clone()),
        }
    }

    /// Pairs a wait that is about to be enqueued.
    pub fn plan_wait(&self) -> WaitPlan {
        let mut pairing = self.pairing.lock();
        match pairing.signals.pop_front() {
            _ if pairing.outsiders > 0 => WaitPlan { signal: None, resets_payload: true },
            Some(signal) => WaitPlan { signal: Some(signal), resets_payload: true },
            None => {
                pairing.waits.push_back(EventState::user());
                WaitPlan { signal: pairing.waits.back().cloned(), resets_payload: false }
            }
        }
    }
}

impl Drop for Semaphore {
    fn drop(&mut self) {
        if Arc::strong_count(&self.pairing) == 1 {
            EXPORTS.lock().retain(|export| export.pairing.as_ptr() != Arc::as_ptr(&self.pairing));
        }
    }
}
