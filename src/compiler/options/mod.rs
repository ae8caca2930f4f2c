//! The option strings of `clBuildProgram`, `clCompileProgram` and `clLinkProgram`.

mod foreign;
mod warnings;
mod words;

use std::fmt::Write;

pub use self::warnings::{Severities, Severity, Warning, Warnings};
use self::words::unquoted;

bitflags::bitflags! {
    /// Library code sees each as a macro, such as `OPT_MAD`.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct FloatOptions: u8 {
        const MAD = 1;
        const NO_SIGNED_ZEROS = 2;
        const UNSAFE_MATH = 4;
        const FINITE_MATH = 8;
        const FAST_MATH = 16;
        const DENORMS_ARE_ZERO = 32;
        const CORRECT_DIVIDE = 64;
    }
}

pub const GENERIC_SPACE: &str = "__opencl_c_generic_address_space";
/// Clang's spelling.
pub const NO_GENERIC_SPACE: &str = "-cl-ext=-__opencl_c_generic_address_space";

impl FloatOptions {
    const UNSAFE: Self = Self::UNSAFE_MATH.union(Self::MAD).union(Self::NO_SIGNED_ZEROS);
    const RELAXED: Self = Self::UNSAFE.union(Self::FINITE_MATH).union(Self::FAST_MATH);
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// As it was given.
    pub text: String,
    /// The value of `__OPENCL_C_VERSION__`.
    pub version: u32,
    /// Whether an option chose it.
    pub names_version: bool,
    /// The `-D` and `-U` options, as directives.
    pub definitions: String,
    /// The files to read before the source.
    pub first_includes: Vec<String>,
    pub include_dirs: Vec<String>,
    pub float: FloatOptions,
    pub no_contraction: bool,
    pub warnings: Warnings,
    pub severities: Severities,
    pub single_precision_constant: bool,
    pub uniform_work_groups: bool,
    /// Ranges may be ragged even in OpenCL C 1.x.
    pub non_uniform_work_groups: bool,
    pub unoptimized: bool,
    /// From `-g`.
    pub debugs: bool,
    /// From `-cl-ext`: an extension, a feature or `all`, and whether it stays on. Later ones win.
    pub switches: Vec<(String, bool)>,
    /// The cap on members' alignment before any `#pragma pack`.
    pub packing: Option<u32>,
    pub short_enums: bool,
    pub create_library: bool,
    /// The options that are for another compiler, each with its value.
    pub ignored: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    Compile,
    Link,
}

type Words<'a> = std::iter::Peekable<std::vec::IntoIter<&'a str>>;

/// The value of `__OPENCL_C_VERSION__` for a name such as `CL1.2`.
fn language_version(name: &str) -> Result<u32, String> {
    match name.to_ascii_uppercase().as_str() {
        "CL" | "CL1.0" => Ok(100),
        "CL1.1" => Ok(110),
        "CL1.2" => Ok(120),
        "CL2.0" => Ok(200),
        "CL3.0" => Ok(300),
        "CL3.1" => Ok(310),
        _ => Err(format!("'{name}' names no supported version: CL1.0, CL1.1, CL1.2, CL2.0, CL3.0 or CL3.1")),
    }
}

/// The value of an option that starts with `flag`: the rest of its word, or else the next word.
fn value_of<'a>(flag: &str, word: &'a str, rest: &mut Words<'a>) -> Result<&'a str, String> {
    match &word[flag.len()..] {
        "" => rest.next().ok_or_else(|| format!("'{flag}' needs a value")),
        joined => Ok(joined),
    }
}

impl Options {
    /// The error names the option.
    pub fn parse(text: &str, stage: Stage) -> Result<Self, String> {
        let mut options = Self { text: text.into(), version: 120, ..Self::default() };
        words::split(text)
            .and_then(|words| options.apply_all(words, stage))
            .map_err(|message| format!("error: {message}\n"))?;
        if text.contains("-enable-link-options") && stage == Stage::Link && !options.create_library {
            return Err("error: -enable-link-options needs -create-library\n".into());
        }
        Ok(options)
    }

    /// Whether `-cl-ext` leaves an extension or a feature on.
    pub fn allows(&self, feature: &str) -> bool {
        let last = self.switches.iter().rfind(|(name, _)| name == feature || name == "all");
        last.is_none_or(|&(_, is_on)| is_on)
    }

    /// What a build log starts with.
    pub fn notes(&self) -> String {
        if self.warnings == Warnings::Hidden {
            return String::new();
        }
        let note = |option: &String| format!("note: the option '{}' is ignored\n", option.escape_debug());
        self.ignored.iter().map(note).collect()
    }

    fn apply_all(&mut self, words: Vec<&str>, stage: Stage) -> Result<(), String> {
        let mut words = words.into_iter().peekable();
        while let Some(word) = words.next() {
            self.apply(unquoted(word), &mut words, stage)?;
        }
        Ok(())
    }

    fn apply<'a>(&mut self, word: &'a str, rest: &mut Words<'a>, stage: Stage) -> Result<(), String> {
        match word {
            "-create-library" | "-enable-link-options" if stage == Stage::Compile => {
                return Err(format!("'{word}' is an option of the linker"));
            }
            "-create-library" => self.create_library = true,
            "-cl-mad-enable" => self.float |= FloatOptions::MAD,
            "-cl-no-signed-zeros" | "-cl-no-signed-zeroes" => self.float |= FloatOptions::NO_SIGNED_ZEROS,
            "-cl-unsafe-math-optimizations" => self.float |= FloatOptions::UNSAFE,
            "-cl-finite-math-only" => self.float |= FloatOptions::FINITE_MATH,
            "-cl-fast-relaxed-math" => self.float |= FloatOptions::RELAXED,
            "-cl-denorms-are-zero" => self.float |= FloatOptions::DENORMS_ARE_ZERO,
            "-cl-fp32-correctly-rounded-divide-sqrt" => self.float |= FloatOptions::CORRECT_DIVIDE,
            "-cl-single-precision-constant" => self.single_precision_constant = true,
            "-cl-uniform-work-group-size" => self.uniform_work_groups = true,
            "-cl-opt-disable" => self.unoptimized = true,
            "-w" => self.warnings = Warnings::Hidden,
            "-Werror" | "-Wno-error" if self.warnings == Warnings::Hidden => {}
            "-Werror" => self.warnings = Warnings::AsErrors,
            "-Wno-error" => self.warnings = Warnings::Shown,
            // The runtime reads the first, and the others only permit or advise.
            "-cl-kernel-arg-info"
            | "-enable-link-options"
            | "-cl-strict-aliasing"
            | "-cl-no-subgroup-ifp" => {}
            "-g" => self.debugs = true,
            _ if word.starts_with("-cl-std=") => self.choose_version(&word["-cl-std=".len()..])?,
            _ if word.starts_with("-Wp,") => self.apply_all(word.split(',').skip(1).collect(), stage)?,
            _ if word.starts_with("-W") => self.severities.apply_option(&word[2..]),
            _ if word.starts_with("-D") => {
                _ = writeln!(self.definitions, "#define {}\n", words::definition(value_of("-D", word, rest)?))
            }
            _ if word.starts_with("-U") => {
                _ = writeln!(self.definitions, "#undef {}", value_of("-U", word, rest)?)
            }
            _ if word.starts_with("-I") => self.include_dirs.push(words::path(value_of("-I", word, rest)?)),
            _ => self.apply_foreign(word, rest)?,
        }
        Ok(())
    }

    fn choose_version(&mut self, name: &str) -> Result<(), String> {
        (self.version, self.names_version) = (language_version(name)?, true);
        Ok(())
    }
}
