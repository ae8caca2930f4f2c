//! A benchmark's results: as a table, as JSON and as a chart.

use std::fmt::Write;

use serde::Serialize;

#[derive(Serialize)]
pub struct Report {
    /// The version of this format.
    pub format: u32,
    /// The platform and device under test, then its peer, if any.
    pub platforms: Vec<String>,
    pub rows: Vec<Row>,
}

#[derive(Serialize)]
pub struct Row {
    pub name: &'static str,
    /// One per platform.
    pub outcomes: Vec<Outcome>,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// Of each round, shortest first.
    Seconds(Vec<f64>),
    Skipped(&'static str),
    Failed(String),
}

impl Outcome {
    fn quartile(&self, which: usize) -> Option<f64> {
        let Self::Seconds(times) = self else { return None };
        let place = (times.len() - 1) * which;
        Some((times[place / 4] + times[place.div_ceil(4)]) / 2.0)
    }

    fn text(&self) -> String {
        match (self, [1, 2, 3].map(|which| self.quartile(which))) {
            (_, [Some(low), Some(median), Some(high)]) => {
                format!("{:.3} ms ±{:>4.1}%", median * 1e3, (high - low) / median * 50.0)
            }
            (Self::Skipped(reason), _) => (*reason).into(),
            _ => "FAILED".into(),
        }
    }
}

impl Row {
    /// How many times as fast as the peer the platform under test is.
    pub fn ratio(&self) -> Option<f64> {
        Some(self.outcomes.get(1)?.quartile(2)? / self.outcomes[0].quartile(2)?)
    }

    pub fn line(&self) -> String {
        let times: String = self.outcomes.iter().map(|outcome| format!("{:>24}", outcome.text())).collect();
        format!(
            "{:<26}{times}{}",
            self.name,
            self.ratio().map(|ratio| format!("{ratio:>9.2}")).unwrap_or_default()
        )
    }
}

impl Report {
    pub fn heading(&self) -> String {
        let names = self.platforms.iter().zip(["A", "B"]).map(|(name, letter)| format!("{letter}: {name}\n"));
        let columns = ["A", "B", "B / A"].into_iter().zip([24, 24, 9]).take(self.platforms.len() * 2 - 1);
        let columns: String = columns.map(|(title, width)| format!("{title:>width$}")).collect();
        format!("{}{:<26}{columns}", names.collect::<String>(), "median ± half the IQR")
    }

    /// The geometric mean of each group's ratios.
    pub fn means(&self) -> Vec<(&'static str, f64)> {
        let group = |row: &Row| row.name.split_once('/').map_or(row.name, |(group, _)| group);
        let mean = |rows: &[Row]| {
            let logs: Vec<f64> = rows.iter().filter_map(Row::ratio).map(f64::ln).collect();
            (logs.len() > 1).then(|| (group(&rows[0]), (logs.iter().sum::<f64>() / logs.len() as f64).exp()))
        };
        self.rows.chunk_by(|a, b| group(a) == group(b)).filter_map(mean).collect()
    }

    /// A bar for each ratio, on a logarithmic axis around 1.
    pub fn chart(&self) -> String {
        const ONE: f64 = 360.0;
        const OCTAVE: f64 = 80.0;
        let bars: Vec<(&str, f64)> =
            self.rows.iter().filter_map(|row| Some((row.name, row.ratio()?))).collect();
        let x = |ratio: f64| ONE + ratio.log2().clamp(-2.0, 4.0) * OCTAVE;
        let bottom = 70 + bars.len() * 18;
        let mut svg = format!(
            "<svg xmlns='http://www.w3.org/2000/svg' width='740' height='{}' font-family='sans-serif' font-size='12'>\n\
             <rect width='100%' height='100%' fill='white'/>\n",
            bottom + 30
        );
        for (line, (lead, name)) in ["Speed of", "relative to"].iter().zip(&self.platforms).enumerate() {
            let name = crate::runner::escape(name);
            _ = writeln!(svg, "<text x='10' y='{}' font-size='14'>{lead} {name}</text>", 22 + line * 20);
        }
        for tick in [0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0] {
            let (at, colour) = (x(tick), if tick == 1.0 { "#444" } else { "#ddd" });
            _ = writeln!(svg, "<path d='M{at} 60V{bottom}' stroke='{colour}'/>");
            _ = writeln!(svg, "<text x='{at}' y='{}' text-anchor='middle'>{tick}×</text>", bottom + 16);
        }
        for (index, &(name, ratio)) in bars.iter().enumerate() {
            let (y, end, colour) =
                (66 + index * 18, x(ratio), if ratio >= 1.0 { "#2a7ab0" } else { "#d9822b" });
            _ = writeln!(svg, "<text x='10' y='{}'>{name}</text>", y + 11);
            _ = writeln!(
                svg,
                "<rect x='{:.1}' y='{y}' width='{:.1}' height='13' fill='{colour}'/>",
                end.min(ONE),
                (end - ONE).abs()
            );
            _ = writeln!(svg, "<text x='{:.1}' y='{}'>{ratio:.2}</text>", end.max(ONE) + 5.0, y + 11);
        }
        svg + "</svg>\n"
    }
}
