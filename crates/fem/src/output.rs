//! Quantities of interest, as functionals of the solution.

use certnet_affine::{Drive, Functional, Load, Output, SparseVector};
use certnet_bound::Bound;
use certnet_gpc::{Basis, MultiIndex, Polynomial};

use crate::error::position;
use crate::geometry::MARGIN;
use crate::load::{Density, integrate};
use crate::numbering::sparse;
use crate::probe::probe;
use crate::problem::Governed;
use crate::space::Patch;
use crate::{Condition, Error, Field, Numbering, Order, Quantity, Selection, Space};

/// What outputs are defined on.
pub(crate) struct Outputs<'a> {
    pub(crate) space: &'a Space,
    pub(crate) numbering: &'a Numbering,
    pub(crate) governed: &'a [Governed<'a>],
    pub(crate) parameters: usize,
}

impl<'a> Outputs<'a> {
    /// `output` is the quantity's position, for errors.
    pub(crate) fn output(&self, output: usize, quantity: &Quantity) -> Result<Output, Error> {
        let patch = |selection: &Selection| match selection {
            Selection::Cells(list) | Selection::Facets(list) if list.is_empty() => {
                Err(Error::EmptySelection { output })
            }
            Selection::Cells(cells) => Ok(self.space.cells(cells)),
            Selection::Facets(facets) => Ok(self.space.facets(facets)),
        };
        let load = match quantity {
            Quantity::Integral(selection) => {
                integrate(&[Density::new(&patch(selection)?, &Field::constant(1.0))], self.numbering)
            }
            Quantity::Mean(selection) => self.mean(&patch(selection)?),
            Quantity::Point(point) => probe(self.space, self.numbering, *point).ok_or_else(|| Error::PointOutside {
                output,
                position: position(*point, self.space.mesh().dimension()),
            })?,
            Quantity::Extreme(..) if self.space.order() != Order::P1 => return Err(Error::ExtremeNeedsP1 { output }),
            Quantity::Extreme(extreme, selection) => {
                let rows = patch(selection)?.distinct_nodes().iter().map(|&node| self.numbering.row(node)).collect();
                return Ok(Output::Extreme(*extreme, rows));
            }
            Quantity::Outflow(facets) if facets.is_empty() => return Err(Error::EmptySelection { output }),
            Quantity::Outflow(facets) => {
                self.check_bounding(output, facets)?;
                return Ok(Output::Linear(self.outflow(facets)));
            }
        };
        let constant = Polynomial::new(Basis::Monomial, self.parameters, []);
        Ok(Output::Linear(Functional {
            drive: Drive { load, held: Vec::new() },
            constant,
            constant_error: Bound::ZERO,
            constant_unlisted: Bound::ZERO,
        }))
    }

    fn mean(&self, patch: &Patch<'_>) -> Load {
        let measures: Vec<_> = patch.members.iter().map(|&member| patch.measure(member)).collect();
        let (total, summation) = pairwise_sum(&measures.iter().map(|measure| measure.value).collect::<Vec<_>>());
        let geometry: f64 = measures.iter().map(|measure| measure.value * measure.error).sum();
        let field = Field::constant(1.0 / total);
        let mut density = Density::new(patch, &field);
        density.error = MARGIN * ((geometry + summation.get()) / total + Bound::gamma(1).get());
        integrate(&[density], self.numbering)
    }

    /// A facet without a condition is insulated on the outside of the mesh. Inside it, the flow across is unknown.
    fn check_bounding(&self, output: usize, facets: &[u32]) -> Result<(), Error> {
        let mesh = self.space.mesh();
        let mut bounding = vec![false; mesh.facet_count()];
        let governed = self.governed.iter().flat_map(|part| &part.patch.members).map(|facet| facet.number);
        governed.chain(mesh.exterior()).for_each(|facet| bounding[facet as usize] = true);
        facets.iter().find(|&&facet| !bounding[facet as usize]).map_or(Ok(()), |&facet| {
            let position = position(mesh.facet_centroids()[facet as usize], mesh.dimension());
            Err(Error::InnerOutflow { output, position })
        })
    }

    /// χᵀ (f − A u) on held facets, ∫ h u on cooled ones, less what fluxes and ambient values put in.
    fn outflow(&self, facets: &[u32]) -> Functional {
        let mut chosen = vec![false; self.space.mesh().facet_count()];
        facets.iter().for_each(|&facet| chosen[facet as usize] = true);
        let choose =
            |governed: &Governed<'a>| (governed.patch.clone().filter(|facet| chosen[facet]), governed.condition);
        let parts: Vec<_> = self.governed.iter().map(choose).collect();

        let cooling = parts.iter().filter_map(|(patch, condition)| match condition {
            Condition::Robin { transfer, .. } => Some(Density::new(patch, transfer)),
            _ => None,
        });
        let load = integrate(&cooling.collect::<Vec<_>>(), self.numbering);
        let weights = self.held_weights(&chosen);
        let held = if weights.nodes.is_empty() { Vec::new() } else { vec![(MultiIndex::zero(), weights)] };

        // The shape functions add up to one, so the entries of a load add up to the integral of its density.
        let inflows: Vec<_> = parts.iter().filter_map(|(patch, condition)| Density::inflow(patch, condition)).collect();
        let inflow = integrate(&inflows, self.numbering);
        let mut constant_error = Bound::sum_abs(inflow.rounding.values.iter().copied());
        let constant_unlisted = Bound::sum_abs(inflow.unlisted.values.iter().copied());
        let terms = inflow.terms.into_iter().map(|(index, vector)| {
            let (sum, error) = pairwise_sum(&vector.values);
            constant_error += error;
            (index, -sum)
        });
        let constant = Polynomial::new(Basis::Monomial, self.parameters, terms);
        Functional { drive: Drive { load, held }, constant, constant_error, constant_unlisted }
    }

    /// χ: at each held node, the share by measure of its held facets that are chosen.
    fn held_weights(&self, chosen: &[bool]) -> SparseVector {
        let mut measures = vec![(0.0, 0.0); self.numbering.nodes()];
        for Governed { patch, .. } in self.governed.iter().filter(|part| matches!(part.condition, Condition::Held(_))) {
            for &facet in &patch.members {
                let measure = patch.measure(facet).value;
                for &node in patch.nodes(facet) {
                    let (part, whole) = &mut measures[self.numbering.row(node) as usize];
                    *part += if chosen[facet.number as usize] { measure } else { 0.0 };
                    *whole += measure;
                }
            }
        }
        sparse(
            (0..)
                .zip(measures)
                .filter(|(_, (part, _))| *part > 0.0)
                .map(|(row, (part, whole))| (row, part / whole))
                .collect(),
        )
    }
}

/// The sum, and a bound on its error that grows only with the logarithm of the count.
fn pairwise_sum(values: &[f64]) -> (f64, Bound) {
    fn sum(values: &[f64]) -> f64 {
        let (low, high) = values.split_at(values.len() / 2);
        if values.len() <= 8 { values.iter().sum() } else { sum(low) + sum(high) }
    }
    let depth = 8 + values.len().max(1).ilog2() as usize;
    (sum(values), Bound::gamma(depth) * Bound::sum_abs(values.iter().copied()))
}
