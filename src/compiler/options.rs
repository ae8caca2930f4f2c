//! The option strings of `clBuildProgram`, `clCompileProgram` and `clLinkProgram`.

use std::fmt::Write;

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

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Warnings {
    #[default]
    Shown,
    Hidden,
    AsErrors,
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// As it was given.
    pub text: String,
    /// The value of `__OPENCL_C_VERSION__`.
    pub version: u32,
    /// The `-D` and `-U` options, as directives.
    pub definitions: String,
    pub include_dirs: Vec<String>,
    pub float: FloatOptions,
    pub warnings: Warnings,
    pub single_precision_constant: bool,
    pub uniform_work_groups: bool,
    pub unoptimized: bool,
    /// Pointers with no address space are private, even in OpenCL C 3.0.
    pub no_generic_space: bool,
    pub create_library: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    Compile,
    Link,
}

/// Splits at white space outside quotes. The quotes stay, since they may belong to a macro's value.
fn split(text: &str) -> Result<Vec<&str>, String> {
    let (mut words, mut rest) = (Vec::new(), text.trim_start());
    while !rest.is_empty() {
        let (mut quote, mut escaped, mut last) = (None, false, ' ');
        let end = rest.find(|c: char| {
            // An apostrophe inside a word, as in a folder's name, quotes nothing.
            let opens = c == '"' || (c == '\'' && !(last.is_lowercase() || last.is_ascii_digit()));
            last = c;
            match c {
                _ if std::mem::take(&mut escaped) => return false,
                '\\' => escaped = true,
                _ if quote == Some(c) => quote = None,
                _ if opens && quote.is_none() => quote = Some(c),
                _ => {}
            }
            c.is_whitespace() && quote.is_none()
        });
        if quote.is_some() && !rest.trim_end().ends_with("\\\"") {
            return Err(format!("the option {rest} has no closing quote"));
        }
        let (word, after) = rest.split_at(end.unwrap_or(rest.len()));
        words.push(word);
        rest = after.trim_start();
    }
    Ok(words)
}

fn inside(text: &str, quote: char) -> Option<&str> {
    text.strip_prefix(quote)?.strip_suffix(quote)
}

fn unquoted(word: &str) -> &str {
    inside(word, '"').or(inside(word, '\'')).unwrap_or(word)
}

fn directory(word: &str) -> String {
    unquoted(word).replace('"', "").replace("\\ ", " ")
}

/// `NAME` or `NAME=VALUE`, as the text after `#define`.
///
/// Quotes around a value that has white space only hold it together. Any others make a literal.
fn definition(word: &str) -> String {
    let word = unquoted(word);
    let (name, value) = word.split_once('=').unwrap_or((word, "1"));
    let grouped = |inner: &&str| inner.contains(char::is_whitespace) || inner.contains('"');
    let value = inside(value, '"')
        .or(inside(value, '\'').filter(|inner| inner.len() > 2))
        .filter(grouped)
        .unwrap_or(value);
    let value = if value.starts_with("\\\"") { value.replace("\\\"", "\"") } else { value.into() };
    format!("{name} {value}").replace("\\ ", " ").replace(['\n', '\r'], " ")
}

/// The value of `__OPENCL_C_VERSION__` that a `-cl-std=` option asks for.
fn language_version(option: &str) -> Result<u32, String> {
    match option["-cl-std=".len()..].to_ascii_uppercase().as_str() {
        "CL1.0" => Ok(100),
        "CL1.1" => Ok(110),
        "CL1.2" => Ok(120),
        "CL2.0" => Ok(200),
        "CL3.0" => Ok(300),
        "CL3.1" => Ok(310),
        _ => Err(format!("'{option}' names no supported version: CL1.0, CL1.1, CL1.2, CL3.0 or CL3.1")),
    }
}

impl Options {
    /// The error names the option.
    pub fn parse(text: &str, stage: Stage) -> Result<Self, String> {
        let mut options = Self { text: text.into(), version: 120, ..Self::default() };
        let mut words = split(text).map_err(|message| format!("error: {message}\n"))?.into_iter();
        while let Some(word) = words.next() {
            options.apply(word, &mut words, stage).map_err(|message| format!("error: {message}\n"))?;
        }
        if text.contains("-enable-link-options") && stage == Stage::Link && !options.create_library {
            return Err("error: -enable-link-options needs -create-library\n".into());
        }
        Ok(options)
    }

    fn apply<'a>(
        &mut self,
        word: &'a str,
        rest: &mut impl Iterator<Item = &'a str>,
        stage: Stage,
    ) -> Result<(), String> {
        let unsafe_math = FloatOptions::UNSAFE_MATH | FloatOptions::MAD | FloatOptions::NO_SIGNED_ZEROS;
        match unquoted(word) {
            "-create-library" if stage == Stage::Link => self.create_library = true,
            "-enable-link-options" if stage == Stage::Link => {}
            "-cl-mad-enable" => self.float |= FloatOptions::MAD,
            "-cl-no-signed-zeros" | "-cl-no-signed-zeroes" => self.float |= FloatOptions::NO_SIGNED_ZEROS,
            "-cl-unsafe-math-optimizations" => self.float |= unsafe_math,
            "-cl-finite-math-only" => self.float |= FloatOptions::FINITE_MATH,
            "-cl-fast-relaxed-math" => {
                self.float |= unsafe_math | FloatOptions::FINITE_MATH | FloatOptions::FAST_MATH
            }
            "-cl-denorms-are-zero" => self.float |= FloatOptions::DENORMS_ARE_ZERO,
            "-cl-fp32-correctly-rounded-divide-sqrt" => self.float |= FloatOptions::CORRECT_DIVIDE,
            "-cl-single-precision-constant" => self.single_precision_constant = true,
            "-cl-uniform-work-group-size" => self.uniform_work_groups = true,
            "-cl-opt-disable" | "-O0" => self.unoptimized = true,
            NO_GENERIC_SPACE => self.no_generic_space = true,
            "-w" => self.warnings = Warnings::Hidden,
            "-Werror" if self.warnings != Warnings::Hidden => self.warnings = Warnings::AsErrors,
            // The runtime reads the first, and the others only permit or advise.
            "-cl-kernel-arg-info"
            | "-cl-strict-aliasing"
            | "-cl-no-subgroup-ifp"
            | "-g"
            | "-O1"
            | "-O2"
            | "-O3" => {}
            word if word.starts_with("-W") => {}
            word if word.starts_with("-cl-std=") => self.version = language_version(word)?,
            word if matches!(word.get(..2), Some("-D" | "-U" | "-I")) => {
                let (flag, joined) = word.split_at(2);
                let value = if joined.is_empty() { rest.next() } else { Some(joined) };
                let value = value.ok_or_else(|| format!("'{flag}' needs a value"))?;
                match flag {
                    "-D" => _ = writeln!(self.definitions, "#define {}\n", definition(value)),
                    "-U" => _ = writeln!(self.definitions, "#undef {value}"),
                    _ => self.include_dirs.push(directory(value)),
                }
            }
            _ => return Err(format!("unknown option '{word}'")),
        }
        Ok(())
    }
}
