//! Runs a `.cl` case on a device and checks what comes out.

use super::format::{Argument, Data, Diagnostic, KernelCase, POISON};
use crate::client::{Arg, Code, Info, Object, Range, Session};
use anyhow::{Result, bail, ensure};
use opencl_sys::{CL_BUILD_PROGRAM_FAILURE, CL_PROGRAM_KERNEL_NAMES, CL_SUCCESS};

/// Bytes after each buffer's data that must stay as they are.
pub const GUARD: usize = 128;

/// A case's kernels, with their arguments set.
struct Prepared {
    kernels: Vec<Object>,
    /// For each argument that is a memory object, that and the bytes that the host can read of it.
    objects: Vec<Option<(Object, usize)>>,
    _queue: Option<Object>,
}

impl Prepared {
    fn run(&self, session: &Session, range: &Range) -> Result<()> {
        self.kernels.iter().try_for_each(|kernel| Ok(session.wait(&session.launch(kernel, range)?)?))
    }
}

impl KernelCase {
    pub fn run(&self, session: &Session) -> Result<()> {
        let program = session.program(&self.source)?;
        match session.build_program(&program, &self.options) {
            Err(error) if self.must_fail_to_build() && error.code == Code(CL_BUILD_PROGRAM_FAILURE) => {}
            Ok(()) if self.must_fail_to_build() => {
                bail!("the program was built, and should have been refused")
            }
            other => other?,
        }
        self.check_log(&session.build_log(&program)?, session.device.is_vulcl())?;
        if self.runs() { self.launch(session, &program) } else { Ok(()) }
    }

    /// Builds the case and launches it, but looks at no result.
    pub fn submit(&self, session: &Session) -> Result<()> {
        let program = session.program(&self.source)?;
        session.build_program(&program, &self.options)?;
        self.prepare(session, &program)?.run(session, &self.range)
    }

    fn prepare(&self, session: &Session, program: &Object) -> Result<Prepared> {
        // SAFETY: the program is live.
        let names =
            unsafe { Info::of(session.api.clGetProgramInfo, program.raw(), CL_PROGRAM_KERNEL_NAMES) }?.text();
        let first = self.kernel.as_ref().unwrap_or(&names);
        ensure!(!first.contains(';'), "the case must choose among the kernels {names}");
        let names = std::iter::once(first).chain(&self.then);
        let mut prepared = Prepared {
            kernels: names.map(|name| session.kernel(program, name)).collect::<Result<_, _>>()?,
            objects: Vec::new(),
            _queue: self.queue_size.map(|size| session.default_device_queue(size)).transpose()?,
        };
        for ((index, argument), bytes) in (0..).zip(&self.args).zip(self.argument_bytes()?) {
            let mut object = None;
            let arg = match *argument {
                Argument::Null => Arg::NullBuffer,
                Argument::Local(size) => Arg::Local(size),
                Argument::Value(_) => Arg::Value(&bytes),
                Argument::Buffer(_) => {
                    let guarded = [bytes, vec![POISON; GUARD]].concat();
                    Arg::Buffer(&object.insert((session.buffer(&guarded)?, guarded.len())).0)
                }
                Argument::Pipe { packet_size, packets } => {
                    Arg::Buffer(&object.insert((session.pipe(packet_size, packets)?, 0)).0)
                }
            };
            prepared.kernels.iter().try_for_each(|kernel| session.set_arg(kernel, index, arg))?;
            prepared.objects.push(object);
        }
        Ok(prepared)
    }

    /// Runs the case's kernels from a program that is built.
    pub fn launch(&self, session: &Session, program: &Object) -> Result<()> {
        let prepared = self.prepare(session, program)?;
        let run = || prepared.run(session, &self.range);
        if let Some(expected) = self.refused {
            let code = session
                .enqueue(&prepared.kernels[0], &self.range)
                .map_or_else(|error| error.code, |()| Code(CL_SUCCESS));
            ensure!(code == expected, "the launch gave {code:?}, expected {expected:?}");
        } else if self.prints.is_empty() {
            run()?;
        } else {
            self.check_printed(&capture_stdout(run)?)?;
        }
        let read = |buffer: &Option<(Object, usize)>| match buffer {
            Some((buffer, size @ 1..)) => session.read(buffer, *size),
            _ => Ok(Vec::new()),
        };
        self.check_buffers(&prepared.objects.iter().map(read).collect::<Result<Vec<_>, _>>()?)
    }

