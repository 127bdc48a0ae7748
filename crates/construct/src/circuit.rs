//! Layers under construction, with the error that each unit adds.
//!
//! Three computations are compared. The *ideal* network has the weights that the formulas name. The *stored* network
//! has those weights rounded, and exact arithmetic. The *computed* one is the stored one in floating point.

use std::ops::{Add, AddAssign, Mul};

use certnet_bound::{Bound, UNIT_ROUNDOFF};
use certnet_relu::{Layer, Network};
use smallvec::SmallVec;

use super::Format;

/// The errors of one value.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Errors {
    /// The stored network against the function that it emulates.
    pub emulation: Bound,
    /// The computed network against the stored one.
    pub rounding: Bound,
}

impl Errors {
    pub fn total(self) -> Bound {
        self.emulation + self.rounding
    }

    pub fn max(self, other: Self) -> Self {
        Self { emulation: self.emulation.max(other.emulation), rounding: self.rounding.max(other.rounding) }
    }
}

impl Add for Errors {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self { emulation: self.emulation + other.emulation, rounding: self.rounding + other.rounding }
    }
}

impl AddAssign for Errors {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Mul<f64> for Errors {
    type Output = Self;
    fn mul(self, gain: f64) -> Self {
        Self { emulation: self.emulation * Bound::of(gain), rounding: self.rounding * Bound::of(gain) }
    }
}

/// An input, at layer 0, or a hidden unit.
#[derive(Clone, Copy, Debug)]
pub(super) struct Unit {
    pub layer: usize,
    pub index: u32,
    /// Bounds its absolute value in all three networks.
    pub ceiling: f64,
}

/// The value sign · unit + offset.
#[derive(Clone, Copy, Debug)]
pub(super) struct Signal {
    pub unit: Unit,
    pub sign: f64,
    pub offset: f64,
}

#[derive(Clone, Copy, Debug)]
struct Term {
    column: u32,
    weight: f64,
    ceiling: f64,
}

/// An affine function of the units of one layer.
#[derive(Clone, Debug, Default)]
pub(super) struct Affine {
    terms: SmallVec<[Term; 2]>,
    bias: f64,
    /// The sum of the bias's partial sums, u times which bounds its rounding.
    bias_sums: Bound,
}

impl Affine {
    pub fn of(terms: &[(Unit, f64)], bias: f64) -> Self {
        let mut affine = Self { bias, ..Self::default() };
        terms.iter().for_each(|&(unit, weight)| affine.add_unit(unit, weight));
        affine
    }

    pub fn add_unit(&mut self, unit: Unit, weight: f64) {
        self.terms.push(Term { column: unit.index, weight, ceiling: unit.ceiling });
    }

    /// Adds weight · signal, where weight · offset must be exact.
    pub fn add_signal(&mut self, signal: Signal, weight: f64) {
        self.add_unit(signal.unit, weight * signal.sign);
        self.add_constant(weight * signal.offset);
    }

    pub fn add_constant(&mut self, constant: f64) {
        if self.bias != 0.0 && constant != 0.0 {
            self.bias_sums += Bound::of(self.bias + constant);
        }
        self.bias += constant;
    }
}

/// A sum whose parts become known at different layers. Each part stands with the layer that it reads, in order.
#[derive(Clone, Debug, Default)]
pub(super) struct Sum(Vec<(usize, Affine)>);

impl Sum {
    pub fn at(&mut self, layer: usize) -> &mut Affine {
        let at = self.0.binary_search_by_key(&layer, |part| part.0).unwrap_or_else(|at| {
            self.0.insert(at, (layer, Affine::default()));
            at
        });
        &mut self.0[at].1
    }

