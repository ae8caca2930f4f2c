//! Works out on the host which pixels must be lit.

use std::collections::HashSet;

use crate::{FRAMES, Result, SIDE, STEP, start};

/// In pixels. It covers the rasterizer's grid of 1/16 of a pixel or finer, and the kernel's rounding.
const SLACK: f64 = 0.08;

/// Each particle must light a pixel where it should have ended, and nothing else may be lit. Gives how many are.
pub fn check(pixels: &[u8]) -> Result<usize> {
    let is_lit = |pixel: &usize| pixels[pixel * 4..][..3] != [0; 3];
    let mut allowed = HashSet::new();
    for (index, [x, y]) in start().into_iter().map(|at| at.map(f64::from)).enumerate() {
        let radius = x.hypot(y);
        let angle = y.atan2(x) + FRAMES as f64 * f64::from(STEP) / (radius + 0.2);
        let [column, row] =
            [angle.cos(), -angle.sin()].map(|side| (1.0 + radius * side) * f64::from(SIDE) / 2.0);
        let near = [[-SLACK, -SLACK], [-SLACK, SLACK], [SLACK, -SLACK], [SLACK, SLACK]]
            .map(|[right, down]| (row + down) as usize * SIDE as usize + (column + right) as usize);
        if !near.iter().any(is_lit) {
            return Err(format!("particle {index} is not at ({column:.1}, {row:.1})").into());
        }
        allowed.extend(near);
    }
    let lit: HashSet<_> = (0..pixels.len() / 4).filter(is_lit).collect();
    match lit.difference(&allowed).count() {
        0 => Ok(lit.len()),
        strays => Err(format!("{strays} pixels are lit where no particle is").into()),
    }
}
