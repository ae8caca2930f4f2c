//! The shape that a random kernel has, and the launches that it gets: its range, its scalars, and which of its
//! arguments share memory.

use crate::Random;

/// The buffers that a launch has: one for each of `a`, `b`, `c`, `r` and `out`.
pub const BUFFERS: usize = 5;
/// The 32-bit words in each.
pub const WORDS: usize = 14_000;
/// No work-item's number is as high.
pub const MOST_ITEMS: i64 = 52;
pub const MOST_LOCAL: usize = 8;
/// The words that a work-item owns in each array in local memory.
pub const LOCAL_ROW: usize = 16;
/// How far into a buffer a sub-buffer starts, in words.
pub const SHIFT: usize = 32;

/// Which words of the buffers a work-item owns.
#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    /// Those from `id * pitch` on.
    Rows,
    /// Those at `id` and every `total` words after it.
    Planes,
}

/// How a work-item's number follows from its ids.
#[derive(Clone, Copy, PartialEq)]
pub enum Numbering {
    Plain,
    /// Less the offset, which may then be vast.
    Relative,
    TwoDimensional,
}

#[derive(Clone, Copy)]
pub struct Shape {
    pub layout: Layout,
    pub numbering: Numbering,
    /// It has local memory and barriers.
    pub has_groups: bool,
    /// It is short and has no loop.
    pub is_light: bool,
    /// It has only float operations whose results C and OpenCL C both fix.
    pub is_exact: bool,
}

impl Shape {
    pub fn new(random: &mut Random) -> Self {
        let is_light = random.one_in(5);
        let has_planes = if is_light { !random.one_in(4) } else { random.one_in(5) };
        Self {
            layout: if has_planes { Layout::Planes } else { Layout::Rows },
            numbering: random.pick(&[
                Numbering::Plain,
                Numbering::Plain,
                Numbering::Relative,
                Numbering::TwoDimensional,
            ]),
            has_groups: !is_light && random.one_in(3),
            is_light,
            is_exact: !random.one_in(3),
        }
    }
}

/// An integer argument, with the values that it may be given.
pub struct Scalar {
    pub name: &'static str,
    pub ty: &'static str,
    pub bytes: usize,
    pub values: &'static [i64],
}

/// Those that indices are made of.
pub const SMALL_SCALARS: [Scalar; 7] = [
    Scalar { name: "n", ty: "int", bytes: 4, values: &[0, 1, 2, 3, 4, 5, 7, 8, 9, 13, 16, 17, 21, 32, 35] },
    Scalar { name: "m", ty: "uint", bytes: 4, values: &[0, 1, 2, 3, 4, 5] },
    Scalar { name: "s", ty: "int", bytes: 4, values: &[1, 1, 2, 3, 4, 4] },
    Scalar { name: "w", ty: "long", bytes: 8, values: &[1, 4, 5, 8, 12, 16, 16] },
    Scalar { name: "d", ty: "int", bytes: 4, values: &[-8, -3, -2, -1, 1, 2, 3, 4, 7, 8] },
    Scalar { name: "e", ty: "short", bytes: 2, values: &[-9, -4, -1, 0, 2] },
    Scalar { name: "t", ty: "uchar", bytes: 1, values: &[0, 1, 1, 2] },
];

/// `top` and `big` are near the ends of their types. `big + 16u` is zero.
pub const OTHER_SCALARS: [Scalar; 4] = [
    Scalar { name: "pitch", ty: "int", bytes: 4, values: &[256, 256, 258, 260] },
    Scalar { name: "top", ty: "int", bytes: 4, values: &[0x7fff_ffff, 0x7fff_fffe, 100] },
    Scalar { name: "big", ty: "uint", bytes: 4, values: &[0xffff_fff0] },
    Scalar { name: "limit", ty: "int", bytes: 4, values: &[1, 6, 19, 64, 64] },
];

