//! The log, for a process that has no logger of its own.

use crate::settings::settings;

/// Sends the log to standard error, unless the process already has a logger.
pub fn log_to_stderr() {
    struct Stderr;
    impl log::Log for Stderr {
        fn enabled(&self, _: &log::Metadata) -> bool {
            true
        }
        fn log(&self, record: &log::Record) {
            let line = format!("vulcl: {}: {}\n", record.level().as_str().to_lowercase(), record.args());
            // A closed standard error must not become a panic.
            let _ = std::io::Write::write_all(&mut std::io::stderr(), line.as_bytes());
        }
        fn flush(&self) {}
    }
    if log::set_logger(&Stderr).is_ok() {
        log::set_max_level(settings().log);
    }
}
