//! Locks with ranks. A thread may take a lock only if its rank is after those of all that the thread holds, so no
//! circle of waits can form. Builds with debug assertions check that, and others pay nothing.

use std::cell::Cell;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::time::Duration;

/// A lock's place in the order.
pub trait Rank {
    const POSITION: u32;
}

macro_rules! ranks {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        /// The ranks, outermost first.
        pub mod rank {
            enum Position { $($name),* }
            pub(super) const NAMES: &[&str] = &[$(stringify!($name)),*];
            $(
                $(#[$doc])*
                pub enum $name {}
                impl super::Rank for $name {
                    const POSITION: u32 = Position::$name as u32;
                }
            )*
        }
    };
}

ranks! {
    /// The C API's tables of objects.
    ApiTable,
    /// Makes threads that need the same kernel share one compilation.
    Compilation,
    /// Keeps others from allocating while one thread waits for memory to come free.
    Allocation,
    /// Whether a device is open.
    OpenDevice,
    CommandBuffer,
    /// What a queue's next command depends on.
    QueueOrder,
    /// Which copies of a storage are up to date. Several may be held, taken in the order of their addresses.
    Residency,
    /// Makes batches retire one at a time.
    Retirement,
    /// A device's open batch, and those in flight.
    Scheduler,
    /// The state of a program, a kernel or a semaphore, and a storage's mappings.
    Object,
    Event,
    /// Memory that a scheduler keeps for reuse.
    Spares,
    /// The Vulkan queue.
    VulkanQueue,
    /// No lock is taken under one of these.
    Leaf,
}

thread_local! {
    /// A bit for the position of each rank that the thread holds.
    static HELD: Cell<u32> = const { Cell::new(0) };
}

/// Marks a rank as held by this thread for as long as it lives.
struct HeldRank(#[cfg(debug_assertions)] u32);

impl HeldRank {
    #[cfg(not(debug_assertions))]
    fn new<R: Rank>() -> Self {
        Self()
    }

    #[cfg(debug_assertions)]
    #[track_caller]
    fn new<R: Rank>() -> Self {
        let (held, bit) = (HELD.get(), 1 << R::POSITION);
        let may_repeat = R::POSITION == rank::Residency::POSITION;
        assert!(
            held < if may_repeat { bit << 1 } else { bit },
            "a {} lock is taken under a {} lock",
            rank::NAMES[R::POSITION as usize],
            rank::NAMES[held.ilog2() as usize],
        );
        HELD.set(held | bit);
        Self(bit & !held)
    }
}

#[cfg(debug_assertions)]
impl Drop for HeldRank {
    fn drop(&mut self) {
        HELD.set(HELD.get() & !self.0);
    }
}

/// Checks that the thread could take a lock of rank `R`. A wait for work that needs such locks starts with this.
#[track_caller]
pub fn assert_may_take<R: Rank>() {
    debug_assert!(
        HELD.get() >> R::POSITION == 0,
        "a {} lock is held",
        rank::NAMES[HELD.get().ilog2() as usize]
    );
}

/// A guard of either kind of lock.
pub struct Guard<G> {
    inner: G,
    _holding: HeldRank,
}

impl<G: Deref> Deref for Guard<G> {
    type Target = G::Target;

    fn deref(&self) -> &G::Target {
        &self.inner
    }
}

impl<G: DerefMut> DerefMut for Guard<G> {
    fn deref_mut(&mut self) -> &mut G::Target {
        &mut self.inner
    }
}

pub type MutexGuard<'a, T> = Guard<parking_lot::MutexGuard<'a, T>>;

pub struct Mutex<R, T>(parking_lot::Mutex<T>, PhantomData<R>);

impl<R: Rank, T> Mutex<R, T> {
    pub const fn new(value: T) -> Self {
        Self(parking_lot::Mutex::new(value), PhantomData)
    }

    #[track_caller]
    pub fn lock(&self) -> MutexGuard<'_, T> {
        let _holding = HeldRank::new::<R>();
        Guard { inner: self.0.lock(), _holding }
    }

    #[track_caller]
    pub fn try_lock(&self) -> Option<MutexGuard<'_, T>> {
        let _holding = HeldRank::new::<R>();
        Some(Guard { inner: self.0.try_lock()?, _holding })
    }

    pub fn get_mut(&mut self) -> &mut T {
        self.0.get_mut()
    }
}

impl<R: Rank, T: Default> Default for Mutex<R, T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

pub struct RwLock<R, T>(parking_lot::RwLock<T>, PhantomData<R>);

impl<R: Rank, T> RwLock<R, T> {
    #[track_caller]
    pub fn read(&self) -> Guard<parking_lot::RwLockReadGuard<'_, T>> {
        let _holding = HeldRank::new::<R>();
        Guard { inner: self.0.read(), _holding }
    }

    #[track_caller]
    pub fn write(&self) -> Guard<parking_lot::RwLockWriteGuard<'_, T>> {
        let _holding = HeldRank::new::<R>();
        Guard { inner: self.0.write(), _holding }
    }
}

impl<R, T: Default> Default for RwLock<R, T> {
    fn default() -> Self {
        Self(parking_lot::RwLock::default(), PhantomData)
    }
}

#[derive(Default)]
pub struct Condvar(parking_lot::Condvar);

impl Condvar {
    pub const fn new() -> Self {
        Self(parking_lot::Condvar::new())
    }

    pub fn wait<T>(&self, guard: &mut MutexGuard<T>) {
        self.0.wait(&mut guard.inner);
    }

    /// Says whether the time ran out.
    pub fn wait_for<T>(&self, guard: &mut MutexGuard<T>, timeout: Duration) -> bool {
        self.0.wait_for(&mut guard.inner, timeout).timed_out()
    }

    pub fn notify_one(&self) {
        self.0.notify_one();
    }

    pub fn notify_all(&self) {
        self.0.notify_all();
    }
}

#[cfg(all(test, debug_assertions))]
mod tests {
    use super::*;

    #[test]
    #[should_panic = "a Scheduler lock is taken under a Event lock"]
    fn locks_out_of_order_are_caught() {
        let (outer, inner) = (Mutex::<rank::Scheduler, ()>::new(()), Mutex::<rank::Event, ()>::new(()));
        drop((outer.lock(), inner.lock()));
        let _inner = inner.lock();
        let _outer = outer.lock();
    }
}