pub fn scalars() -> impl Iterator<Item = &'static Scalar> {
    SMALL_SCALARS.iter().chain(&OTHER_SCALARS)
}

/// A buffer, or its sub-buffer.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    pub buffer: usize,
    pub is_shifted: bool,
}

#[derive(Clone, Debug)]
pub struct Launch {
    pub offset: [usize; 2],
    pub size: [usize; 2],
    pub local: Option<usize>,
    /// Of `a`, `b` and `c`.
    pub places: [Place; 3],
    /// Whether `maybe` is `r`'s buffer, and not null.
    pub has_maybe: bool,
    /// Of [`scalars`].
    pub values: Vec<i64>,
}

impl Launch {
    /// Launches that start with one for which most assumptions hold, and then break some.
    pub fn series(shape: Shape, random: &mut Random) -> Vec<Self> {
        let places = [0, 1, 2].map(|buffer| Place { buffer, is_shifted: false });
        let values = scalars().map(|scalar| random.pick(scalar.values)).collect();
        let mut launch =
            Self { offset: [0; 2], size: [1; 2], local: None, places, has_maybe: random.one_in(2), values };
        launch.choose_range(shape, random);
        let mut series = vec![launch.clone()];
        for round in 0..3 {
            for (value, scalar) in launch.values.iter_mut().zip(scalars()) {
                if random.one_in(3) {
                    *value = random.pick(scalar.values);
                }
            }
            launch.has_maybe = random.one_in(2);
            if round > 0 && random.one_in(2) {
                launch.choose_range(shape, random);
                launch.choose_offset(shape, random);
            }
            if round == 2 || (round == 1 && random.one_in(2)) {
                launch.share_buffers(shape, random);
            }
            series.push(launch.clone());
        }
        series
    }

    fn choose_range(&mut self, shape: Shape, random: &mut Random) {
        let rows =
            if shape.numbering == Numbering::TwoDimensional { 1 + random.below(3) as usize } else { 1 };
        let local = random.pick(&[1, 2, 3, 4, 4, 6, 8, 8]);
        self.local = (shape.has_groups || random.one_in(2)).then_some(local);
        let step = self.local.unwrap_or(1);
        self.size = [step * (1 + random.below((48 / rows / step) as u64) as usize), rows];
    }

    fn choose_offset(&mut self, shape: Shape, random: &mut Random) {
        self.offset[0] = match shape.numbering {
            Numbering::Plain => random.pick(&[0, 1, 4]),
            Numbering::Relative => random.pick(&[5, (1 << 31) - 9, (1 << 32) - 9, 1 << 40]),
            Numbering::TwoDimensional => 0,
        };
    }

    fn share_buffers(&mut self, shape: Shape, random: &mut Random) {
        for place in &mut self.places {
            let is_shifted = shape.layout == Layout::Rows && random.one_in(6);
            *place = Place { buffer: random.pick(&[0, 0, 1]), is_shifted };
        }
    }

    pub fn total(&self) -> usize {
        self.size[0] * self.size[1]
    }

    /// The arguments as C.
    pub fn arguments(&self) -> String {
        let pointer =
            |place: &Place| format!("memory[{}] + {}", place.buffer, SHIFT * usize::from(place.is_shifted));
        let mut all: Vec<String> = self.places.iter().map(pointer).collect();
        all.extend(
            ["memory[3]", "memory[4]", if self.has_maybe { "memory[3]" } else { "0" }].map(String::from),
        );
        all.extend(self.values.iter().map(i64::to_string));
        all.extend([self.total().to_string(), u8::from(self.has_maybe).to_string(), "0.75f".into()]);
        all.join(", ")
    }
}

/// Words that are floats of modest size, and so serve as any type.
pub fn input() -> Vec<u32> {
    let mut random = Random(1);
    let word = |_| (random.next() as u32 & 0x807f_ffff) | (125 + random.below(3) as u32) << 23;
    (0..BUFFERS * WORDS).map(word).collect()
}
