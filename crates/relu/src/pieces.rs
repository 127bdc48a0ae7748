//! The exact regions on which a network is affine, so that a supremum is computed and not sampled.

use crate::{Network, Rational};

/// A point with a network's outputs there.
#[derive(Clone, Debug, PartialEq)]
pub struct Corner {
    /// The inputs.
    pub point: Vec<Rational>,
    /// The outputs.
    pub values: Vec<Rational>,
}

/// Segments or convex polygons that cover a domain, on each of which a network is affine.
#[derive(Clone, Debug)]
pub struct Pieces(Vec<Vec<Corner>>);

impl Network {
    /// Cuts a domain wherever a unit switches. The number of pieces may double with every unit.
    ///
    /// The domain is a segment, given by its two ends, or a flat convex polygon, given by its corners in order.
    ///
    /// # Panics
    /// If a corner does not hold one number for each input.
    pub fn pieces(&self, domain: &[Vec<Rational>]) -> Pieces {
        assert!(domain.iter().all(|point| point.len() == self.inputs()), "a corner has the wrong dimension");
        let start = domain.iter().map(|point| Corner { point: point.clone(), values: point.clone() });
        let mut pieces = vec![start.collect::<Vec<_>>()];
        for (at, layer) in self.layers().iter().enumerate() {
            pieces.iter_mut().flatten().for_each(|corner| corner.values = layer.exact(&corner.values));
            for unit in 0..if at < self.depth() { layer.outputs() } else { 0 } {
                pieces = pieces.into_iter().flat_map(|piece| cut(piece, unit)).collect();
                let values = pieces.iter_mut().flatten().map(|corner| &mut corner.values[unit]);
                values.filter(|value| **value < Rational::ZERO).for_each(|value| *value = Rational::ZERO);
            }
        }
        Pieces(pieces)
    }

    /// For a network of one variable: `low`, every point between `low` and `high` at which a slope changes, and `high`.
    ///
    /// # Panics
    /// If the network does not have one input, or `low` is not below `high`.
    pub fn breakpoints(&self, low: Rational, high: Rational) -> Vec<Corner> {
        assert!(low < high, "the interval is empty");
        let mut corners: Vec<_> = self.pieces(&[vec![low], vec![high]]).0.into_iter().flatten().collect();
        corners.sort_by(|a, b| a.point.cmp(&b.point));
        corners.dedup();
        let is_kink = |[before, at, after]: &&[Corner; 3]| {
            *at != between(before, after, &((&at.point[0] - &before.point[0]) / (&after.point[0] - &before.point[0])))
        };
        let kinks = corners.array_windows().filter(is_kink).map(|[_, at, _]| at);
        corners.first().into_iter().chain(kinks).chain(corners.last()).cloned().collect()
    }
}

impl Pieces {
    /// The corners of each piece, in order.
    pub fn corners(&self) -> &[Vec<Corner>] {
        &self.0
    }

    /// The largest |f − q| on the edges of the pieces, for the first output f and a polynomial q of degree at most two.
    ///
    /// That is the supremum on the whole domain if the domain is a segment, or if q is flat or a saddle, like x y.
    pub fn distance(&self, quadratic: impl Fn(&[Rational]) -> Rational) -> Rational {
        let error = |corner: &Corner| &corner.values[0] - quadratic(&corner.point);
        let two = Rational::from(2);
        let largest = |(from, to): (&Corner, &Corner)| {
            // Along the edge the error is c + b t + a t², with its extreme at t = −b / 2a.
            let (start, middle, end) = (error(from), error(&between(from, to, &(Rational::ONE / &two))), error(to));
            let a = &two * (&start + &end - &two * middle);
            let b = &end - &start - &a;
            let turn = (a != Rational::ZERO).then(|| -b / (&two * a));
            let inside = turn.filter(|t| Rational::ZERO < *t && *t < Rational::ONE);
            let candidates = [start, end].into_iter().chain(inside.map(|t| error(&between(from, to, &t))));
            candidates.map(|value| value.clone().max(-value)).max()
        };
        self.0.iter().flat_map(|piece| edges(piece)).filter_map(largest).max().unwrap_or_default()
    }
}

fn edges(piece: &[Corner]) -> impl Iterator<Item = (&Corner, &Corner)> {
    piece.iter().zip(piece.iter().cycle().skip(1))
}

/// The corner at the share `t` of the way along an edge.
fn between(from: &Corner, to: &Corner, t: &Rational) -> Corner {
    let mix = |a: &[Rational], b: &[Rational]| a.iter().zip(b).map(|(a, b)| a + t * (b - a)).collect();
    Corner { point: mix(&from.point, &to.point), values: mix(&from.values, &to.values) }
}

/// The one or two parts of a piece on which value number `unit` keeps its sign.
fn cut(piece: Vec<Corner>, unit: usize) -> Vec<Vec<Corner>> {
    let sign = |corner: &Corner| corner.values[unit].cmp(&Rational::ZERO) as i8;
    if ![-1, 1].iter().all(|&side| piece.iter().any(|corner| sign(corner) == side)) {
        return vec![piece];
    }
    let mut outline = Vec::new();
    for (from, to) in edges(&piece) {
        outline.push(from.clone());
        // A segment's second edge is its first, reversed.
        if sign(from) * sign(to) < 0 && (piece.len() > 2 || outline.len() == 1) {
            outline.push(between(from, to, &(&from.values[unit] / (&from.values[unit] - &to.values[unit]))));
        }
    }
    [-1, 1].map(|side| outline.iter().filter(|corner| sign(corner) != -side).cloned().collect()).into()
}
