//! A solution on its mesh, as an image whose size does not grow with the mesh.

use askama::Template;
use base64::prelude::{BASE64_STANDARD, Engine};
use certnet::fem::{Mesh, Point};
use certnet::text::resolved;

/// The longer side of an image, and its margin, in pixels. Images are shown at half this size.
const SIDE: f64 = 1040.0;
const TALLEST: f64 = 800.0;
const MARGIN: f64 = 4.0;
/// Values are drawn in this many bands of colour, whose borders are contour lines.
const BANDS: usize = 24;
/// Cells whose edges are shorter than this, in pixels, are drawn without them.
const SHORTEST_EDGE: f64 = 6.0;
/// An edge fades out over this many pixels on each side.
const LINE: f64 = 1.5;
/// Five stops of the viridis colour map.
const STOPS: [[f64; 3]; 5] =
    [[68.0, 1.0, 84.0], [59.0, 82.0, 139.0], [33.0, 145.0, 140.0], [94.0, 201.0, 98.0], [253.0, 231.0, 37.0]];
/// The directions to the right, upward and toward the viewer, who sees a solid from +x, −y and +z.
const OBLIQUE: [Point; 3] = [[0.866, 0.5, 0.0], [-0.25, 0.433, 0.866], [0.433, -0.75, 0.5]];
const FACING: [Point; 3] = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]];

/// An image with its colour scale. It displays as an HTML `<figure>`.
#[derive(Template)]
#[template(path = "picture.html")]
pub(super) struct Picture {
    title: String,
    png: String,
    ends: [String; 2],
    bands: Vec<[u8; 3]>,
}

impl askama::filters::HtmlSafe for Picture {}

/// Pictures of `u`, given at the vertices of a mesh of triangles or tetrahedra. A solid is also shown cut open.
pub(super) fn pictures(mesh: &Mesh, u: &[f64]) -> Vec<Picture> {
    let (low, high) = extent(u.iter().copied());
    let levels: Vec<f64> = u.iter().map(|value| (value - low) / (high - low).max(f64::MIN_POSITIVE)).collect();
    let draw = |title: String, cut: Option<f64>| Picture {
        title,
        png: BASE64_STANDARD.encode(paint(mesh, &levels, cut).png()),
        ends: [low, high].map(|end| resolved(end, high - low)),
        bands: (0..BANDS).map(|band| colour((band as f64 + 0.5) / BANDS as f64, 1.0)).collect(),
    };
    let mut pictures = vec![draw("The solution u, with each parameter at mid-range".into(), None)];
    if mesh.dimension() == 3 {
        // The cut passes near the value that differs most from the rest.
        let mean = levels.iter().sum::<f64>() / levels.len() as f64;
        let peak = mesh.nodes().iter().zip(&levels).max_by(|a, b| (a.1 - mean).abs().total_cmp(&(b.1 - mean).abs()));
        let [front, back] = mesh.bounding_box().map(|corner| corner[1]);
        let cut = peak.map_or(front, |peak| peak.0[1]).clamp(0.75 * front + 0.25 * back, 0.25 * front + 0.75 * back);
        pictures.push(draw(format!("The solution, cut open at y = {}", resolved(cut, back - front)), Some(cut)));
    }
    pictures
}

fn extent(values: impl Iterator<Item = f64>) -> (f64, f64) {
    values.fold((f64::MAX, f64::MIN), |(low, high), x| (low.min(x), high.max(x)))
}

fn colour(level: f64, light: f64) -> [u8; 3] {
    let band = ((level * BANDS as f64) as usize).min(BANDS - 1);
    let place = band as f64 / (BANDS - 1) as f64 * (STOPS.len() - 1) as f64;
    let (below, above) = (STOPS[place.floor() as usize], STOPS[place.ceil() as usize]);
    [0, 1, 2].map(|channel| (light * (below[channel] + (above[channel] - below[channel]) * place.fract())) as u8)
}

/// Draws every face, with a depth buffer. A solid's part in front of the plane y = `cut` is left out.
fn paint(mesh: &Mesh, levels: &[f64], cut: Option<f64>) -> Canvas {
    let (axes, faces): (_, &[[usize; 3]]) = match mesh.dimension() {
        3 => (OBLIQUE, &[[0, 1, 2], [0, 1, 3], [0, 2, 3], [1, 2, 3]]),
        _ => (FACING, &[[0, 1, 2]]),
    };
    let view = |node: &Point| axes.map(|axis| axis.iter().zip(node).map(|(a, x)| a * x).sum::<f64>());
    let mut places: Vec<Point> = mesh.nodes().iter().map(view).collect();
    let [(left, right), (bottom, top)] = [0, 1].map(|axis| extent(places.iter().map(|place| place[axis])));
    let scale = (SIDE / (right - left)).min(TALLEST / (top - bottom));
    for [x, y, z] in &mut places {
        (*x, *y, *z) = (MARGIN + scale * (*x - left), MARGIN + scale * (top - *y), scale * *z);
    }
    let [width, height] = [right - left, top - bottom].map(|side| (scale * side + 2.0 * MARGIN).ceil() as usize);
    let mut canvas = Canvas { width, pixels: vec![[255; 3]; width * height], depths: vec![f64::MIN; width * height] };
    let vertex = |node: u32| {
        let node = node as usize;
        Vertex { place: places[node], level: levels[node], behind: cut.map_or(0.0, |cut| mesh.nodes()[node][1] - cut) }
    };
    for cell in mesh.cells().filter(|cell| cell.iter().any(|&node| vertex(node).behind >= 0.0)) {
        for face in faces {
            canvas.triangle(face.map(|corner| vertex(cell[corner])), true);
        }
        // The plane meets three or four edges. Two triangles that share a diagonal cover the four.
        let side = |is_kept| cell.iter().map(|&node| vertex(node)).filter(move |at| (at.behind >= 0.0) == is_kept);
        let section = Vec::from_iter(side(false).flat_map(|lost| side(true).map(move |kept| kept.on_plane(lost))));
        section.array_windows().for_each(|&corners| canvas.triangle(corners, false));
    }
    canvas
}

