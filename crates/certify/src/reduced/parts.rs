//! The parts of a reduced form while it grows, and their plain numbers.

use std::borrow::Cow;

use certnet_affine::{Cholesky, Drive, Extreme, Functional, Output, System};
use certnet_bound::Bound;
use faer::{ColRef, Mat};

use super::evaluate::terms;
use super::{Galerkin, ReducedDual, ReducedOutput, ReducedSide};
use crate::coupling::Coupling;
use crate::dense::{add_scaled, entries};
use crate::extreme::Contenders;
use crate::frame::Frame;
use crate::lanes::LANES;
use crate::mirror::Mirror;
use crate::setting::Setting;
use crate::sizes::Sizes;
use crate::space::Space;
use crate::{MONOMIAL_ROUNDINGS, UNDERFLOW};

/// One solution.
pub(super) struct Side<'a> {
    pub(super) space: Space<'a>,
    frame: Frame,
    /// The largest η at the last points that were tried.
    eta: f64,
    /// Solutions that wait to join the space.
    snapshots: Vec<Mat<f64>>,
}

/// What an output needs beside the primal.
pub(super) enum Follower<'a> {
    Own(&'a Functional, Box<Side<'a>>),
    Mirror(&'a Functional, Mirror),
    Extreme { extreme: Extreme, nodes: &'a [u32], reach: f64 },
}

impl<'a> Side<'a> {
    pub(super) fn new(setting: &Setting<'_>, drive: &'a Drive) -> Self {
        let space = Space::seeded(setting, Cow::Borrowed(drive));
        Self { frame: Frame::new(setting, &space), space, eta: f64::INFINITY, snapshots: Vec::new() }
    }

    pub(super) fn bytes(&self) -> usize {
        self.space.bytes() + self.frame.bytes()
    }

    fn galerkin(&self) -> Galerkin {
        let (space, rank) = (&self.space, self.space.rank());
        let triangle =
            |matrix: &'_ Mat<f64>| (0..rank).flat_map(|a| &matrix.col_as_slice(a)[..=a]).copied().collect::<Vec<_>>();
        Galerkin {
            rank,
            lifts: space.lift_monomials().cloned().collect(),
            monomials: space.load_monomials().cloned().collect(),
            matrices: space.projection.matrices.iter().flat_map(triangle).collect(),
            loads: entries(&space.loads).collect(),
        }
    }

    /// The side as it stands, with the pairs that matter at the first few `points`.
    pub(super) fn reduce(&mut self, setting: &Setting<'_>, points: &[f64], room: usize) -> ReducedSide {
        let (galerkin, dimension) = (self.galerkin(), setting.operator.parameters());
        let terms = terms(&points[..LANES * dimension], dimension);
        let largest = |sizes: [Bound; LANES]| sizes.into_iter().fold(Bound::ZERO, Bound::max);
        let amplitudes: Vec<Bound> = galerkin.solve(&terms).into_iter().map(|c| largest(c.map(Bound::of))).collect();
        self.frame.keep(setting, &Sizes::within(&self.space, amplitudes), [0.15 * self.eta, 0.0], room);

        let allowances = self.frame.allowances(setting, &self.space);
        let parts = [allowances.omitted, allowances.unlisted, allowances.rounding];
        let weights = (0..galerkin.rank).map(|a| parts.iter().map(|part| part.weights[a]).sum::<Bound>());
        let allowance = weights.chain([parts.iter().map(|part| part.constant).sum()]).map(Bound::get).collect();
        let side = ReducedSide {
            galerkin,
            pairs: self.frame.pairs.clone(),
            gram: entries(self.frame.gram()).collect(),
            allowance,
        };
        self.eta = largest(side.residuals(&terms)).get();
        side
    }

    /// Solves for what the space lacks at `y`. Solving for the residual, not the load, avoids cancellation.
    pub(super) fn solve(&mut self, setting: &Setting<'_>, factor: &Cholesky, y: &[f64]) {
        let coefficients: Vec<f64> = self.galerkin().solve(&terms(y, y.len())).iter().map(|lanes| lanes[0]).collect();
        let approximation: Vec<f64> =
            (&self.space.vectors * ColRef::from_slice(&coefficients)).iter().copied().collect();
        let mut residual = Mat::zeros(setting.operator.unknowns(), 1);
        self.space.add_load(residual.col_as_slice_mut(0), y);
        add_scaled(residual.col_as_slice_mut(0), -1.0, &setting.operator.multiply(y, &approximation));
        self.snapshots.push(setting.solve_with(factor, residual));
    }

    pub(super) fn absorb(&mut self, setting: &Setting<'_>) {
        let snapshots = std::mem::take(&mut self.snapshots);
        self.space.extend(
            setting,
            Mat::from_fn(setting.operator.nodes(), snapshots.len(), |node, at| snapshots[at][(node, 0)]),
        );
        self.space.project_fully(setting);
    }
}

impl<'a> Follower<'a> {
    pub(super) fn new(setting: &Setting<'_>, system: &System, output: &'a Output) -> Self {
        match output {
            Output::Linear(functional) => match Mirror::find(setting, &system.drive, &functional.drive) {
                Some(mirror) => Self::Mirror(functional, mirror),
                None => Self::Own(functional, Box::new(Side::new(setting, &functional.drive))),
            },
            &Output::Extreme(extreme, ref nodes) => {
                Self::Extreme { extreme, nodes, reach: Contenders::new(setting, extreme, nodes).largest_reach() }
            }
        }
    }

    pub(super) fn side(&mut self) -> Option<&mut Side<'a>> {
        if let Self::Own(_, side) = self { Some(side) } else { None }
    }

    /// The output as it stands. See [`Side::reduce`].
    pub(super) fn reduce(
        &mut self,
        setting: &Setting<'_>,
        primal: &Space<'a>,
        points: &[f64],
        room: usize,
    ) -> ReducedOutput {
        let (functional, dual, space) = match self {
            Self::Own(functional, side) => {
                (functional, ReducedDual::Own(Box::new(side.reduce(setting, points, room))), &side.space)
            }
            Self::Mirror(functional, mirror) => {
                (functional, ReducedDual::Mirror { scale: mirror.scale, defect: mirror.defect.get() }, primal)
            }
            &mut Self::Extreme { extreme, nodes, reach } => return reduce_extreme(primal, extreme, nodes, reach),
        };
        let coupling = Coupling::new(setting, primal, space, functional, None);
        let (rounding, unlisted) = (&coupling.rounding.0, &coupling.unlisted.0);
        let column = |a: usize| (0..=space.rank()).map(move |b| (rounding[b][a] + unlisted[b][a]).get());
        ReducedOutput::Linear {
            dual,
            matrices: coupling.matrices.iter().flat_map(entries).collect(),
            loads: entries(&coupling.loads).collect(),
            outputs: entries(&coupling.outputs).collect(),
            constant: functional.constant.clone(),
            allowance: (0..=primal.rank()).flat_map(column).collect(),
        }
    }
}

fn reduce_extreme(primal: &Space<'_>, extreme: Extreme, nodes: &[u32], reach: f64) -> ReducedOutput {
    let gamma = Bound::gamma(primal.rank() + MONOMIAL_ROUNDINGS);
    let largest = |a: usize| {
        nodes.iter().map(|&node| Bound::of(primal.vectors[(node as usize, a)])).fold(Bound::ZERO, Bound::max)
    };
    ReducedOutput::Extreme {
        extreme,
        rows: nodes.iter().flat_map(|&node| primal.vectors.row(node as usize).iter().copied()).collect(),
        reach,
        allowance: (0..primal.rank()).map(|a| (gamma * largest(a)).get()).chain([UNDERFLOW * UNDERFLOW]).collect(),
    }
}
