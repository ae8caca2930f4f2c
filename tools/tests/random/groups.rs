//! Random short kernels with branches, barriers and local memory, over many groups. The most specific variant, which
//! interleaves the groups of most of them, must give what the kernel gives unoptimized.

use std::fmt::Write;
use std::process::Command;

use vulcl_tools::client::{Arg, Range, Result, Session};

use crate::Random;

const TEST: &str = "groups::random_groups_agree_when_interleaved";
/// The words of each buffer, and those of the output that each work-item owns.
const WORDS: usize = 4096;
const OWN_WORDS: usize = 4;
const ELEMENTS: [&str; 5] = ["uint", "uchar", "ushort", "ulong", "uint4"];

struct Generator {
    random: Random,
    /// The work-items of a group.
    items: usize,
    /// The local arrays that were filled before the last barrier.
    arrays: u64,
}

impl Generator {
    fn value(&mut self, depth: u32) -> String {
        if depth == 0 {
            return self.random.pick(&["a", "b", "c", "g", "l", "group", "n", "7u"]).into();
        }
        let (x, y) = (self.value(depth - 1), self.value(0));
        match self.random.below(8) {
            0 => format!("in[({x}) % {WORDS}]"),
            1 => format!("sum(((global uint4 *)in)[({x}) % 1000])"),
            2 | 3 if self.arrays > 0 => {
                format!("sum((uint4)(s{}[({x}) % {}]))", self.random.below(self.arrays), self.items)
            }
            4 => format!("({} ? {x} : in[g + {y} % 8])", self.condition()),
            _ => format!("({x} {} {y})", self.random.pick(&["+", "-", "*", "^", "/ 3 +"])),
        }
    }

    fn condition(&mut self) -> String {
        let x = self.value(0);
        match self.random.below(3) {
            0 => format!("{x} % 3 == 1"),
            1 => format!("{x} < {}", self.value(0)),
            _ => format!("({x} & 2) && in[g] & 4"),
        }
    }

    /// A loop whose trips are a multiple of something, around several tests of its counter.
    fn counted_loop(&mut self) -> String {
        let (unit, step) = (self.random.pick(&[1, 4, 16, 64]), self.random.pick(&[1, 1, 2, 3, 4]));
        let end = format!("(int)(in[group] % 130 & -{unit})");
        let header = match self.random.below(3) {
            0 => format!("int i = 0; i < {end}; i += {step}"),
            1 => format!("int i = 0; i <= {end}; i += {step}"),
            _ => format!("int i = {end}; i > 0; i -= {step}"),
        };
        let tests = [
            "i + 1 <= (int)l",
            "(int)l <= 40 - i",
            "i < (int)n",
            "i + (int)(g & 63) < 70",
            "i - 3 < (int)c",
            "(int)(i + b * 0x1000001) < 9",
            "(int)(i + 0x7ffffff0u) < (int)l",
            "l > 2",
            "a % 5",
        ];
        let guard: String =
            (0..self.random.below(4)).map(|_| format!(" && {}", self.random.pick(&tests))).collect();
        format!("for ({header}) if (true{guard}) a = a * 3 + in[g + i];")
    }

    fn statement(&mut self, depth: u32, may_return: bool) -> String {
        let target = self.random.pick(&["a", "b", "c"]);
        match self.random.below(12) {
            0..=3 if depth > 0 => {
                let [yes, no] = [0; 2].map(|_| self.statement(depth - 1, may_return));
                format!("if ({}) {{ {yes} flag = true; }} else {{ {no} flag = false; }}", self.condition())
            }
            4 => format!("own[{}] = {};", self.random.below(OWN_WORDS as u64), self.value(1)),
            5 => format!("if (flag) *(global uint4 *)own += {};", self.value(1)),
            6 if may_return => format!("if ({}) return;", self.condition()),
            _ => format!("{target} += {};", self.value(2)),
        }
    }

    fn kernel(&mut self) -> String {
        let (phases, mut body) = (self.random.below(4), String::new());
        let has_loop = self.random.one_in(3);
        for phase in 0..=phases {
            (0..2).for_each(|_| writeln!(body, "    {}", self.statement(2, phase == phases)).unwrap());
            if has_loop {
                writeln!(body, "    {}", self.counted_loop()).unwrap();
            }
            if phase < phases {
                let (element, items) = (self.random.pick(&ELEMENTS), self.items);
                writeln!(
                    body,
                    "    local {element} s{phase}[{items}];\n    s{phase}[l] = {};",
                    self.value(1)
                )
                .unwrap();
                body += "    barrier(CLK_LOCAL_MEM_FENCE);\n";
                self.arrays += 1;
            }
        }
        format!(
            "uint sum(uint4 v) {{ return v.x + 3 * v.y + 5 * v.z + 7 * v.w; }}
kernel void k(global uint *out, global uint *in, uint n) {{
    uint g = get_global_linear_id(), l = get_local_linear_id(), group = get_group_id(0), a = g, b = l, c = n;
    global uint *own = out + g * {OWN_WORDS};
    bool flag = false;
{body}    own[0] += a + 3 * b + 5 * c + flag;
}}
"
        )
    }
}

fn run(session: &Session, source: &str, options: &str, range: &Range) -> Result<Vec<u32>> {
    let mut random = Random(1);
    let input: Vec<u32> = (0..WORDS).map(|_| random.next() as u32).collect();
    let kernel = session.kernel(&session.build(source, &format!("-cl-std=CL3.0 {options}"))?, "k")?;
    let (out, input) = (session.buffer(&input)?, session.buffer(&input)?);
    session.set_args(&kernel, &[Arg::Buffer(&out), Arg::Buffer(&input), Arg::Value(&21u32.to_ne_bytes())])?;
    session.wait(&session.launch(&kernel, range)?)?;
    session.read(&out, WORDS)
}

fn agrees(session: &Session, seed: u64) -> bool {
    let mut random = Random(seed);
    let local = random.pick(&[[1, 1], [5, 1], [32, 1], [8, 2], [3, 3]]);
    let groups = [1 + random.below(13) as usize, 1 + random.below(2) as usize];
    let range = Range::new(&[groups[0] * local[0], groups[1] * local[1]], &local);
    let source = Generator { random, items: local[0] * local[1], arrays: 0 }.kernel();
    let path = crate::keep(&format!("groups-{seed}.cl"), &source);
    let [got, expected] =
        ["", "-cl-opt-disable"].map(|options| run(session, &source, options, &range).unwrap());
    if got == expected {
        std::fs::remove_file(path).unwrap();
    }
    got == expected
}

/// Settings are read once, so forced variants need a process of their own.
#[test]
fn random_groups_agree_when_interleaved() {
    if std::env::var_os("VULCL_VARIANTS").is_none() {
        let mut command = Command::new(std::env::current_exe().unwrap());
        let output = command.env("VULCL_VARIANTS", "force").args(["--exact", TEST]).output().unwrap();
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        return assert!(output.status.success() && text.contains(" 1 passed"), "{text}");
    }
    let session = crate::session();
    let wrong: Vec<u64> = crate::seeds(0..40).into_iter().filter(|&seed| !agrees(&session, seed)).collect();
    assert!(wrong.is_empty(), "these seeds disagree: {wrong:?}");
}
