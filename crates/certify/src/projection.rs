//! The small matrices Wᵀ A_t V, with only those entries computed that matter.

use std::collections::BTreeMap;

use certnet_affine::Entries;
use faer::Mat;
use rayon::prelude::*;

use crate::dense::shortest_run;
use crate::setting::Setting;

/// The *depth* of an entry (b, a) is for how many groups of terms it is known, strongest first, and always for term 0.
/// For the other terms it is zero.
#[derive(Clone)]
pub(crate) struct Projection {
    /// One for each term.
    pub(crate) matrices: Vec<Mat<f64>>,
    /// One more than each depth, or zero if nothing is known.
    levels: Mat<usize>,
    /// Which entries may have the operator's roughness. Like `levels`, it is only the upper triangle if they are symmetric.
    rough: Mat<bool>,
}

impl Projection {
    pub(crate) fn new(setting: &Setting<'_>) -> Self {
        Self { matrices: vec![Mat::new(); setting.operator.parameters() + 1], levels: Mat::new(), rough: Mat::new() }
    }

    /// Gives each entry (b, a) at least its `depth`, and full precision unless it `may_be_rough`. The blocks have the
    /// vectors of earlier calls first. If they are one block, the matrices are symmetric.
    pub(crate) fn deepen(
        &mut self,
        setting: &Setting<'_>,
        (left, right): (&Mat<f64>, &Mat<f64>),
        depth: &dyn Fn(usize, usize) -> usize,
        may_be_rough: &dyn Fn(usize, usize) -> bool,
    ) {
        let (height, width, is_symmetric) = (left.ncols(), right.ncols(), std::ptr::eq(left, right));
        let run = shortest_run(8 * self.matrices.len() * height * width);
        self.matrices.par_iter_mut().with_min_len(run).for_each(|matrix| matrix.resize_with(height, width, |_, _| 0.0));
        self.levels.resize_with(height, width, |_, _| 0);
        self.rough.resize_with(height, width, |_, _| false);
        let mut lacking = BTreeMap::<_, Vec<_>>::new();
        for a in 0..width {
            for b in 0..if is_symmetric { a + 1 } else { height } {
                let wanted = 1 + if is_symmetric { depth(b, a).max(depth(a, b)) } else { depth(b, a) };
                let (is_rough, wanted) =
                    (may_be_rough(b, a) && (!is_symmetric || may_be_rough(a, b)), wanted.max(self.levels[(b, a)]));
                let known = if self.rough[(b, a)] && !is_rough { 0 } else { self.levels[(b, a)] };
                if known < wanted {
                    lacking.entry((known, wanted, is_rough)).or_default().push((b, a));
                    (self.levels[(b, a)], self.rough[(b, a)]) = (wanted, is_rough);
                }
            }
        }
        let terms_at = |level: usize| level.checked_sub(1).map_or(&[0][..], |group| &setting.groups[group].terms);
        let entries = |((from, to, is_rough), pairs)| Entries {
            terms: (from..to).flat_map(terms_at).copied().collect(),
            pairs,
            is_rough,
        };
        let wanted: Vec<Entries> = lacking.into_iter().map(entries).collect();
        if wanted.is_empty() {
            return;
        }
        let values = setting.operator.project_some(left.as_ref(), right.as_ref(), &wanted);
        let mut values = values.as_slice();
        for Entries { terms, pairs, .. } in &wanted {
            let block = values.split_off(..terms.len() * pairs.len()).expect("a value for each entry");
            for (at, &t) in terms.iter().enumerate() {
                let matrix = &mut self.matrices[t];
                for (&(b, a), &value) in pairs.iter().zip(block[at..].iter().step_by(terms.len())) {
                    matrix[(b, a)] = value;
                    if is_symmetric {
                        matrix[(a, b)] = value;
                    }
                }
            }
        }
    }
}
