//! From a tolerance to a polynomial: splits the error budget, and refines the primal and the dual against each other.

use std::borrow::Cow;

use certnet_affine::{Drive, Extreme, Functional, Load, Output, SparseVector, System};
use certnet_bound::{Bound, Interval, Ledger, Line};
use certnet_gpc::{Basis, MultiIndex, Polynomial, Response};

use crate::correction::{Solution, correct};
use crate::dual::{Dual, REMAINDER_SHARE};
use crate::expansion::Expansion;
use crate::extreme::Contenders;
use crate::mirror::Mirror;
use crate::reduced::{Reduced, grow};
use crate::series::Series;
use crate::setting::Setting;
use crate::space::Space;
use crate::{Error, Limits, MAX_DEGREE, Shortfall};

/// Up to this contrast Taylor series do as well as Chebyshev ones, with no iteration and no branching products.
const TAYLOR_CONTRAST: f64 = 0.25;
/// The share of what the remainder leaves that goes to skipped products. Dropped terms get the rest.
const SKIPPED_SHARE: f64 = 0.15;
/// The share of the budget for the nodes that a maximum leaves out.
const NODES_SHARE: f64 = 0.3;
/// The most polynomials in a maximum.
const MAX_PIECES: usize = 2000;
/// A dual costs about as much as this many more columns in the primal's frame.
const DUAL_COLUMNS: usize = 30;

/// Far above what the allowances for underflow add to the bound of an output that is zero.
const LEAST_NOISE: f64 = 1e-102;

/// Builds the surrogates of one system. Its outputs share the factorisations and the primal solution.
pub struct Certifier<'a> {
    system: &'a System,
    setting: Setting<'a>,
    primal: Expansion<'a>,
    /// The output that was last worked on.
    current: Option<Current<'a>>,
}

struct Current<'a> {
    output: usize,
    /// The output itself, or for an extreme the node that wins at the centre.
    functional: Cow<'a, Functional>,
    dual: Dual<'a>,
    linearisation: Linearisation,
}

/// An output near the centre of the cube. It sets the scale of a tolerance, and proves nothing.
#[derive(Clone, Debug)]
pub struct Linearisation {
    /// g(0).
    pub nominal: f64,
    /// ∂g / ∂y_j at 0.
    pub gradient: Vec<f64>,
    /// Roughly how far this linear model may be from g on the cube.
    pub curvature: f64,
    /// Roughly the smallest bound that floating point allows.
    pub noise: f64,
    /// Roughly what the unlisted parameters add to any bound.
    pub tail: f64,
}

/// A surrogate of one output.
#[derive(Clone, Debug)]
pub struct Certified {
    /// The surrogate, in the variables y.
    pub response: Response,
    /// Its total bounds |response(y) − g(y)| on the whole cube, for the exact value of the response.
    pub ledger: Ledger,
    /// Why that is above the tolerance, if it is.
    pub shortfall: Option<Shortfall>,
}

/// What one polynomial may spend.
#[derive(Clone, Copy)]
struct Budget {
    tolerance: f64,
    /// The lines of the ledger that no refinement lowers, as they are at the start.
    floor: f64,
    terms: usize,
    /// How many polynomials, this one included, will still use the primal.
    sharing: usize,
    /// Whether the dual is needed no more afterwards.
    is_last: bool,
}

impl<'a> Certifier<'a> {
    /// Factors the system. Without a `basis`, its contrast decides between Taylor and Chebyshev.
    pub fn new(system: &'a System, basis: Option<Basis>) -> Result<Self, Error> {
        let degree = highest_degree(system);
        if degree > MAX_DEGREE {
            return Err(Error::Degree(degree));
        }
        let setting = Setting::new(system.operator.as_ref())?;
        let is_mild = || system.operator.contrast() <= TAYLOR_CONTRAST;
        let basis = basis.unwrap_or_else(|| if is_mild() { Basis::Monomial } else { Basis::Chebyshev });
        let primal = Expansion::new(&setting, Space::seeded(&setting, Cow::Borrowed(&system.drive)), basis);
        Ok(Self { system, setting, primal, current: None })
    }