    pub fn last(&mut self) -> &mut Affine {
        self.at(self.0.last().map_or(0, |part| part.0))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// The rows of one layer, whose number of inputs is not yet known.
#[derive(Default)]
struct Rows {
    ends: Vec<u32>,
    columns: Vec<u32>,
    weights: Vec<f64>,
    biases: Vec<f64>,
}

/// The layers so far. Entry ℓ reads the units of layer ℓ, and makes those of layer ℓ + 1.
pub(super) struct Circuit {
    pub format: Format,
    layers: Vec<Rows>,
    /// Whether rounding has stayed within the room that every ceiling leaves for it. If not, nothing is proved.
    pub sound: bool,
}

impl Circuit {
    pub fn new(format: Format) -> Self {
        Self { format, layers: Vec::new(), sound: true }
    }

    /// Adds the unit relu(`affine`), which reads `layer`. Returns the errors that this one row adds to its value.
    pub fn unit(&mut self, layer: usize, mut affine: Affine, ceiling: f64) -> (Unit, Errors) {
        let (format, roundoff) = (self.format, Bound::of(UNIT_ROUNDOFF));
        let mut stored = affine.bias_sums * roundoff;
        affine.terms.sort_unstable_by_key(|term| term.column);
        affine.terms.dedup_by(|later, kept| {
            if later.column == kept.column {
                kept.weight += later.weight;
                stored += Bound::of(kept.weight) * Bound::of(kept.ceiling) * roundoff;
            }
            later.column == kept.column
        });
        let bias = format.round(affine.bias);
        stored += Bound::of(bias - affine.bias);
        let mut magnitude = bias.abs();
        affine.terms.retain(|term| {
            let weight = format.round(term.weight);
            stored += Bound::of(weight - term.weight) * Bound::of(term.ceiling);
            magnitude += weight.abs() * term.ceiling;
            term.weight = weight;
            weight != 0.0
        });
        // In any order, a term passes one multiplication and one addition for each other term, the bias included.
        let count = affine.terms.len();
        let roundings = if count == 0 { 0 } else { count + usize::from(bias != 0.0) };
        let evaluated = Bound::after_rounding(magnitude, count + 1) * format.gamma(roundings)
            + Bound::of(4.0 * count as f64 * format.underflow());
        let unit = self.push(layer, &affine.terms, bias, ceiling);
        // The stored and the computed row are both compared with the ideal one.
        (unit, Errors { emulation: stored, rounding: evaluated + stored + stored })
    }

    /// The same value at a later layer. A hidden unit is not negative, so this is exact.
    pub fn carry(&mut self, mut unit: Unit, layer: usize) -> Unit {
        while unit.layer < layer {
            let term = Term { column: unit.index, weight: 1.0, ceiling: unit.ceiling };
            unit = self.push(unit.layer, &[term], 0.0, unit.ceiling);
        }
        unit
    }

    /// The unit relu(`sum` + `shift`), where `partial` bounds each partial sum of the ideal rows, and the errors that
    /// its rows add. A running total crosses each layer in one unit, lifted by a margin that keeps it positive.
    pub fn total(&mut self, sum: Sum, partial: Bound, shift: f64) -> (Unit, Errors) {
        let margin = self.margin(partial);
        let (mut running, mut errors, last) = (None, Errors::default(), sum.0[sum.0.len() - 1].0);
        for (layer, mut affine) in sum.0 {
            if let Some(unit) = running {
                affine.add_unit(self.carry(unit, layer), 1.0);
            }
            let lift = if layer == last { shift } else { margin };
            if running.is_none() || lift != margin {
                affine.add_constant(lift);
                affine.add_constant(if running.is_some() { -margin } else { 0.0 });
            }
            let (unit, added) = self.unit(layer, affine, (lift + margin).next_up());
            running = Some(unit);
            errors += added;
        }
        self.sound &= (partial + errors.total()).get() <= margin;
        (running.expect("the last row is always emitted"), errors)
    }

    /// A number above `partial`, with room for the rounding of a sum of that size.
    pub fn margin(&self, partial: Bound) -> f64 {
        self.format.short_above(partial * Bound::of(1.125))
    }

    /// The network whose output layer is the last one.
    pub fn into_network(self, mut inputs: usize) -> Network {
        let layer = |rows: Rows| {
            let starts = [0].into_iter().chain(rows.ends).collect();
            let layer = Layer::from_csr(inputs, starts, rows.columns, rows.weights, rows.biases)?;
            inputs = layer.outputs();
            Ok(layer)
        };
        let layers = if self.layers.is_empty() { vec![Rows::default()] } else { self.layers };
        let layers: Result<Vec<Layer>, _> = layers.into_iter().map(layer).collect();
        layers.and_then(Network::new).expect("the rows are sorted, finite and within their layers")
    }

    fn push(&mut self, layer: usize, terms: &[Term], bias: f64, ceiling: f64) -> Unit {
        self.layers.resize_with(self.layers.len().max(layer + 1), Rows::default);
        let rows = &mut self.layers[layer];
        rows.columns.extend(terms.iter().map(|term| term.column));
        rows.weights.extend(terms.iter().map(|term| term.weight));
        rows.ends.push(u32::try_from(rows.columns.len()).expect("a layer of 2^32 weights does not fit in memory"));
        rows.biases.push(bias);
        Unit { layer: layer + 1, index: rows.biases.len() as u32 - 1, ceiling }
    }
}
