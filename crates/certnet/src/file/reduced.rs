//! The section that holds a reduced form. `certnet_certify::ReducedForm` says what the numbers mean.

use std::borrow::Cow;

use certnet_affine::Extreme;
use certnet_bound::Estimate;
use certnet_certify::{Galerkin, MAX_DEGREE, Reduced, ReducedDual, ReducedForm, ReducedOutput, ReducedSide};
use certnet_gpc::{Factor, MultiIndex};
use serde::{Deserialize, Serialize};

use super::container::{Defect, require};
use super::forms::StoredPolynomial;

type Numbers<'a> = Cow<'a, [f64]>;

/// Each monomial as its variables and their degrees.
type Monomials = Vec<Vec<(u32, u32)>>;

#[derive(Serialize, Deserialize)]
pub(super) struct StoredReduced<'a> {
    primal: StoredSide<'a>,
    outputs: Vec<StoredOutput<'a>>,
    /// For each output, the largest bound seen and the number of points.
    largest_bounds: Vec<(f64, usize)>,
}

#[derive(Serialize, Deserialize)]
struct StoredSide<'a> {
    rank: usize,
    lifts: Monomials,
    monomials: Monomials,
    matrices: Numbers<'a>,
    loads: Numbers<'a>,
    pairs: Cow<'a, [(usize, usize)]>,
    gram: Numbers<'a>,
    allowance: Numbers<'a>,
}

#[derive(Serialize, Deserialize)]
enum StoredDual<'a> {
    Own(Box<StoredSide<'a>>),
    Mirror { scale: f64, defect: f64 },
}

#[derive(Serialize, Deserialize)]
enum StoredOutput<'a> {
    Linear {
        dual: StoredDual<'a>,
        matrices: Numbers<'a>,
        loads: Numbers<'a>,
        outputs: Numbers<'a>,
        constant: StoredPolynomial,
        allowance: Numbers<'a>,
    },
    Extreme {
        is_max: bool,
        rows: Numbers<'a>,
        reach: f64,
        allowance: Numbers<'a>,
    },
}

impl<'a> StoredReduced<'a> {
    pub(super) fn new(Reduced { form, largest_bounds }: &'a Reduced) -> Self {
        Self {
            primal: StoredSide::new(form.primal()),
            outputs: form.outputs().iter().map(StoredOutput::new).collect(),
            largest_bounds: largest_bounds.iter().map(|seen| (seen.value, seen.samples)).collect(),
        }
    }

    pub(super) fn restore(self, dimension: usize) -> Result<Reduced, Defect> {
        let outputs = self.outputs.into_iter().map(|output| output.restore(dimension)).collect::<Result<_, _>>()?;
        let form = ReducedForm::new(dimension, self.primal.restore()?, outputs);
        Ok(Reduced {
            form: form.ok_or_else(|| Defect::damaged("the sizes in the reduced form disagree"))?,
            largest_bounds: self
                .largest_bounds
                .into_iter()
                .map(|(value, samples)| Estimate { value, samples })
                .collect(),
        })
    }
}

impl<'a> StoredSide<'a> {
    fn new(ReducedSide { galerkin, pairs, gram, allowance }: &'a ReducedSide) -> Self {
        let factors = |index: &MultiIndex| index.factors().iter().map(|f| (f.variable, f.degree)).collect();
        Self {
            rank: galerkin.rank,
            lifts: galerkin.lifts.iter().map(factors).collect(),
            monomials: galerkin.monomials.iter().map(factors).collect(),
            matrices: Cow::from(&galerkin.matrices),
            loads: Cow::from(&galerkin.loads),
            pairs: pairs.into(),
            gram: gram.into(),
            allowance: allowance.into(),
        }
    }

    fn restore(self) -> Result<ReducedSide, Defect> {
        let index = |factors: Vec<(u32, u32)>| {
            let degree: u64 = factors.iter().map(|factor| u64::from(factor.1)).sum();
            require(degree <= MAX_DEGREE.into(), "a monomial's degree is too high")?;
            Ok(MultiIndex::from_factors(factors.into_iter().map(|(variable, degree)| Factor { variable, degree })))
        };
        let galerkin = Galerkin {
            rank: self.rank,
            lifts: self.lifts.into_iter().map(index).collect::<Result<_, _>>()?,
            monomials: self.monomials.into_iter().map(index).collect::<Result<_, _>>()?,
            matrices: self.matrices.into(),
            loads: self.loads.into(),
        };
        Ok(ReducedSide { galerkin, pairs: self.pairs.into(), gram: self.gram.into(), allowance: self.allowance.into() })
    }
}

impl<'a> StoredOutput<'a> {
    fn new(output: &'a ReducedOutput) -> Self {
        match output {
            ReducedOutput::Linear { dual, matrices, loads, outputs, constant, allowance } => Self::Linear {
                dual: match dual {
                    ReducedDual::Own(side) => StoredDual::Own(Box::new(StoredSide::new(side))),
                    &ReducedDual::Mirror { scale, defect } => StoredDual::Mirror { scale, defect },
                },
                matrices: matrices.into(),
                loads: loads.into(),
                outputs: outputs.into(),
                constant: StoredPolynomial::new(constant),
                allowance: allowance.into(),
            },
            ReducedOutput::Extreme { extreme, rows, reach, allowance } => Self::Extreme {
                is_max: *extreme == Extreme::Max,
                rows: rows.into(),
                reach: *reach,
                allowance: allowance.into(),
            },
        }
    }

    fn restore(self, dimension: usize) -> Result<ReducedOutput, Defect> {
        Ok(match self {
            Self::Linear { dual, matrices, loads, outputs, constant, allowance } => ReducedOutput::Linear {
                dual: match dual {
                    StoredDual::Own(side) => ReducedDual::Own(Box::new(side.restore()?)),
                    StoredDual::Mirror { scale, defect } => ReducedDual::Mirror { scale, defect },
                },
                matrices: matrices.into(),
                loads: loads.into(),
                outputs: outputs.into(),
                constant: constant.restore(dimension)?,
                allowance: allowance.into(),
            },
            Self::Extreme { is_max, rows, reach, allowance } => {
                let extreme = if is_max { Extreme::Max } else { Extreme::Min };
                ReducedOutput::Extreme { extreme, rows: rows.into(), reach, allowance: allowance.into() }
            }
        })
    }
}
