//! Mutates the conformance cases and program binaries. Whatever comes of it, nothing may panic, and in a
//! debug build the IR of what is accepted must verify.
//!
//! `ROUNDS=200000 cargo test --test language fuzz` runs longer.

use std::path::Path;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

const WORDS: &str = "( ) [ ] { } , ; : ? . ... -> * & - ! = += ++ << < == && # ## \\ \" ' /* 0 1 -1 1.5f 0x7fffffff \
    4294967296 \"s\" 'c' void bool char int long float double half int2 float3 uchar16 struct union enum typedef \
    const volatile static extern inline kernel global local constant sizeof typeof if else for while do switch case \
    default goto break continue return event_t atomic_int .xy .hi .s0 [0] (int4) (void) ({ }) {} &v *v printf min \
    select shuffle vload2 as_int convert_int2_sat __attribute__((packed)) __attribute__((aligned(64))) defined \
    __VA_ARGS__ __VA_OPT__ _Pragma __LINE__ \n \n#define \n#if \n#else\n \n#endif\n \n#pragma \n#line \n#undef unroll \u{e9}";

/// Each case's source, with the first choice of its `for` lines.
fn corpus(folder: &Path, cases: &mut Vec<String>) {
    let mut paths: Vec<_> = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    for path in paths {
        if path.is_dir() {
            corpus(&path, cases);
        } else if path.extension().is_some_and(|extension| extension == "cl") {
            let text = std::fs::read_to_string(path).unwrap();
            let (shared, rest) = text.split_once("//! case").unwrap_or(("", &text));
            for case in rest.split("//! case") {
                let mut case = format!("{shared}//{case}");
                for (names, choices) in
                    case.clone().lines().filter_map(|line| line.strip_prefix("//! for ")?.split_once(" in "))
                {
                    let values = names.split(':').zip(choices.split(' ').next().unwrap().split(':'));
                    case = values.fold(case, |case, (name, value)| case.replace(&format!("${name}"), value));
                }
                cases.push(
                    case.lines().map(|line| line.split("//").next().unwrap()).collect::<Vec<_>>().join("\n"),
                );
            }
        }
    }
}

/// Words and single other characters, each with the spaces after it.
fn pieces(source: &str) -> Vec<&str> {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let (mut pieces, mut rest) = (Vec::new(), source);
    while let Some(first) = rest.chars().next() {
        let after = if is_word(first) { rest.trim_start_matches(is_word) } else { &rest[first.len_utf8()..] };
        let (piece, after) = rest.split_at(rest.len() - after.trim_start_matches(' ').len());
        pieces.push(piece);
        rest = after;
    }
    pieces
}

fn config() -> Config {
    let cases = std::env::var("ROUNDS").map_or(4000, |rounds| rounds.parse().unwrap());
    Config {
        cases,
        rng_seed: RngSeed::Fixed(cases.into()),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..Config::default()
    }
}

fn finish(result: Result<Program, BuildError>) {
    match result {
        Ok(program) => (0..program.kernels().len()).for_each(|index| drop(program.kernel_module(index))),
        Err(log) => {
            assert!(log.to_string().contains("error") || matches!(log, BuildError::Binary(_)), "{log}")
        }
    }
}

fn cases() -> Vec<String> {
    let mut cases = Vec::new();
    corpus(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/conformance"), &mut cases);
    assert!(cases.len() > 100);
    cases
}

#[test]
fn mutated_sources_never_panic() {
    let cases = cases();
    let words: Vec<String> = WORDS.split(' ').map(|word| format!("{word} ")).collect();
    let edits = prop::collection::vec((0..6, any::<usize>(), any::<usize>()), 1..4);
    let strategy = (prop::sample::select(cases), edits).prop_map(|(case, edits)| {
        let mut pieces = pieces(&case);
        for (kind, at, pick) in edits {
            let (at, other, word) = (at % pieces.len(), pick % pieces.len(), &words[pick % words.len()]);
            let alike = |piece: &&str| {
                piece.starts_with(char::is_alphabetic) == pieces[at].starts_with(char::is_alphabetic)
            };
            match kind {
                0 => pieces[at] = "",
                1 => pieces[at] = word,
                2 => pieces.insert(at, word),
                3 => {
                    _ = pieces
                        .splice(at..at, pieces[other..].iter().take(pick % 13).copied().collect::<Vec<_>>())
                }
                _ => pieces[at] = pieces[other..].iter().copied().find(alike).unwrap_or(word),
            }
        }
        pieces.concat()
    });
    proptest!(config(), |(source in strategy)| finish(build(&source, "-cl-std=CL3.0")));
}

#[test]
fn directive_soup_never_panics() {
    let words = "\n#define \n#define \n#if \n#elif \n#else\n \n#endif\n \n#ifdef \n#undef \n#line \n#pragma \n#include \n \n \
        A B F( G( F(a,b) G(...) a b ( ) ) , # ## ... __VA_ARGS__ __VA_OPT__( defined _Pragma( \"unroll\" unroll pack \
        __has_include( __LINE__ __FILE__ 1 0 / << ? : < > \" ' \\ /* */ 'x' \"\\\" L ??/";
    let soup = prop::collection::vec(prop::sample::select(words.split(' ').collect::<Vec<_>>()), 0..40);
    proptest!(config(), |(words in soup, gap in prop::sample::select(&["", " ", " "][..]))| {
        finish(build(&words.join(gap), ""));
    });
}

/// The checksum is put right, so that the damage reaches the reader and the parser.
#[test]
fn mutated_binaries_never_panic() {
    let binaries = cases()
        .into_iter()
        .step_by(7)
        .filter_map(|case| Some(build(&case, "-cl-std=CL3.0").ok()?.to_binary()));
    let edits = prop::collection::vec((prop_oneof![0..40usize, any::<usize>()], any::<u8>()), 1..3);
    let binaries = prop::sample::select(binaries.collect::<Vec<_>>());
    proptest!(config(), |(mut binary in binaries, edits in edits)| {
        let (header, content) = binary.split_at_mut(20);
        edits.iter().for_each(|&(at, byte)| content[at % content.len()] = byte);
        header[12..16].copy_from_slice(&crc32fast::hash(content).to_le_bytes());
        finish(Program::from_binary(&binary, &Target::default(), &Native));
    });
}
