//! Seeded random problem files.

use std::f64::consts::PI;
use std::fmt::Write;

use certnet::Source;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// A well-posed, affine problem. One seed in five gives a `[system]`.
pub fn problem(seed: u64) -> Source {
    let mut draw = Draw { rng: ChaCha8Rng::seed_from_u64(seed), parameters: Vec::new(), files: Vec::new() };
    let body = if seed % 5 == 4 { draw.system() } else { draw.pde() };
    let text = format!("[parameters]\n{}\n{body}", draw.parameters.concat());
    let source = Source::new(format!("random-{seed}.toml"), &text);
    draw.files.into_iter().fold(source, |source, (name, text)| source.with_file(name, text.into_bytes()))
}

struct Draw {
    rng: ChaCha8Rng,
    /// The lines of `[parameters]`. Parameter i is called `p{i}`.
    parameters: Vec<String>,
    files: Vec<(String, String)>,
}

impl Draw {
    fn chance(&mut self, probability: f64) -> bool {
        self.rng.random_bool(probability)
    }

    fn between(&mut self, low: f64, high: f64) -> f64 {
        self.rng.random_range(low..high)
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices.choose(&mut self.rng).unwrap().clone()
    }

    fn parameter(&mut self, low: f64, high: f64) -> String {
        let name = format!("p{}", self.parameters.len());
        self.parameters.push(format!("{name} = {{ range = [{low:?}, {high:?}] }}\n"));
        name
    }

    /// A formula that runs from 0 to 1: a new parameter, or one that something else depends on too.
    fn share(&mut self) -> String {
        let shared = self.parameters.iter().filter(|line| line.contains("[0.0, 1.0]"));
        let shared: Vec<_> = shared.map(|line| line.split(' ').next().unwrap().to_string()).collect();
        let reuse = !shared.is_empty() && (self.parameters.len() >= 4 || self.chance(0.3));
        let name = if reuse { self.pick(&shared) } else { self.parameter(0.0, 1.0) };
        if self.chance(0.3) { format!("(1 - {name})") } else { name }
    }

    /// An affine coefficient that is at least `low`, with a low or a high contrast.
    fn coefficient(&mut self, low: f64) -> String {
        let high = low * self.pick(&[1.02, 1.3, 1.5, 2.0, 4.0, 12.0]);
        match self.rng.random_range(0..5) {
            0 => format!("{low:?}"),
            1 if self.parameters.len() < 4 => self.parameter(low, high),
            _ => format!("({low:?} + {:?} * {})", high - low, self.share()),
        }
    }

    /// A polynomial in the parameters, of either sign.
    fn load(&mut self) -> String {
        let (a, b) = (self.between(-1.0, 2.0), self.between(-2.0, 2.0));
        match self.rng.random_range(0..7) {
            0..3 => format!("({a:?})"),
            3 | 4 => format!("({a:?} + ({b:?}) * {})", self.share()),
            5 => format!("({a:?} + ({b:?}) * {} * {})", self.share(), self.share()),
            _ => format!("(({b:?}) * ({} - 0.4)^3)", self.share()),
        }
    }

