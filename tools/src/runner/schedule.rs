//! Runs tests in parallel, retries failures, and keeps each result as it comes.

use super::results::{Folder, Outcome, Status};
use super::{Test, expected::Expected, process};
use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::{fs, thread, time::Instant};

/// How much of a log's end goes into the results.
const LOG_KEPT: usize = 8 << 10;

/// Set to end the run early. Tests in progress are killed, and get no result.
static STOP: AtomicBool = AtomicBool::new(false);

pub struct Schedule<'a> {
    pub jobs: usize,
    pub retries: u32,
    pub deadline: Option<Instant>,
    pub expected: &'a Expected,
    pub folder: &'a Folder,
    /// The shell command that repeats a test.
    pub repeat: &'a (dyn Fn(&Test) -> String + Sync),
}

impl Schedule<'_> {
    fn must_stop(&self) -> bool {
        STOP.load(Relaxed) || self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }

    /// Results go to the folder's journal.
    pub fn run(&self, tests: &[&Test]) -> Result<()> {
        ctrlc::set_handler(|| STOP.store(true, Relaxed))?;
        let style = ProgressStyle::with_template("{elapsed:>4} {bar:30} {pos}/{len} {wide_msg}")?;
        let progress = ProgressBar::new(tests.len() as u64).with_style(style);
        let next = AtomicUsize::new(0);
        let work = || {
            while !self.must_stop()
                && let Some(test) = tests.get(next.fetch_add(1, Relaxed))
            {
                progress.set_message(test.name.clone());
                let Some(outcome) = self.run_one(test)? else { break };
                self.folder.append(&test.name, &outcome)?;
                if self.expected.surprise(&test.name, outcome.status).is_some() {
                    progress.suspend(|| println!("{:<8}{}", outcome.status, test.name));
                }
                progress.inc(1);
            }
            Ok(())
        };
        let result = thread::scope(|scope| {
            let start = |_| scope.spawn(|| work().inspect_err(|_| STOP.store(true, Relaxed)));
            let workers: Vec<_> = (0..self.jobs.min(tests.len())).map(start).collect();
            workers.into_iter().try_for_each(|worker| worker.join().expect("workers do not panic"))
        });
        progress.finish_and_clear();
        result
    }

    fn run_one(&self, test: &Test) -> Result<Option<Outcome>> {
        let attempt = |number| {
            let path = self.folder.log_path(&test.name, number);
            let result = process::run(test, &path, &|| self.must_stop())?;
            if result.as_ref().is_none_or(|result| result.0 == Status::Pass) {
                fs::remove_file(path)?;
            }
            anyhow::Ok(result)
        };
        let start = Instant::now();
        let Some((mut status, log)) = attempt(0)? else { return Ok(None) };
        let seconds = start.elapsed().as_millis() as f64 / 1000.0;
        let repeat = if status.is_failure() { (self.repeat)(test) } else { String::new() };
        if status.is_failure() && self.expected.known_failure(&test.name).is_none() {
            for number in 1..=self.retries {
                if self.must_stop() {
                    break;
                }
                if let Some((Status::Pass, _)) = attempt(number)? {
                    status = Status::Flaky;
                    break;
                }
            }
        }
        let kept = if status == Status::Pass { 0 } else { LOG_KEPT };
        let from =
            (log.len().saturating_sub(kept)..).find(|&at| log.is_char_boundary(at)).unwrap_or_default();
        Ok(Some(Outcome { status, seconds, log: log[from..].into(), repeat }))
    }
}
