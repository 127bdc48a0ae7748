//! Measured curves, which become both a figure and rows of a CSV file.

use certnet_report::{Figure, Plot};

pub type Point = (f64, f64);

pub struct Chart {
    plot: Plot,
    /// The title, and the names of x and y.
    pub names: [String; 3],
    pub series: Vec<(String, Vec<Point>)>,
}

impl Chart {
    pub fn linear(title: &str, x: &str, y: &str) -> Self {
        Self { plot: Plot::new(title, x, y), names: [title, x, y].map(str::to_owned), series: Vec::new() }
    }

    pub fn log_y(title: &str, x: &str, y: &str) -> Self {
        Self { plot: Plot::new(title, x, y).log_y(), ..Self::linear(title, x, y) }
    }

    pub fn log_log(title: &str, x: &str, y: &str) -> Self {
        Self { plot: Plot::new(title, x, y).log_log(), ..Self::linear(title, x, y) }
    }

    /// Adds a measured curve.
    pub fn series(self, label: &str, points: impl IntoIterator<Item = Point>) -> Self {
        self.add(label, points.into_iter().collect(), Plot::line_with_points)
    }

    /// Adds a measured curve with too many points to mark.
    pub fn line(self, label: &str, points: impl IntoIterator<Item = Point>) -> Self {
        self.add(label, points.into_iter().collect(), Plot::line)
    }

    fn add(mut self, label: &str, points: Vec<Point>, draw: fn(Plot, &str, Vec<Point>) -> Plot) -> Self {
        self.plot = draw(self.plot, label, points.clone());
        self.series.push((label.to_owned(), points));
        self
    }

    /// Adds the slope that is predicted for the last curve, just above its last point.
    pub fn predicted(mut self, slope: f64) -> Self {
        if let Some(&(x, y)) = self.series.last().and_then(|(_, points)| points.last()) {
            self.plot = self.plot.slope(&format!("predicted slope {slope:.2}"), slope, (x, 2.0 * y));
        }
        self
    }

    pub fn figure(&self) -> Figure {
        self.plot.clone().figure()
    }
}

/// The least-squares slope of log y against log x.
pub fn slope(points: &[Point]) -> f64 {
    let logs = || points.iter().map(|(x, y)| (x.ln(), y.ln()));
    let centre = logs().map(|(x, _)| x).sum::<f64>() / points.len() as f64;
    logs().map(|(x, y)| (x - centre) * y).sum::<f64>() / logs().map(|(x, _)| (x - centre).powi(2)).sum::<f64>()
}

/// 10, 20, 50, 100, … up to `last`.
pub fn sizes(last: usize) -> impl Iterator<Item = usize> + Clone {
    (1..).flat_map(|decade| [1, 2, 5].map(|lead| lead * 10usize.pow(decade))).take_while(move |&n| n <= last)
}

/// (n, `value`(n)) at each of the [`sizes`].
pub fn curve(last: usize, value: impl Fn(usize) -> f64) -> Vec<Point> {
    sizes(last).map(|n| (n as f64, value(n))).collect()
}