    /// How many right-hand sides have gone through a factor so far.
    pub fn solves(&self) -> usize {
        self.setting.solves()
    }

    /// The value and gradient of an output at the centre.
    pub fn linearise(&mut self, output: usize) -> Linearisation {
        let current = self.take(output);
        self.current.insert(current).linearisation.clone()
    }

    /// A surrogate within `tolerance` of an output, with at most `terms` terms; or the best one within the limits.
    /// Outputs are cheapest in their order, and a repeated call for the same one continues the work.
    pub fn certify(
        &mut self,
        output: usize,
        tolerance: f64,
        terms: usize,
        limits: Limits<'_>,
    ) -> Result<Certified, Error> {
        self.surrogate(output, (tolerance, terms, false), limits)
    }

    /// As [`Certifier::certify`], in less memory, but a repeated call for the same output starts its dual afresh.
    pub fn finish(
        &mut self,
        output: usize,
        tolerance: f64,
        terms: usize,
        limits: Limits<'_>,
    ) -> Result<Certified, Error> {
        self.surrogate(output, (tolerance, terms, true), limits)
    }

    fn surrogate(
        &mut self,
        output: usize,
        (tolerance, terms, is_last): (f64, usize, bool),
        limits: Limits<'_>,
    ) -> Result<Certified, Error> {
        let mut current = self.take(output);
        let floor = current.linearisation.noise + current.linearisation.tail;
        let budget = Budget { tolerance, floor, terms, sharing: self.system.outputs.len() - output, is_last };
        let mut certified = match &self.system.outputs[output] {
            Output::Linear(_) => self.polynomial(&current.functional, &mut current.dual, budget, limits)?,
            Output::Extreme(extreme, nodes) => self.extreme(*extreme, nodes, budget, limits)?,
        };
        self.current = (!is_last).then_some(current);
        let ledger = certified.ledger;
        if !ledger.total().get().is_finite() {
            return Err(Error::Overflow);
        }
        // A floor above the tolerance is the cause, whatever else stopped the work.
        let (tail, rounding) = (ledger.line(Line::Tail), ledger.line(Line::Rounding));
        let cause = certified.shortfall.filter(|_| tail.max(rounding).get() <= tolerance);
        certified.shortfall =
            (ledger.total().get() > tolerance).then(|| cause.unwrap_or(Shortfall::floor(tail, rounding)));
        Ok(certified)
    }

    /// The reduced form of all outputs, grown until its bounds meet `tolerances` at fresh points and corners, or
    /// until a limit or a floor stops it; and the final number of [`Certifier::solves`].
    pub fn reduce(self, tolerances: &[f64], limits: Limits<'_>) -> Result<(Reduced, usize), Error> {
        drop((self.primal, self.current));
        Ok((grow(self.system, &self.setting, tolerances, limits)?, self.setting.solves()))
    }

