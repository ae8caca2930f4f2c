//! The timing of a hot variant against the one that it would replace, on the application's own launches.

use std::sync::{Arc, OnceLock};

use crate::sync::{Mutex, rank};

/// How many launches of each are timed.
const SAMPLES: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Incumbent,
    Challenger,
}

/// What becomes of the challenger.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Kept,
    Dropped,
}

pub struct Trial {
    /// Names the variant in the log.
    subject: String,
    /// By [`Role`].
    sides: Mutex<rank::Leaf, [Side; 2]>,
    verdict: OnceLock<Verdict>,
}

#[derive(Default)]
struct Side {
    /// The launches that have been timed, or are on their way.
    begun: usize,
    times: Vec<u64>,
}

impl Side {
    /// The longest time is left out, since a driver may finish compiling at a first dispatch.
    fn total(&self) -> u64 {
        self.times.iter().sum::<u64>() - self.times.iter().max().unwrap_or(&0)
    }
}

impl Trial {
    pub fn new(subject: String) -> Arc<Self> {
        Arc::new(Self { subject, sides: Mutex::default(), verdict: OnceLock::new() })
    }

    /// There is none until enough launches have been timed.
    pub fn verdict(&self) -> Option<Verdict> {
        self.verdict.get().copied()
    }

    /// Who runs the next launch. They go in the order ABBA, so that neither gains from a trend in the launches' work.
    pub fn next_role(&self) -> Role {
        let [old, new] = self.sides.lock().each_ref().map(|side| side.begun);
        let is_incumbents_turn = old < new || (old == new && old % 2 == 1);
        if is_incumbents_turn && old < SAMPLES { Role::Incumbent } else { Role::Challenger }
    }

    pub fn needs_sample(&self, role: Role) -> bool {
        self.sides.lock()[role as usize].begun < SAMPLES
    }

    /// The right to report one launch's time, if more are needed.
    pub fn begin_sample(self: &Arc<Self>, role: Role) -> Option<Sample> {
        let side = &mut self.sides.lock()[role as usize];
        if side.begun == SAMPLES {
            return None;
        }
        side.begun += 1;
        Some(Sample { trial: self.clone(), role, time: None })
    }

    fn end_sample(&self, role: Role, time: Option<u64>) {
        let mut sides = self.sides.lock();
        let Some(time) = time else { return sides[role as usize].begun -= 1 };
        sides[role as usize].times.push(time);
        if sides.iter().any(|side| side.times.len() < SAMPLES) {
            return;
        }
        let [old, new] = sides.each_ref().map(Side::total);
        drop(sides);
        let verdict = self.verdict.get_or_init(|| if new <= old { Verdict::Kept } else { Verdict::Dropped });
        let fate = if *verdict == Verdict::Kept { "kept" } else { "dropped" };
        log::info!("{} is {fate}: it takes {:.2} of the time", self.subject, new as f64 / old as f64);
    }
}

/// One launch that is being timed. If it never reports, another takes its place.
pub struct Sample {
    trial: Arc<Trial>,
    role: Role,
    time: Option<u64>,
}

impl Sample {
    pub fn report(mut self, nanoseconds: u64) {
        self.time = Some(nanoseconds);
    }
}

impl Drop for Sample {
    fn drop(&mut self) {
        self.trial.end_sample(self.role, self.time);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `time` is given each launch's number and role.
    fn is_kept(time: impl Fn(u64, Role) -> Option<u64>) -> bool {
        let trial = Trial::new(String::new());
        for launch in 0..20 {
            let role = trial.next_role();
            if let Some((sample, time)) = trial.begin_sample(role).zip(time(launch, role)) {
                sample.report(time);
            }
        }
        trial.verdict().expect("twenty launches are enough") == Verdict::Kept
    }

    #[test]
    fn the_faster_variant_stays() {
        let by_role = |old, new| move |_, role| Some(if role == Role::Incumbent { old } else { new });
        assert!(is_kept(by_role(100, 90)));
        assert!(!is_kept(by_role(100, 110)));
    }

    #[test]
    fn a_slow_first_dispatch_is_forgiven() {
        assert!(is_kept(|launch, role| Some(if launch == 0 { 9999 } else { 100 - role as u64 })));
    }

    #[test]
    fn alternating_work_favours_neither() {
        assert!(!is_kept(|launch, role| Some(100 + launch % 2 * 500 + role as u64 * 300)));
    }

    #[test]
    fn a_lost_sample_is_taken_again() {
        assert!(is_kept(|launch, role| (launch % 3 != 0).then_some(100 - role as u64)));
    }
}
