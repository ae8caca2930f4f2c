//! The options of Clang and of vendors' compilers. Each is honoured, or ignored with a note, or refused because it
//! would change what the program means.

use super::*;

/// These change types, layouts or results in ways that the compiler cannot follow.
const REFUSED: &str = "-funsigned-char -fno-signed-char -fshort-double -m16 -m32 -mx32 -mbig-endian -EB \
    -mms-bitfields -fno-bitfield-type-align -funsigned-bitfields -ftrapv -fno-trigraphs -fsycl -fsycl-is-device \
    -ftrivial-auto-var-init=zero -ftrivial-auto-var-init=pattern -ffp-eval-method=double -ffp-eval-method=extended \
    -imacros -include-pch -undef";

/// The compiler does what these ask in any case.
const ALWAYS_SO: &str = "-O -O1 -O2 -O3 -O4 -O5 -Os -Oz -Og -g0 -g1 -g2 -g3 -gline-tables-only -fsigned-char \
    -fno-unsigned-char -fstrict-aliasing -fno-strict-aliasing -fwrapv -fno-math-errno -fno-trapping-math -trigraphs \
    -m64 -Xclang -finclude-default-header -fdeclare-opencl-builtins";

/// The value of each is an option for another tool, as is that of Intel's `-igc_opts`.
const PASS_ON: &str = "-mllvm -Xlinker -Xassembler -Xptxas -target-feature";

fn is_among(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|listed| listed == word)
}

impl Options {
    pub(super) fn apply_foreign<'a>(&mut self, word: &'a str, rest: &mut Words<'a>) -> Result<(), String> {
        let refusal = || format!("'{word}' is not supported, and would change the program's meaning");
        if self.apply_float_option(word) || is_among(ALWAYS_SO, word) {
            return Ok(());
        }
        let is_folder_flag = |flag: &&str| word.starts_with(flag);
        if let Some(flag) = ["-isystem", "-iquote", "-idirafter"].into_iter().find(is_folder_flag) {
            self.include_dirs.push(words::path(value_of(flag, word, rest)?));
            return Ok(());
        }
        match word.split_once('=').unwrap_or((word, "")) {
            _ if is_among(REFUSED, word) => return Err(refusal()),
            ("-O0", _) => self.unoptimized = true,
            ("-std", name) => self.choose_version(name)?,
            ("-cl-ext", list) => self.switch_features(list)?,
            ("-include", _) => self.first_includes.push(words::path(value_of(word, word, rest)?)),
            ("-fshort-enums", _) => self.short_enums = true,
            ("-fno-short-enums", _) => self.short_enums = false,
            ("-fpack-struct", "") => self.packing = Some(1),
            ("-fpack-struct", cap @ ("1" | "2" | "4" | "8" | "16")) => self.packing = cap.parse().ok(),
            ("-fpack-struct", _) => return Err(refusal()),
            ("-cl-arm-non-uniform-work-group-size", _) => self.non_uniform_work_groups = true,
            _ if word.starts_with("-x") => match value_of("-x", word, rest)? {
                // The second is how `cl_khr_spir` and Intel's tools announce an intermediate form.
                "cl" | "spir" => {}
                language => return Err(format!("'-x {language}' names a language other than OpenCL C")),
            },
            _ if word.starts_with('-') => self.ignore(word, rest),
            _ => return Err(format!("'{word}' is not an option")),
        }
        Ok(())
    }

    /// Says whether it was one.
    fn apply_float_option(&mut self, word: &str) -> bool {
        match word {
            "-ffast-math" | "-Ofast" | "-ffp-model=aggressive" => self.float |= FloatOptions::RELAXED,
            "-funsafe-math-optimizations" | "-ffp-model=fast" => self.float |= FloatOptions::UNSAFE,
            "-ffinite-math-only" => self.float |= FloatOptions::FINITE_MATH,
            "-fno-signed-zeros" => self.float |= FloatOptions::NO_SIGNED_ZEROS,
            "-fno-fast-math" | "-ffp-model=precise" => self.float -= FloatOptions::RELAXED,
            "-fno-unsafe-math-optimizations"
            | "-fno-associative-math"
            | "-fno-reciprocal-math"
            | "-fno-approx-func" => self.float -= FloatOptions::UNSAFE_MATH | FloatOptions::FAST_MATH,
            "-fno-finite-math-only" | "-fhonor-nans" | "-fhonor-infinities" => {
                self.float -= FloatOptions::FINITE_MATH | FloatOptions::FAST_MATH
            }
            "-fsigned-zeros" => self.float -= FloatOptions::UNSAFE | FloatOptions::FAST_MATH,
            "-ffp-model=strict" => {
                (self.float, self.no_contraction) = (self.float - FloatOptions::RELAXED, true)
            }
            "-ffp-contract=off" => self.no_contraction = true,
            "-ffp-contract=on" | "-ffp-contract=fast" | "-ffp-contract=fast-honor-pragmas" => {
                self.no_contraction = false
            }
            "-fsingle-precision-constant" => self.single_precision_constant = true,
            _ => return false,
        }
        true
    }

    /// `+name,-name,…`. Nothing can turn on what the device lacks.
    fn switch_features(&mut self, list: &str) -> Result<(), String> {
        for item in list.split(',') {
            let Some((sign @ ("+" | "-"), name)) = item.split_at_checked(1) else {
                return Err(format!("'{item}' in -cl-ext must start with + or -"));
            };
            self.switches.push((name.into(), sign == "+"));
        }
        Ok(())
    }

    /// A word after it that is no option is its value.
    fn ignore(&mut self, word: &str, rest: &mut Words) {
        let passes_option_on = word.ends_with("_opts") || is_among(PASS_ON, word);
        rest.next_if(|next| passes_option_on && *next == "-Xclang");
        let value = rest.next_if(|next| passes_option_on || !next.trim_start_matches('"').starts_with('-'));
        self.ignored.push(value.map_or(word.into(), |value| format!("{word} {value}")));
    }
}