    fn take(&mut self, output: usize) -> Current<'a> {
        self.current.take().filter(|current| current.output == output).unwrap_or_else(|| self.start(output))
    }

    /// Both spaces hold their solution at the centre, so the corrected Taylor polynomial is exact to first order.
    fn start(&self, output: usize) -> Current<'a> {
        let (setting, space) = (&self.setting, &self.primal.space);
        let dimension = setting.operator.parameters();
        let series = Series::new(Basis::Monomial, space, 0.0);
        // For an extreme, how large the nodes that do not win at the centre can be.
        let mut rivals = 0.0;
        let (functional, drive) = match &self.system.outputs[output] {
            Output::Linear(functional) => (Cow::Borrowed(functional), Cow::Borrowed(&functional.drive)),
            Output::Extreme(extreme, nodes) => {
                let centre = &space.vectors * series.coefficients.col(0);
                let height = |node: u32| crate::extreme::sign(*extreme) * centre[node as usize];
                let largest = nodes.iter().map(|&node| height(node).abs()).fold(0.0, f64::max);
                rivals =
                    largest + Contenders::new(setting, *extreme, nodes).largest_reach() * self.primal.first_eta.get();
                let winner = nodes.iter().copied().max_by(|&a, &b| height(a).total_cmp(&height(b)));
                let functional = node_value(winner.expect("an extreme has a node"), dimension);
                (Cow::Owned(functional.clone()), Cow::Owned(functional.drive))
            }
        };
        let dual = match Mirror::find(setting, &space.drive, &drive) {
            Some(mirror) => Dual::Mirror(mirror),
            None => Dual::own(setting, Space::seeded(setting, drive), &self.primal),
        };
        let solution = dual.solution(&self.primal);
        let dual_series = Series::new(Basis::Monomial, solution.space, 0.0);
        let solution = Solution { series: &dual_series, ..solution };
        let corrected = correct(setting, (space, &series), solution, &functional, 0.0, std::time::Instant::now());
        let (ledger, polynomial) =
            (corrected.ledger, Polynomial::new(Basis::Monomial, dimension, corrected.into_terms()));
        let linearisation = Linearisation {
            nominal: polynomial.coefficient(&MultiIndex::zero()),
            gradient: (0..dimension as u32).map(|j| polynomial.coefficient(&MultiIndex::unit(j))).collect(),
            curvature: rivals
                + dual.remainder(&self.primal, |side| side.first_eta).get()
                + polynomial
                    .terms()
                    .iter()
                    .filter(|term| term.0.total_degree() > 1)
                    .map(|term| term.1.abs())
                    .sum::<f64>(),
            noise: LEAST_NOISE
                + 1e-13 * rivals
                + ledger.line(Line::Rounding).get()
                + dual.remainder(&self.primal, |side| side.rounding).get(),
            tail: ledger.line(Line::Tail).get(),
        };
        Current { output, functional, dual, linearisation }
    }

    fn polynomial(
        &mut self,
        functional: &Functional,
        dual: &mut Dual<'a>,
        budget: Budget,
        limits: Limits<'_>,
    ) -> Result<Certified, Error> {
        // The floor grows with the amplitudes, so it gets a margin. Far below it, more work gains nothing.
        let free = (budget.tolerance - 1.5 * budget.floor).max(0.3 * budget.tolerance).max(0.3 * budget.floor);
        let setting = &self.setting;
        let obstacle = dual.refine(setting, &mut self.primal, free, budget.sharing, limits)?;
        if let (Dual::Own(dual), true) = (&mut *dual, budget.is_last) {
            dual.retire();
        }
        let primal = &self.primal;
        let (product, beyond) =
            (dual.remainder(primal, |side| side.eta), dual.remainder(primal, |side| side.eta_beyond));

        let skippable =
            if product.get() < 0.9 * free { SKIPPED_SHARE * (free - product.get()) } else { 0.3 * product.get() };
        let (primal_side, dual_side) = ((&primal.space, &primal.series), dual.solution(primal));
        let mut corrected = correct(setting, primal_side, dual_side, functional, skippable, limits.deadline);
        if let Dual::Mirror(mirror) = dual {
            corrected.shift(mirror.offset(primal));
        }
        let remainder = product.min(beyond);
        corrected.ledger.charge(Line::Remainder, remainder);
        if remainder < product {
            let growth = Interval::point(product.get()) - Interval::point(remainder.get());
            corrected.ledger.charge(Line::Solver, growth.magnitude());
        }

        let (polynomial, ledger, shortfall) =
            corrected.prune(&primal.series, setting.operator.parameters(), budget.tolerance, budget.terms);
        Ok(Certified { response: Response::Single(polynomial), ledger, shortfall: obstacle.or(shortfall) })
    }

    /// The extreme of the polynomials of the nodes that can win. Each errs by at most its own bound, so their
    /// extreme errs by at most the largest, and the other nodes exceed it by at most the gap.
    fn extreme(
        &mut self,
        extreme: Extreme,
        nodes: &[u32],
        budget: Budget,
        limits: Limits<'_>,
    ) -> Result<Certified, Error> {
        let contenders = Contenders::new(&self.setting, extreme, nodes);
        let (mut gap, mut shortfall) = (NODES_SHARE * budget.tolerance.max(budget.floor), None);
        let (goal, refining) = (0.4 * gap / contenders.largest_reach(), limits.share(0.4));
        let selection = loop {
            // Refining the primal rules out more nodes, until its error is well inside the gap.
            let (obstacle, eta) = (self.primal.obstacle(refining.deadline), self.primal.eta.get());
            let is_final = obstacle.is_some() || eta <= goal;
            let most = if is_final { MAX_PIECES.min(budget.terms / 64) } else { self.primal.columns() / DUAL_COLUMNS };
            limits.report(eta / goal)?;
            if let Some(selection) = contenders.select(&self.primal, gap, most) {
                break selection;
            } else if !gap.is_normal() {
                return Err(Error::Overflow);
            } else if is_final {
                (gap, shortfall) = (4.0 * gap, obstacle.or(Some(Shortfall::Terms)));
            } else {
                self.primal.step(&self.setting, (0.8 * goal).max(eta / 3.0));
            }
        };

        let tolerance = (budget.tolerance - selection.gap.get()).max(0.3 * selection.gap.get());
        let (mut pieces, mut ledger) = (Vec::new(), Ledger::default());
        for (done, &(node, reach)) in selection.nodes.iter().enumerate() {
            let left = selection.nodes.len() - done;
            let functional = node_value(node, self.setting.operator.parameters());
            // Where the primal alone is good enough, Z = 0 serves.
            let needs_dual = (reach * self.primal.eta).get() > 0.9 * REMAINDER_SHARE * tolerance;
            let start = if needs_dual { Space::seeded } else { Space::new };
            let space = start(&self.setting, Cow::Owned(functional.drive.clone()));
            let mut dual = Dual::own(&self.setting, space, &self.primal);
            let terms = budget.terms / selection.nodes.len();
            let budget = Budget { tolerance, terms, sharing: budget.sharing + left - 1, is_last: true, ..budget };
            let piece = self.polynomial(&functional, &mut dual, budget, limits.share((left as f64).sqrt().recip()))?;
            pieces.extend_from_slice(piece.response.pieces());
            shortfall = shortfall.or(piece.shortfall);
            if piece.ledger.total() > ledger.total() {
                ledger = piece.ledger;
            }
        }
        ledger.charge(Line::Nodes, selection.gap);
        let response = if extreme == Extreme::Max { Response::Max(pieces) } else { Response::Min(pieces) };
        Ok(Certified { response, ledger, shortfall })
    }
}

/// The value of u at one node.
fn node_value(node: u32, dimension: usize) -> Functional {
    let terms = vec![(MultiIndex::zero(), SparseVector { nodes: vec![node], values: vec![1.0] })];
    Functional {
        drive: Drive { load: Load { terms, ..Load::default() }, held: Vec::new() },
        constant: Polynomial::new(Basis::Monomial, dimension, []),
        constant_error: Bound::ZERO,
        constant_unlisted: Bound::ZERO,
    }
}

fn highest_degree(system: &System) -> u32 {
    let functionals = || {
        system.outputs.iter().filter_map(|output| match output {
            Output::Linear(functional) => Some(functional),
            Output::Extreme(..) => None,
        })
    };
    let drives = functionals().map(|functional| &functional.drive).chain([&system.drive]);
    let vectors = drives.flat_map(|drive| drive.load.terms.iter().chain(&drive.held)).map(|term| &term.0);
    let constants = functionals().flat_map(|functional| functional.constant.terms()).map(|term| &term.0);
    vectors.chain(constants).map(MultiIndex::total_degree).max().unwrap_or(0)
}
