//! The end of every construction: sums become maxima, and those the output layer.

use certnet_bound::Bound;
use certnet_gpc::Response;

use crate::circuit::{Affine, Circuit, Errors, Sum, Unit};
use crate::{Construction, Format};

/// One polynomial as constant + sum, not yet emitted. A minimum's pieces are negated, which makes it a maximum.
pub(super) struct Piece {
    pub constant: f64,
    pub sum: Sum,
    /// Bounds every partial sum.
    pub partial: Bound,
    pub errors: Errors,
}

/// An output before the last layer: unit + constants, or only the constants.
pub(super) struct Finished {
    unit: Option<Unit>,
    constants: [f64; 2],
    errors: Errors,
}

impl Circuit {
    /// Adds the output layer, with one row for each response.
    pub fn finish(mut self, dimension: usize, responses: &[Response], outputs: Vec<Finished>) -> Construction {
        let depth = outputs.iter().filter_map(|output| output.unit).map(|unit| unit.layer).max().unwrap_or(0);
        let (mut emulation, mut rounding) = (Vec::new(), Vec::new());
        for (response, output) in responses.iter().zip(outputs) {
            let sign = if matches!(response, Response::Min(_)) { -1.0 } else { 1.0 };
            let mut row = Affine::default();
            if let Some(unit) = output.unit {
                row.add_unit(self.carry(unit, depth), sign);
            }
            output.constants.iter().for_each(|constant| row.add_constant(sign * constant));
            let errors = output.errors + self.unit(depth, row, f64::INFINITY).1;
            emulation.push(if self.sound { errors.emulation } else { Bound::INFINITE });
            rounding.push(if self.sound { errors.rounding } else { Bound::INFINITE });
        }
        Construction { network: self.into_network(dimension), emulation, rounding }
    }

    /// The largest of the pieces, of which there may be only one. Each is formed less the first one's constant and
    /// plus a common shift, so that it is positive and a large constant meets only one rounding.
    pub fn maximum(&mut self, mut roots: Vec<Piece>) -> Finished {
        let constant = roots[0].constant;
        if roots.len() == 1 && roots[0].sum.is_empty() {
            return Finished { unit: None, constants: [constant, 0.0], errors: roots[0].errors };
        }
        for root in &mut roots {
            let difference = root.constant - constant;
            root.sum.last().add_constant(difference);
            root.errors.emulation += Bound::of(difference) * Format::Double.gamma(1);
            root.partial += Bound::of(difference);
        }
        let shift = self.margin(roots.iter().map(|root| root.partial).fold(Bound::ZERO, Bound::max));
        let (mut units, mut errors) = (Vec::new(), Errors::default());
        for root in roots {
            let (unit, of_sum) = self.total(root.sum, root.partial, shift);
            units.push(unit);
            errors = errors.max(root.errors + of_sum);
        }
        let (unit, of_rounds) = self.largest(&units, shift);
        Finished { unit: Some(unit), constants: [constant, -shift], errors: errors + of_rounds }
    }

    /// The largest of units in [0, 2 shift], by rounds of max(a, b) = a + relu(b − a), and the errors that it adds.
    fn largest(&mut self, units: &[Unit], shift: f64) -> (Unit, Errors) {
        if let [unit] = units {
            return (*unit, Errors::default());
        }
        let (first, second) = units.split_at(units.len() / 2);
        let ((a, of_a), (b, of_b)) = (self.largest(first, shift), self.largest(second, shift));
        let layer = a.layer.max(b.layer);
        let (a, b) = (self.carry(a, layer), self.carry(b, layer));
        // Each round adds a few roundings of numbers under 6 shift, so 32 rounds stay far below the third shift.
        let (excess, of_excess) = self.unit(layer, Affine::of(&[(a, -1.0), (b, 1.0)], 0.0), 3.0 * shift);
        let parts = [(self.carry(a, layer + 1), 1.0), (excess, 1.0)];
        let (unit, of_sum) = self.unit(layer + 1, Affine::of(&parts, 0.0), 3.0 * shift);
        (unit, of_a.max(of_b) + of_excess + of_sum)
    }
}