    fn pde(&mut self) -> String {
        let (dimension, order) = (self.pick(&[1, 2, 2, 2, 3]), self.pick(&[1, 1, 2]));
        let axes = &["x", "y", "z"][..dimension];
        let from_file = dimension == 2 && self.chance(0.4);
        let mut text = if from_file {
            self.skewed_mesh();
            format!("[mesh]\nfile = \"skewed.msh\"\norder = {order}\n")
        } else {
            let most = [60, 14, 7][dimension - 1] / order;
            let cells: Vec<_> = axes.iter().map(|_| self.rng.random_range(3..=most)).collect();
            let (min, max) = (vec![0; dimension], vec![1; dimension]);
            format!("[mesh]\nbox = {{ min = {min:?}, max = {max:?}, cells = {cells:?} }}\norder = {order}\n")
        };

        let field = self.chance(0.4).then(|| self.field());
        text += field.as_deref().unwrap_or("");
        // |w| < 1, so `2 + w` is positive.
        let wave = |draw: &mut Self, probability| if field.is_some() && draw.chance(probability) { " + w" } else { "" };
        let diffusion = |draw: &mut Self| {
            let (axis, scale) = (draw.pick(axes), draw.pick(&[1.0, 1.0, 1.0, 100.0]));
            let (first, second) = (draw.coefficient(scale), draw.coefficient(1.0));
            format!("\"if({axis} < 0.45, {first}, {second}){}\"", wave(draw, 0.8))
        };
        text += &if from_file && self.chance(0.6) {
            let (along, across, right) = (diffusion(self), diffusion(self), diffusion(self));
            let power = self.load();
            format!("[equation]\ndiffusion = {{ left = [{along}, {across}], right = {right} }}\n")
                + &format!("power = {{ left = \"{power}\" }}\n")
        } else {
            format!("[equation]\ndiffusion = {}\n", diffusion(self))
        };
        let (load, share) = (self.load(), self.share());
        let local = self.pick(&[String::new(), format!(" + if(x > 0.6, 3 * {share}, 0)")]);
        writeln!(text, "source = \"{load}{local}{}\"", wave(self, 0.3)).unwrap();
        let reacts = self.chance(0.35);
        let mut anchored = reacts && self.chance(0.7);
        if anchored {
            let low = self.pick(&[1.0, 30.0]);
            writeln!(text, "reaction = \"{}{}\"", self.coefficient(low), wave(self, 0.3)).unwrap();
        } else if reacts {
            writeln!(text, "reaction = \"5 * x * {}\"", self.share()).unwrap();
        }

        let sides = ["x < 1e-9", "x > 1 - 1e-9", "y < 1e-9"];
        let sides = &sides[..dimension.min(2) + 1];
        let offset = self.pick(&[0.0, 0.0, 300.0]);
        for (at, side) in sides.iter().enumerate() {
            let must_anchor = !anchored && at + 1 == sides.len();
            let kind = self.rng.random_range(0..if must_anchor { 3 } else { 6 });
            anchored |= kind < 3;
            let condition = match kind {
                0 => format!("value = {offset:?}"),
                1 => format!("value = \"{offset:?} + {} * (1 + {})\"", self.load(), self.pick(axes)),
                2 => {
                    let low = self.pick(&[0.01, 1.0, 50.0]);
                    format!("transfer = \"{}\"\nambient = \"{offset:?} + {}\"", self.coefficient(low), self.load())
                }
                3 => format!("transfer = \"2 * {}\"\nambient = {offset:?}", self.share()),
                4 => format!("flux = \"{}\"", self.load()),
                _ => "flux = 0".into(),
            };
            writeln!(text, "[[boundary]]\non = \"{side}\"\n{condition}").unwrap();
        }

        text += "[outputs]\n";
        for output in 0..self.rng.random_range(1..=3) {
            let (side, part) = (self.pick(sides), self.pick(&["", ", where = \"x > 0.5\"", ", where = \"x < 0.4\""]));
            let measure = match self.rng.random_range(0..if order == 1 { 7 } else { 5 }) {
                0 => format!("mean = \"u\"{part}"),
                1 => format!("integral = \"u\"{part}"),
                2 => format!("point = {:?}", Vec::from_iter(axes.iter().map(|_| self.between(0.0, 1.0)))),
                3 => format!("{} = \"u\", on = \"{side}\"", self.pick(&["mean", "integral"])),
                4 => format!("outflow = \"{side}\""),
                _ => format!("{} = \"u\"{part}", self.pick(&["max", "min"])),
            };
            writeln!(text, "g{output} = {{ {measure} }}").unwrap();
        }
        text
    }

    /// A field `w` that stays inside (−1, 1).
    fn field(&mut self) -> String {
        let (count, size) = (self.rng.random_range(1..=12), self.pick(&[0.1, 0.4, 0.8]));
        let modes = match self.rng.random_range(0..4) {
            0 => {
                let (kind, std) = (self.pick(&["exponential", "matern32", "gaussian"]), 0.3 * size);
                format!("count = 2\ncovariance = {{ kind = \"{kind}\", length = 0.5, std = {std:?} }}")
            }
            1 => format!("count = \"infinite\"\nbasis = \"sine\"\ndecay = 4\namplitude = {size:?}"),
            2 => format!("count = {count}\nbasis = \"cos(j * pi * x)\"\ndecay = 2\namplitude = {:?}", 0.6 * size),
            _ => format!("count = {count}\nbasis = \"sine\"\ndecay = 2\namplitude = {:?}", 0.6 * size),
        };
        format!("[fields.w]\n{modes}\n")
    }

