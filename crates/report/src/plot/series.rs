//! Plots of y against x.

use plotters::element::DashedPathElement;
use plotters::prelude::*;

use super::axis::{Axis, Scale};
use super::{Chart, Drawn, Figure, INK, Key, PALETTE, render};

type Point = (f64, f64);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Shape {
    Line,
    Points,
    LineWithPoints,
    /// A filled polygon.
    Area,
    /// A dashed line of this slope through the series' one point.
    Slope(f64),
    /// A dashed vertical line at the x of the series' one point.
    Vertical,
}

#[derive(Clone, Debug)]
struct Series {
    label: String,
    shape: Shape,
    colour: RGBColor,
    points: Vec<Point>,
}

/// A plot of y against x, built series by series. A series with an empty label has no entry in the legend.
///
/// Points that cannot be placed are left out: those that are not finite, or not positive on a logarithmic axis.
#[derive(Clone, Debug)]
#[must_use]
pub struct Plot {
    title: String,
    names: [String; 2],
    logarithmic: [bool; 2],
    series: Vec<Series>,
    colours_used: usize,
}

impl Plot {
    /// An empty plot with linear axes of these names.
    pub fn new(title: &str, x: &str, y: &str) -> Self {
        let names = [x, y].map(str::to_owned);
        Self { title: title.to_owned(), names, logarithmic: [false; 2], series: Vec::new(), colours_used: 0 }
    }

    /// Makes the y axis logarithmic.
    pub fn log_y(self) -> Self {
        Self { logarithmic: [false, true], ..self }
    }

    /// Makes both axes logarithmic.
    pub fn log_log(self) -> Self {
        Self { logarithmic: [true; 2], ..self }
    }

    /// Adds a line through `points`.
    pub fn line(self, label: &str, points: impl IntoIterator<Item = Point>) -> Self {
        self.add(label, Shape::Line, points.into_iter().collect())
    }

    /// Adds a dot at each of `points`.
    pub fn points(self, label: &str, points: impl IntoIterator<Item = Point>) -> Self {
        self.add(label, Shape::Points, points.into_iter().collect())
    }

    /// Adds a line through `points`, with a dot at each.
    pub fn line_with_points(self, label: &str, points: impl IntoIterator<Item = Point>) -> Self {
        self.add(label, Shape::LineWithPoints, points.into_iter().collect())
    }

    /// Adds a histogram whose bin k runs from `edges[k]` to `edges[k + 1]`. It needs a linear y axis.
    pub fn histogram(self, label: &str, edges: &[f64], heights: &[f64]) -> Self {
        let outline = |(bin, &top): (&[f64], &f64)| [(bin[0], 0.0), (bin[0], top), (bin[1], top), (bin[1], 0.0)];
        self.add(label, Shape::Area, edges.windows(2).zip(heights).flat_map(outline).collect())
    }

    /// Adds a dashed reference line through a point, in the colour of the series before it. The slope is the one on
    /// the page: on logarithmic axes, the line is y = c x^slope. It does not widen the axes.
    pub fn slope(self, label: &str, slope: f64, through: Point) -> Self {
        self.add(label, Shape::Slope(slope), vec![through])
    }

    /// Adds a dashed vertical line at `x`, such as a threshold.
    pub fn vertical(self, label: &str, x: f64) -> Self {
        self.add(label, Shape::Vertical, vec![(x, 1.0)])
    }

    fn add(mut self, label: &str, shape: Shape, points: Vec<Point>) -> Self {
        let colour = if let Shape::Slope(_) = shape {
            self.series.last().map_or(INK, |series| series.colour)
        } else {
            self.colours_used += 1;
            PALETTE[(self.colours_used - 1) % PALETTE.len()]
        };
        self.series.push(Series { label: label.to_owned(), shape, colour, points });
        self
    }

    /// Draws the plot.
    pub fn figure(mut self) -> Figure {
        let place = |axis: usize, value: f64| if self.logarithmic[axis] { value.log10() } else { value };
        for series in &mut self.series {
            series.points.iter_mut().for_each(|point| *point = (place(0, point.0), place(1, point.1)));
            series.points.retain(|point| point.0.is_finite() && point.1.is_finite());
        }
        let [x, y] = [0, 1].map(|axis| {
            let widens = |series: &&Series| match series.shape {
                Shape::Slope(_) => false,
                Shape::Vertical => axis == 0,
                _ => true,
            };
            let points = self.series.iter().filter(widens).flat_map(|series| &series.points);
            let scale = if self.logarithmic[axis] { Scale::Logarithmic } else { Scale::Linear };
            Axis::around(&self.names[axis], scale, points.map(|point| [point.0, point.1][axis]))
        });
        let draw = |chart: &mut Chart| self.series.iter().try_for_each(|series| series.draw(chart, &x, &y));
        let svg = render(660, y.label_width() + 40, &x, &y, draw);
        let legend = self.series.iter().filter(|series| !series.label.is_empty()).map(Series::key).collect();
        Figure { title: self.title, svg, legend }
    }
}

impl Series {
    fn key(&self) -> Key {
        let shape = match self.shape {
            Shape::Line => "solid",
            Shape::LineWithPoints => "beaded",
            Shape::Points => "dot",
            Shape::Area => "block",
            Shape::Slope(_) | Shape::Vertical => "dashed",
        };
        Key { label: self.label.clone(), shape, colour: self.colour }
    }

    fn draw(&self, chart: &mut Chart, x: &Axis, y: &Axis) -> Drawn {
        let Some(&(x0, y0)) = self.points.first() else { return Ok(()) };
        let area = chart.plotting_area();
        let dashed = |ends: [Point; 2]| area.draw(&DashedPathElement::new(ends, 14, 10, self.colour.stroke_width(3)));
        match self.shape {
            Shape::Area => area.draw(&Polygon::new(self.points.clone(), self.colour.mix(0.55)))?,
            Shape::Vertical => dashed([(x0, y.low), (x0, y.high)])?,
            Shape::Slope(slope) => {
                // The part of the line inside the frame.
                let [a, b] = [y.low, y.high].map(|edge| x0 + (edge - y0) / slope);
                let ends = [a.min(b).max(x.low), a.max(b).min(x.high)];
                if ends[0] < ends[1] {
                    dashed(ends.map(|end| (end, y0 + slope * (end - x0))))?;
                }
            }
            Shape::Line | Shape::LineWithPoints => {
                area.draw(&PathElement::new(self.points.clone(), self.colour.stroke_width(4)))?;
            }
            Shape::Points => {}
        }
        if matches!(self.shape, Shape::Points | Shape::LineWithPoints) {
            self.points.iter().try_for_each(|&point| area.draw(&Circle::new(point, 6, self.colour.filled())))?;
        }
        Ok(())
    }
}