    pub fn check_log(&self, log: &str, is_vulcl: bool) -> Result<()> {
        for diagnostic in &self.diagnostics {
            ensure!(diagnostic.is_in(log, is_vulcl), "the log lacks {diagnostic:?}:\n{log}");
        }
        Ok(())
    }

    pub fn check_printed(&self, output: &str) -> Result<()> {
        let mut lines: Vec<_> = output.lines().collect();
        let mut expected = self.prints.clone();
        lines.sort_unstable();
        expected.sort_unstable();
        ensure!(lines == expected, "the kernel printed {lines:?}, expected {expected:?}");
        Ok(())
    }

    /// Each argument's bytes before the launch. Only a buffer or a value has any.
    pub fn argument_bytes(&self) -> Result<Vec<Vec<u8>>> {
        let bytes = |argument: &Argument| match argument {
            Argument::Null | Argument::Local(_) | Argument::Pipe { .. } => Ok(Vec::new()),
            Argument::Value(members) => lay_out(members, &self.range),
            Argument::Buffer(data) => data.initial_bytes(&self.range),
        };
        self.args.iter().map(bytes).collect()
    }

    /// Checks the buffers among the arguments' bytes after the launch. Any bytes past their data must be poison.
    pub fn check_buffers(&self, after: &[Vec<u8>]) -> Result<()> {
        let mut faults = Vec::new();
        for (index, (argument, after)) in self.args.iter().zip(after).enumerate() {
            if let Argument::Buffer(data) = argument {
                let differences = data.compare(&data.initial_bytes(&self.range)?, after, &self.range)?;
                faults.extend(differences.iter().map(|fault| format!("argument {index}: {fault}")));
            }
        }
        let count = faults.len();
        ensure!(count == 0, "{}\n{count} wrong in all", faults[..count.min(12)].join("\n"));
        Ok(())
    }
}

impl Diagnostic {
    /// Drivers word their messages differently, so only vulcl is held to the text.
    fn is_in(&self, log: &str, with_text: bool) -> bool {
        let severity = if self.is_error { "error" } else { "warning" };
        let placed = self.line.is_none_or(|line| log.contains(&format!(":{line}:")));
        placed && (!with_text || (log.contains(severity) && log.contains(&self.text)))
    }
}

impl Data {
    /// Describes each difference from the expected values, or from `before` where there are none.
    fn compare(&self, before: &[u8], after: &[u8], range: &Range) -> Result<Vec<String>> {
        let scalar = self.ty.scalar;
        let mut faults = Vec::new();
        for (index, expected) in self.values(&self.expected, range)?.into_iter().enumerate() {
            let [was, is] = [before, after].map(|bytes| {
                let mut bits = [0; 8];
                bits[..scalar.size].copy_from_slice(&bytes[self.ty.offset(index)..][..scalar.size]);
                u64::from_le_bytes(bits)
            });
            let expected = if self.expected.is_empty() { Some(was) } else { expected };
            if let Some(expected) = expected.filter(|&expected| !scalar.matches(expected, is, self.ulps)) {
                faults.push(format!("[{index}] is {}, expected {}", scalar.show(is), scalar.show(expected)));
            }
        }
        if after[before.len()..].iter().any(|&byte| byte != POISON) {
            faults.push("written past its end".into());
        }
        Ok(faults)
    }
}

/// The bytes of a struct with natural alignment.
fn lay_out(members: &[Data], range: &Range) -> Result<Vec<u8>> {
    let (mut bytes, mut align) = (Vec::new(), 1);
    for member in members {
        align = member.ty.size().max(align);
        bytes.resize(bytes.len().next_multiple_of(member.ty.size()), POISON);
        bytes.extend(member.initial_bytes(range)?);
    }
    bytes.resize(bytes.len().next_multiple_of(align), POISON);
    Ok(bytes)
}

/// What the process writes to its standard output during `action`.
fn capture_stdout(action: impl FnOnce() -> Result<()>) -> Result<String> {
    let file = tempfile::NamedTempFile::new()?;
    let redirection = crate::system::Redirection::to(file.path())?;
    action()?;
    drop(redirection);
    Ok(std::fs::read_to_string(file)?)
}
