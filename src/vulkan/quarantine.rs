//! Keeps unused pipelines from the driver for a while. See [`super::quirks::Driver::runs_stale_code`].

use std::collections::VecDeque;

use ash::vk;
use smallvec::SmallVec;

use super::Device;

/// The bytes of SPIR-V that the pipelines may have together, and the least that one counts as: 1,024 small ones.
const ROOM: usize = 16 << 20;
const LEAST_SIZE: usize = 16 << 10;

/// The pipelines, oldest first, each with its size.
#[derive(Default)]
pub(super) struct Quarantine {
    pipelines: VecDeque<(vk::Pipeline, usize)>,
    size: usize,
}

impl Quarantine {
    fn add(&mut self, pipeline: vk::Pipeline, size: usize) {
        let size = size.max(LEAST_SIZE);
        self.pipelines.push_back((pipeline, size));
        self.size += size;
    }

    /// Takes out the oldest, until the rest fit in `room`.
    fn shrink_to(&mut self, room: usize) -> SmallVec<[vk::Pipeline; 2]> {
        let mut taken = SmallVec::new();
        while self.size > room
            && let Some((pipeline, size)) = self.pipelines.pop_front()
        {
            self.size -= size;
            taken.push(pipeline);
        }
        taken
    }
}

impl Device {
    /// Destroys a pipeline that was made from `size` bytes of SPIR-V, now or later.
    ///
    /// # Safety
    /// It is this device's, and nothing uses it now or later.
    pub(super) unsafe fn discard_pipeline(&self, pipeline: vk::Pipeline, size: usize) {
        self.quarantine.lock().add(pipeline, size);
        self.shrink_quarantine(if self.adapter.runs_stale_code { ROOM } else { 0 });
    }

    pub(super) fn shrink_quarantine(&self, room: usize) {
        let taken = self.quarantine.lock().shrink_to(room);
        for pipeline in taken {
            // SAFETY: nothing uses a pipeline that was discarded.
            unsafe { self.raw.destroy_pipeline(pipeline, None) };
        }
    }
}

#[test]
fn the_oldest_pipelines_leave_first() {
    use vk::Handle;
    let mut quarantine = Quarantine::default();
    let mut discard = |number, size| {
        quarantine.add(vk::Pipeline::from_raw(number), size);
        Vec::from_iter(quarantine.shrink_to(ROOM).into_iter().map(Handle::as_raw))
    };
    assert!((1..=1024).all(|number| discard(number, 100).is_empty()));
    assert_eq!(discard(1025, 100), [1]);
    assert_eq!(discard(1026, 3 * LEAST_SIZE), [2, 3, 4]);
    assert_eq!(quarantine.shrink_to(0).len(), 1022);
}
