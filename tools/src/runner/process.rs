//! Runs one test's process, and ends it and its children when time is up.

use super::{Test, results::Status};
use crate::system;
use anyhow::{Context, Result, bail};
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{fs::File, thread};

/// How much of a log's end is searched for the verdict.
const LOG_LIMIT: u64 = 4 << 20;

/// What the Vulkan validation layer's messages contain.
const VALIDATION_MARKS: [&str; 4] = ["Validation Error", "Validation Warning", "VUID-", "SYNC-HAZARD-"];

/// What a process that exited by itself left behind.
pub struct Exit {
    pub code: i32,
    pub log: String,
    pub results_file: PathBuf,
}

enum End {
    Exited(ExitStatus),
    TimedOut,
    Stopped,
}

fn spawn_and_wait(
    test: &Test,
    log: &File,
    results_file: &Path,
    stop: &(dyn Fn() -> bool + Sync),
) -> Result<End> {
    let mut command = Command::new(&test.command[0]);
    command.args(&test.command[1..]).env(super::cts::RESULTS_VARIABLE, results_file);
    system::in_own_group(&mut command);
    command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log.try_clone()?);
    crate::launch::apply(&mut command, &test.env);
    if let Some(folder) = &test.folder {
        command.current_dir(folder);
    }
    let mut child = command.spawn().with_context(|| format!("cannot run {}", test.command[0].display()))?;
    let (group, start) = (child.id(), Instant::now());
    let (sender, exit) = mpsc::channel();
    thread::scope(|scope| {
        scope.spawn(move || sender.send(child.wait()));
        let end = loop {
            match exit.recv_timeout(Duration::from_millis(50)) {
                Ok(status) => return Ok(End::Exited(status?)),
                Err(_) if start.elapsed() >= test.timeout => break End::TimedOut,
                Err(_) if stop() => break End::Stopped,
                Err(_) => {}
            }
        };
        system::end_group(group);
        Ok(end)
    })
}

fn tail(mut file: &File) -> Result<String> {
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(LOG_LIMIT)))?;
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn validation_message(mut file: &File) -> Result<Option<String>> {
    file.rewind()?;
    let lines = BufReader::new(file).split(b'\n').map_while(Result::ok);
    let mut lines = lines.map(|line| String::from_utf8_lossy(&line).into_owned());
    Ok(lines.find(|line| VALIDATION_MARKS.iter().any(|mark| line.contains(mark))))
}

/// What a process that must succeed prints.
pub fn output(test: &Test) -> Result<String> {
    let (log, results) = (tempfile::tempfile()?, tempfile::NamedTempFile::new()?);
    match spawn_and_wait(test, &log, results.path(), &|| false)? {
        End::Exited(status) if status.success() => tail(&log),
        End::Exited(status) => bail!("{status}\n{}", tail(&log)?),
        _ => bail!("timed out"),
    }
}

/// Runs a test with its output in the file `log`. Gives its status and the log's end, or nothing if
/// `stop` cut it short.
pub fn run(test: &Test, log: &Path, stop: &(dyn Fn() -> bool + Sync)) -> Result<Option<(Status, String)>> {
    let results_file = tempfile::NamedTempFile::new()?.into_temp_path();
    let open = File::options().read(true).write(true).create(true).truncate(true).open(log);
    let mut log = open.with_context(|| format!("cannot write {}", log.display()))?;
    let (status, note) = match spawn_and_wait(test, &log, &results_file, stop) {
        Ok(End::Stopped) => return Ok(None),
        Ok(End::TimedOut) => (Status::Timeout, Some(format!("timed out after {:?}", test.timeout))),
        Ok(End::Exited(status)) if system::crashed(status) => {
            (Status::Crash, Some(format!("ended by {status}")))
        }
        Ok(End::Exited(status)) => match validation_message(&log)? {
            Some(message) => (Status::Fail, Some(format!("failed validation: {message}"))),
            None => {
                let exit = Exit {
                    code: status.code().unwrap_or(-1),
                    log: tail(&log)?,
                    results_file: results_file.to_owned(),
                };
                ((test.judge)(test, &exit), None)
            }
        },
        Err(error) => (Status::Fail, Some(format!("{error:#}"))),
    };
    if let Some(note) = note {
        log.seek(SeekFrom::End(0))?;
        writeln!(log, "\n{note}")?;
    }
    Ok(Some((status, tail(&log)?)))
}
