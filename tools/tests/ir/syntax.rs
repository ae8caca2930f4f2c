//! What the parser takes beyond what the printer writes, and what it says of mistakes.

use anyhow::{Result, anyhow, ensure};
use libtest_mimic::Trial;
use vulcl::compiler::ir::{Function, Module};

use super::trial;

pub fn trials() -> Vec<Trial> {
    vec![
        trial("syntax/names_and_numbers", names_and_numbers),
        trial("syntax/any_text_is_a_name", any_text_is_a_name),
        trial("syntax/mistakes_are_placed", mistakes_are_placed),
    ]
}

fn names_and_numbers() -> Result<()> {
    let written = "
        f -> (i8, f32) {
        entry(x: i8):    // a comment
            sum: i8 = add x, -2:i8
            jump exit(1.5:f32)
        exit(y: f32) unroll 4:
            return sum, y
        }";
    let printed = "\
f -> (i8, f32) {
block0(v0: i8):
    v2: i8 = add v0, 0xfe:i8
    jump block1(0x3fc00000:f32)
block1(v4: f32) unroll 4:
    return v2, v4
}
";
    let found = written.parse::<Function>().map_err(|error| anyhow!(error))?.to_string();
    ensure!(found == printed, "{found}");
    Ok(())
}

fn any_text_is_a_name() -> Result<()> {
    for name in ["", "f(int, float*)", "a\"; \\ \n b", "größe", "->", "}"] {
        let text = Function { name: name.into(), ..Function::default() }.to_string();
        let parsed: Function = text.parse().map_err(|error| anyhow!("{error}\n{text}"))?;
        ensure!(parsed.name == name, "{text}");
    }
    Ok(())
}

fn mistakes_are_placed() -> Result<()> {
    for (body, message) in [
        ("x: i32 = sum a, a", "line 3: expected an operation, not 'sum'"),
        ("x: i33 = add a, a", "line 3: expected a type, not 'i33'"),
        ("x: i32 = add a, b", "line 3: 'b' is not defined above"),
        ("a: i32 = add a, a", "line 3: 'a' is defined twice"),
        ("x: i8 = add 256:i8, 0x1:i8", "line 3: '256' is no value of type i8"),
        ("x: i8 = add 0x100:i8, 0x1:i8", "line 3: '0x100' is no value of type i8"),
        ("x: i32 = add a a", "line 3: expected the end of the line, not 'a'"),
        ("store.align4 slot0, a", "line 3: 'slot0' is not defined above"),
        ("jump nowhere()", "line 3: expected a block, not 'nowhere'"),
        ("next():", "line 3: expected a terminator, not 'next'"),
        ("return\nentry():", "line 4: 'entry' is defined twice"),
        ("return\nreturn", "line 4: expected a label, not 'return'"),
        ("", "line 4: the last block has no terminator"),
    ] {
        let text = format!("function0 f -> () {{\nentry(a: i32):\n{body}\n}}");
        let found = text.parse::<Module>().err();
        ensure!(found.as_deref() == Some(message), "{body}: {found:?}");
    }
    Ok(())
}