#[derive(Clone, Copy)]
struct Vertex {
    /// In pixels, with the depth last.
    place: Point,
    level: f64,
    /// How far it is behind the cut.
    behind: f64,
}

impl Vertex {
    /// Where the edge to `other` meets the cut.
    fn on_plane(self, other: Self) -> Self {
        let between = |a: f64, b: f64| a + (b - a) * self.behind / (self.behind - other.behind);
        let place = [0, 1, 2].map(|axis| between(self.place[axis], other.place[axis]));
        Self { place, level: between(self.level, other.level), behind: 0.0 }
    }
}

struct Canvas {
    width: usize,
    pixels: Vec<[u8; 3]>,
    depths: Vec<f64>,
}

impl Canvas {
    fn triangle(&mut self, vertices: [Vertex; 3], is_outlined: bool) {
        let (corners, levels) = (vertices.map(|at| at.place), vertices.map(|at| at.level));
        // Edge i is opposite corner i.
        let edges = [0, 1, 2].map(|i| [0, 1, 2].map(|axis| corners[(i + 2) % 3][axis] - corners[(i + 1) % 3][axis]));
        let cross = |i: usize, j: usize| edges[0][i] * edges[1][j] - edges[0][j] * edges[1][i];
        let (area, lengths) = (cross(0, 1), edges.map(|edge| edge[0].hypot(edge[1])));
        let light = 0.6 + 0.4 * area.abs() / area.hypot(cross(1, 2)).hypot(cross(2, 0));
        let has_edges = is_outlined && lengths.iter().all(|&length| length >= SHORTEST_EDGE);
        let [(left, right), (top, bottom)] = [0, 1].map(|axis| extent(corners.iter().map(|corner| corner[axis])));
        for y in top.ceil() as usize..=bottom as usize {
            for x in left.ceil() as usize..=right as usize {
                let shares = [0, 1, 2].map(|i| {
                    let from = corners[(i + 1) % 3];
                    (edges[i][0] * (y as f64 - from[1]) - edges[i][1] * (x as f64 - from[0])) / area
                });
                let blend =
                    |values: [f64; 3]| shares.iter().zip(values).map(|(share, value)| share * value).sum::<f64>();
                let (at, depth) = (y * self.width + x, blend(corners.map(|corner| corner[2])));
                let is_inside = shares.iter().all(|&share| share >= -1e-9);
                if is_inside && depth > self.depths[at] && blend(vertices.map(|at| at.behind)) >= 0.0 {
                    let to_edge = (0..3).map(|i| shares[i] * area.abs() / lengths[i]).fold(f64::MAX, f64::min);
                    let ink = if has_edges { 0.4 * (1.0 - to_edge / LINE).max(0.0) } else { 0.0 };
                    (self.depths[at], self.pixels[at]) = (depth, colour(blend(levels), light * (1.0 - ink)));
                }
            }
        }
    }

    fn png(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        let mut encoder = png::Encoder::new(&mut bytes, self.width as u32, (self.pixels.len() / self.width) as u32);
        encoder.set_color(png::ColorType::Rgb);
        let written = encoder.write_header().and_then(|mut writer| writer.write_image_data(self.pixels.as_flattened()));
        written.expect("the canvas is not empty, and memory takes any image");
        bytes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cut_shows_the_values_on_its_plane() {
        // The level is y, so the section is a unit square of one colour.
        let mesh = Mesh::grid(&[0.0; 3], &[1.0; 3], &[2; 3]).unwrap();
        let canvas = paint(&mesh, &Vec::from_iter(mesh.nodes().iter().map(|node| node[1])), Some(0.3));
        let section = colour(0.3, 0.6 + 0.4 * -OBLIQUE[2][1]);
        let scale = TALLEST / (0.25 + 0.433 + 0.866);
        let shown = canvas.pixels.iter().filter(|&&pixel| pixel == section).count() as f64;
        assert!((shown / (scale * scale * -OBLIQUE[2][1]) - 1.0).abs() < 0.01, "{shown}");
    }
}
