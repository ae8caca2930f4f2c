//! The bytes of a storage that are mapped for writing, through any of its objects.
//!
//! That has two meanings. For the rules of the API, bytes are *claimed* from when the map is enqueued until the
//! unmap is. For their contents, they are *held* by the host from when the map runs until the unmap does: nothing
//! may then renew the host's copy of them. A map that has failed counts for neither.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use rangemap::RangeMap;

use super::Storage;
use crate::runtime::error::{Error, Result};
use crate::runtime::schedule::EventState;
use crate::vulkan::{BoxLayout, Extent};

#[derive(Default)]
pub(super) struct Claims {
    claimed: Claimants,
    held: Claimants,
}

/// One map for writing.
pub struct ClaimState {
    layout: BoxLayout,
    extent: Extent,
    /// Whether it is mapped in the host's one copy of the storage, and not in a shadow of its own.
    is_in_common_copy: bool,
    /// The map's event once it has run, or none if it never will.
    map: OnceLock<Option<Arc<EventState>>>,
    is_over: AtomicBool,
}

impl ClaimState {
    fn runs(&self) -> impl Iterator<Item = Range<u64>> {
        self.layout.runs(self.layout, self.extent).map(|(start, _, size)| start..start + size)
    }

    /// Notes that the map will not run, unless it has.
    pub fn give_up(&self) {
        self.map.get_or_init(|| None);
    }

    pub fn has_failed(&self) -> bool {
        self.map.get().is_some_and(|map| map.as_ref().is_none_or(|event| event.is_failing()))
    }

    fn counts(&self) -> bool {
        !self.is_over.load(Ordering::Relaxed) && !self.has_failed()
    }
}

#[derive(Clone)]
struct Claimant(Arc<ClaimState>);

impl PartialEq for Claimant {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Claimant {}

#[derive(Default)]
struct Claimants(RangeMap<u64, Claimant>);

impl Claimants {
    /// The parts of `range` that have an owner, in rising order.
    fn within(&self, range: Range<u64>) -> impl Iterator<Item = Range<u64>> {
        let owned = self.0.overlapping(range.clone()).filter(|(_, owner)| owner.0.counts());
        owned.map(move |(part, _)| part.start.max(range.start)..part.end.min(range.end))
    }

    fn insert(&mut self, claim: &Arc<ClaimState>) {
        claim.runs().for_each(|run| self.0.insert(run, Claimant(claim.clone())));
    }

    fn remove(&mut self, claim: &Arc<ClaimState>) {
        for run in claim.runs() {
            let own = self.0.overlapping(run).filter(|(_, owner)| Arc::ptr_eq(&owner.0, claim));
            let own: Vec<_> = own.map(|(part, _)| part.clone()).collect();
            own.into_iter().for_each(|part| self.0.remove(part));
        }
    }
}

/// Ends a map for writing when it is dropped.
pub struct Claim {
    storage: Arc<Storage>,
    pub state: Arc<ClaimState>,
}

impl Claim {
    pub fn new(
        storage: &Arc<Storage>,
        layout: BoxLayout,
        extent: Extent,
        is_in_common_copy: bool,
    ) -> Result<Self> {
        let (map, is_over) = (OnceLock::new(), AtomicBool::new(false));
        let state = Arc::new(ClaimState { layout, extent, is_in_common_copy, map, is_over });
        let mut claims = storage.claims.lock();
        if state.runs().any(|run| claims.claimed.within(run).next().is_some()) {
            return Err(Error::Operation("part of the region is already mapped for writing"));
        }
        claims.claimed.insert(&state);
        Ok(Self { storage: storage.clone(), state })
    }

    /// Whether its bytes are still claimed, or held.
    pub fn is_in_force(&self) -> bool {
        self.state.counts()
    }

    /// The unmap has been enqueued.
    pub fn withdraw(&self) {
        self.storage.claims.lock().claimed.remove(&self.state);
    }

    /// The unmap has run, or never will.
    pub fn release(&self) {
        if !self.state.is_over.swap(true, Ordering::Relaxed) {
            let mut claims = self.storage.claims.lock();
            claims.claimed.remove(&self.state);
            claims.held.remove(&self.state);
        }
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.release();
    }
}

impl Storage {
    /// Notes that the map with this event has run, or has been recorded.
    pub fn hand_to_host(&self, claim: &Arc<ClaimState>, map: &Arc<EventState>) {
        claim.map.get_or_init(|| Some(map.clone()));
        let mut claims = self.claims.lock();
        if claim.is_in_common_copy && claim.counts() {
            claims.held.insert(claim);
        }
    }

    /// Whether maps for writing have been enqueued for all of `range`.
    pub fn is_claimed(&self, range: Range<u64>) -> bool {
        let claimed: u64 =
            self.claims.lock().claimed.within(range.clone()).map(|part| part.end - part.start).sum();
        claimed == range.end - range.start
    }

    pub fn is_any_held(&self, range: Range<u64>) -> bool {
        self.claims.lock().held.within(range).next().is_some()
    }

    /// The parts of `range` that the host does not hold.
    pub fn not_held(&self, range: Range<u64>) -> Vec<Range<u64>> {
        let (mut gaps, mut start) = (Vec::new(), range.start);
        for held in self.claims.lock().held.within(range.clone()) {
            gaps.push(start..held.start);
            start = held.end;
        }
        gaps.push(start..range.end);
        gaps.retain(|gap| !gap.is_empty());
        gaps
    }
}
