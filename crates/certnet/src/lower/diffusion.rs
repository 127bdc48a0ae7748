//! The diffusion, evaluated for a few cells at a time as the assembly asks for it.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use certnet_fem::{ComputedDiffusion, Field, Values};
use certnet_problem::{Expansion, Problem};

use super::coefficient::Coefficient;
use super::modes::Fields;
use super::{Fault, MAX_FIELD_VALUES, Meshed};

pub(super) struct Computed {
    problem: Arc<Problem>,
    fields: Arc<Fields>,
    axes: Vec<Axis>,
}

struct Axis {
    coefficient: Coefficient,
    expansions: Vec<Expansion>,
    /// The values that have been given out. The assembly keeps them.
    given: AtomicUsize,
}

impl Computed {
    pub fn new(axes: &[Coefficient], meshed: &Meshed) -> Result<Self, Fault> {
        let axis = |coefficient: &Coefficient| {
            let expansions = coefficient.expansions(&meshed.problem)?;
            Ok(Axis { coefficient: coefficient.clone(), expansions, given: AtomicUsize::new(0) })
        };
        let axes = axes.iter().map(axis).collect::<Result<_, Fault>>()?;
        Ok(Self { problem: Arc::clone(&meshed.problem), fields: Arc::clone(&meshed.fields), axes })
    }
}

impl ComputedDiffusion for Computed {
    fn fields(&self, sites: Range<usize>) -> Option<Vec<Field>> {
        let field = |Axis { coefficient, expansions, given }: &Axis| {
            let field = coefficient.expand_at(sites.clone(), expansions, &self.problem, &self.fields).ok()?;
            let count: usize = field.terms.iter().map(|(_, values)| stored(values)).sum();
            let all = count + given.fetch_add(count, Ordering::Relaxed);
            (all <= MAX_FIELD_VALUES + 2 * coefficient.sites.len()).then_some(field)
        };
        self.axes.iter().map(field).collect()
    }
}

fn stored(values: &Values) -> usize {
    match values {
        Values::Uniform(_) => 0,
        Values::Dense(values) => values.len(),
        Values::Sparse(sparse) => sparse.values.len(),
    }
}

impl fmt::Debug for Computed {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let patches = self.axes.iter().flat_map(|axis| &axis.coefficient.patches);
        formatter.debug_list().entries(patches.map(|patch| patch.formula.to_string())).finish()
    }
}
