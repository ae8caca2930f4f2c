//! `vulcl bench`: the same host code and kernels on two OpenCL platforms, interleaved in one run.

mod compute_bound;
mod host;
mod images;
mod memory_bound;
mod overlap;
mod report;
mod rig;
mod workloads;

use std::cell::Cell;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use opencl_sys::{CL_DEVICE_NAME, CL_DRIVER_VERSION, CL_PLATFORM_NAME};

use crate::client::{Device, Driver, Session};
use report::{Outcome, Report, Row};
use rig::{Rig, Trial};
use workloads::{WORKLOADS, Workload};

/// A slow workload gets no more rounds once it has had three and this much time.
const TIME_BUDGET: Duration = Duration::from_secs(4);

/// Time checked workloads on one OpenCL platform, or on two side by side
#[derive(clap::Args)]
pub struct Bench {
    /// Run only the workloads whose names contain one of these
    filters: Vec<String>,
    #[command(flatten)]
    driver: Driver,
    /// Compare with this OpenCL driver or ICD loader
    #[arg(long, value_name = "FILE")]
    peer_library: Option<PathBuf>,
    /// Compare with the installed platform whose name contains this text
    #[arg(long, value_name = "NAME")]
    peer_platform: Option<String>,
    /// The peer's device number
    #[arg(long, value_name = "N", default_value_t = 0)]
    peer_device: usize,
    /// How many times to time each workload, after one run that warms it up
    #[arg(long, value_name = "N", default_value_t = 11, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    /// Use tiny sizes: this checks the results, and the times mean little
    #[arg(long)]
    quick: bool,
    /// Write bench.json and bench.svg to this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Be the process whose start-up is timed
    #[arg(long, hide = true)]
    first_result: bool,
}

impl Bench {
    pub fn run(self) -> Result<u8> {
        if self.first_result {
            return host::first_result(&Session::new(self.driver.open()?, 0)?).map(|()| 0);
        }
        let is_chosen = |(name, ..): &&Workload| {
            self.filters.is_empty() || self.filters.iter().any(|text| name.contains(text))
        };
        let chosen: Vec<&Workload> = WORKLOADS.iter().filter(is_chosen).collect();
        ensure!(!chosen.is_empty(), "no workload's name contains any of {:?}", self.filters);
        if let Some(folder) = &self.out {
            std::fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
        }
        let rigs = self.rigs()?;
        let platforms = rigs.iter().map(|rig| describe(&rig.session.device)).collect::<Result<_>>()?;
        let mut report = Report { format: 1, platforms, rows: Vec::new() };
        println!("{}", report.heading());
        let mut failed = false;
        for workload in chosen {
            let row = Row { name: workload.0, outcomes: measure(workload, &rigs, self.rounds) };
            println!("{}", row.line());
            for (outcome, platform) in row.outcomes.iter().zip(&report.platforms) {
                if let Outcome::Failed(reason) = outcome {
                    println!("  {platform}: {reason}");
                    failed = true;
                }
            }
            report.rows.push(row);
        }
        report.means().iter().for_each(|(group, mean)| println!("geometric mean of {group}: {mean:.2}"));
        if let Some(folder) = &self.out {
            for (name, text) in
                [("bench.json", serde_json::to_string_pretty(&report)?), ("bench.svg", report.chart())]
            {
                std::fs::write(folder.join(name), text)
                    .with_context(|| format!("cannot write {name} in {}", folder.display()))?;
            }
        }
        Ok(failed.into())
    }

    /// The platform under test, and then its peer if it has one.
    fn rigs(&self) -> Result<Vec<Rig>> {
        let mut drivers = vec![self.driver.clone()];
        let peer = Driver {
            library: self.peer_library.clone(),
            platform: self.peer_platform.clone(),
            device: self.peer_device,
        };
        if !peer.is_built_in() {
            drivers.push(peer);
        }
        let open = |driver: Driver| {
            let session = Session::new(driver.open()?, 0)?;
            Ok(Rig { driver, session, is_quick: self.quick, timed_part: Cell::new(None) })
        };
        drivers.into_iter().map(open).collect()
    }
}

fn describe(device: &Device) -> Result<String> {
    let platform = device.platform_info(CL_PLATFORM_NAME)?.text();
    let version = device.info(CL_DRIVER_VERSION)?.text();
    Ok(format!("{platform} {version} on {}", device.info(CL_DEVICE_NAME)?.text()))
}

/// Runs the platforms in turn, round after round, so that a drift in the machine's speed hits both alike.
fn measure<'a>(&(_, needs, prepare): &Workload, rigs: &'a [Rig], rounds: u32) -> Vec<Outcome> {
    let failure = |error: anyhow::Error| Outcome::Failed(format!("{error:#}"));
    let start = |rig: &'a Rig| {
        needs.missing(&rig.session.device).map_or(Ok(()), |reason| Err(Outcome::Skipped(reason)))?;
        let mut trial = prepare(rig).map_err(failure)?;
        (trial.run)().map_err(failure)?;
        Ok((trial, Vec::new()))
    };
    let mut entries: Vec<Result<(Trial, Vec<f64>), Outcome>> = rigs.iter().map(start).collect();
    let began = Instant::now();
    for _ in (0..rounds).take_while(|&round| round < 3 || began.elapsed() < TIME_BUDGET) {
        for (entry, rig) in entries.iter_mut().zip(rigs) {
            let Ok((trial, times)) = entry else { continue };
            rig.timed_part.set(None);
            let before = Instant::now();
            match (trial.run)() {
                Ok(()) => times.push(rig.timed_part.get().unwrap_or(before.elapsed()).as_secs_f64()),
                Err(error) => *entry = Err(failure(error)),
            }
        }
    }
    let conclude = |(trial, mut times): (Trial, Vec<f64>)| {
        times.sort_by(f64::total_cmp);
        (trial.check)(times.len() as u32 + 1).map_or_else(failure, |()| Outcome::Seconds(times))
    };
    entries.into_iter().map(|entry| entry.map_or_else(|outcome| outcome, conclude)).collect()
}