    /// The unit square in triangles of either orientation, some of them obtuse, with the regions `left` and `right`.
    fn skewed_mesh(&mut self) {
        let n = self.rng.random_range(4..=7);
        let mut text = "$MeshFormat\n2.2 0 8\n$EndMeshFormat\n".to_string();
        text += "$PhysicalNames\n2\n2 1 \"left\"\n2 2 \"right\"\n$EndPhysicalNames\n";
        writeln!(text, "$Nodes\n{}", (n + 1) * (n + 1)).unwrap();
        for node in 0..(n + 1) * (n + 1) {
            let [x, y] = [node % (n + 1), node / (n + 1)].map(|step: u32| {
                let shift = if step.is_multiple_of(n) { 0.0 } else { self.between(-0.23, 0.23) };
                (f64::from(step) + shift) / f64::from(n)
            });
            writeln!(text, "{} {x:?} {y:?} 0", node + 1).unwrap();
        }
        writeln!(text, "$EndNodes\n$Elements\n{}", 2 * n * n).unwrap();
        for cell in 0..2 * n * n {
            let (column, row) = (cell / 2 % n, cell / 2 / n);
            let (corner, region) = (row * (n + 1) + column + 1, 1 + 2 * column / n);
            let middle = corner + [1, n + 1][cell as usize % 2];
            writeln!(text, "{} 2 2 {region} {region} {corner} {middle} {}", cell + 1, corner + n + 2).unwrap();
        }
        self.files.push(("skewed.msh".into(), text + "$EndElements\n"));
    }

    /// Sums of w s sᵀ over random stencils s: each w is positive, or for an indefinite matrix of either sign.
    fn system(&mut self) -> String {
        let (size, width) = (self.rng.random_range(1..40), self.rng.random_range(1..4));
        let stencil = |draw: &mut Self, first: usize| -> Vec<(usize, f64)> {
            let others = (first + 1..size.min(first + 1 + width)).map(|node| (node, draw.between(-0.6, 0.6)));
            [(first, 1.0)].into_iter().chain(others).collect()
        };
        let stencils: Vec<_> = (0..size).map(|first| stencil(self, first)).collect();
        let unit = self.pick(&[1.0, 2e11, 1e-6]);
        let matrix = |draw: &mut Self, factor: String, weight: &dyn Fn(f64) -> f64| {
            let mut entries = Vec::new();
            for (at, stencil) in stencils.iter().enumerate() {
                let w = unit * weight(at as f64 / size as f64);
                entries.extend(stencil.iter().flat_map(|&(i, a)| stencil.iter().map(move |&(k, b)| (i, k, w * a * b))));
            }
            draw.file("file", [size, size], &entries, &factor)
        };
        let factors = [self.coefficient(1.0), self.coefficient(1.0), format!("0.8 * (2 * {} - 1)", self.share())];
        let weights: [&dyn Fn(f64) -> f64; 3] =
            [&|x| f64::from(x < 0.5), &|x| f64::from(x >= 0.5), &|x| (3.0 * PI * x).cos()];
        let count = self.rng.random_range(2..=3);
        let matrices: Vec<_> = factors.into_iter().zip(weights).take(count).map(|(f, w)| matrix(self, f, w)).collect();
        let vector = |draw: &mut Self, key| {
            let entries: Vec<_> = (0..size).map(|node| (node, 0, draw.between(-0.5, 1.0))).collect();
            let factor = draw.load();
            draw.file(key, [size, 1], &entries, &factor)
        };
        let loads = [vector(self, "file"), vector(self, "file")].join(", ");
        let (first, second) = (vector(self, "vector"), vector(self, "vector"));
        format!(
            "[system]\nmatrices = [{}]\nloads = [{loads}]\n[outputs]\ng0 = {first}\ng1 = {second}\n",
            matrices.join(", ")
        )
    }

    /// Adds a Matrix Market file, and returns the table that names it.
    fn file(
        &mut self,
        key: &str,
        [rows, columns]: [usize; 2],
        entries: &[(usize, usize, f64)],
        factor: &str,
    ) -> String {
        let mut text = format!("%%MatrixMarket matrix coordinate real general\n{rows} {columns} {}\n", entries.len());
        entries.iter().for_each(|(i, k, value)| writeln!(text, "{} {} {value:e}", i + 1, k + 1).unwrap());
        let name = format!("m{}.mtx", self.files.len());
        self.files.push((name.clone(), text));
        format!("{{ {key} = \"{name}\", factor = \"{factor}\" }}")
    }
}
