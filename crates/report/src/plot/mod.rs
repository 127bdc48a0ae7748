//! Plots as inline SVG, with their titles and legends in HTML, where long text wraps and covers no data.

mod axis;
mod bars;
mod series;

use askama::Template;
use plotters::coord::Shift;
use plotters::prelude::*;

use self::axis::Axis;
pub use self::bars::{Bar, bars};
pub use self::series::Plot;

/// Plotters rounds to whole pixels, so plots are drawn at twice the size at which they are shown.
const WIDTH: u32 = 1040;
const TEXT: (&str, u32) = ("sans-serif", 30);
const INK: RGBColor = RGBColor(60, 68, 80);
/// Okabe and Ito's colours, which stay distinct under colour blindness, and a grey.
const PALETTE: [RGBColor; 7] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    RGBColor(120, 120, 120),
];

type Chart<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<Axis, Axis>>;
type Drawn<T = ()> = Result<T, DrawingAreaErrorKind<std::io::Error>>;

/// A finished plot. It displays as an HTML `<figure>`, which a template may include as it is.
#[derive(Clone, Debug, Template)]
#[template(path = "figure.html")]
pub struct Figure {
    title: String,
    /// Made by plotters, which escapes the text in it.
    svg: String,
    legend: Vec<Key>,
}

impl askama::filters::HtmlSafe for Figure {}

/// One entry of a legend. The shape is a class of the style sheet.
#[derive(Clone, Debug)]
struct Key {
    label: String,
    shape: &'static str,
    colour: RGBColor,
}

/// The SVG of a chart: its grid, its labelled axes, and what `draw` adds.
fn render(height: u32, left_margin: u32, x: &Axis, y: &Axis, draw: impl FnOnce(&mut Chart) -> Drawn) -> String {
    let mut svg = String::new();
    let paint = |area: DrawingArea<SVGBackend, Shift>| {
        let mut chart = ChartBuilder::on(&area)
            .margin(16)
            .margin_right(50)
            .x_label_area_size(80)
            .y_label_area_size(left_margin)
            .build_cartesian_2d(x.clone(), y.clone())?;
        chart
            .configure_mesh()
            .x_desc(&x.name)
            .y_desc(&y.name)
            .label_style(TEXT.into_font().color(&INK))
            .axis_style(INK.stroke_width(2))
            .bold_line_style(RGBColor(228, 232, 237).stroke_width(2))
            .draw()?;
        draw(&mut chart)?;
        area.present()
    };
    paint(SVGBackend::with_string(&mut svg, (WIDTH, height)).into_drawing_area()).expect("a string takes any drawing");
    svg
}
