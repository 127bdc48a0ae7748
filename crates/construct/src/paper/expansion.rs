//! Theorem 3.6: a polynomial as a weighted sum of one product tree for each term.

use certnet_bound::Bound;
use certnet_gpc::{Basis, Factor, MultiIndex, Polynomial, Range, Response};
use hashbrown::HashMap;

use super::gadgets::{Value, levels, product_error};
use super::{Error, affordable, product_weights, within};
use crate::circuit::{Circuit, Errors, Sum};
use crate::outputs::Piece;
use crate::{Construction, Format};

/// The levels at which a product's error is about that of one rounding.
const MOST_LEVELS: u32 = 27;

/// The paper's network with `emulation[k] ≤ budgets[k]`, for evaluation in doubles from [`Range::to_unit`].
///
/// Every term is given the same share of the budget, as in the proof of Theorem 3.6. The trees are independent, so the
/// network is shallow and large: it is refused past [`MAX_WEIGHTS`](super::MAX_WEIGHTS). A budget that rounding puts
/// out of reach gives the most precise network, with its true bound.
///
/// # Panics
/// If there is not one budget for each response.
pub fn paper(responses: &[Response], budgets: &[f64]) -> Result<Construction, Error> {
    assert_eq!(responses.len(), budgets.len(), "each response needs a budget");
    let pieces = responses.iter().zip(budgets).flat_map(|(response, &budget)| {
        // The last hundredth is left for the rounding of the biases.
        response.pieces().iter().map(move |piece| Plan::within(piece, 0.99 * budget))
    });
    assemble(responses, &pieces.collect::<Vec<_>>())
}

/// The network of Theorem 3.6 for n Taylor terms of a map that is holomorphic with b in ℓ^p: the basis function with
/// the j-th largest coefficient is emulated to within (j / n)^(1/p).
pub fn holomorphic(polynomial: &Polynomial, p: f64) -> Result<Construction, Error> {
    within("p", p, f64::MIN_POSITIVE, 1.0)?;
    let terms = polynomial.terms();
    let mut order: Vec<usize> = (0..terms.len()).collect();
    order.sort_by(|&a, &b| terms[b].1.abs().total_cmp(&terms[a].1.abs()));
    let mut accuracies = vec![0.0; terms.len()];
    for (at, rank) in order.into_iter().zip(1u32..) {
        accuracies[at] = (f64::from(rank) / terms.len() as f64).powf(p.recip());
    }
    assemble(&[Response::Single(polynomial.clone())], &[Plan::new(polynomial, |at| accuracies[at])])
}

/// How many factors a term's tree has, and at most how many times a product's error they bring with them.
///
/// The errors of T_k obey e_1 = 0 and e_k ≤ 2 (1 + e_⌊k/2⌋ + e_⌈k/2⌉), so e_k ≤ k² − 1.
fn shape(basis: Basis, index: &MultiIndex) -> (usize, f64) {
    let degrees = index.factors().iter().map(|factor| factor.degree);
    match basis {
        Basis::Monomial => (degrees.map(|k| k as usize).sum(), 0.0),
        Basis::Chebyshev => (degrees.len(), degrees.map(|k| f64::from(k).powi(2) - 1.0).sum()),
    }
}

/// The m of (3.5) throughout one polynomial. Nothing here is part of the proof.
struct Plan {
    /// For each term's tree.
    trees: Vec<u32>,
    /// For the T_k(y_j), which all terms share.
    factors: u32,
    error: f64,
    weights: usize,
}

impl Plan {
    /// The plan that emulates the basis function of term `at` to within `accuracy(at)`.
    fn new(polynomial: &Polynomial, accuracy: impl Fn(usize) -> f64) -> Self {
        let (mut plan, mut reach) = (Self { trees: Vec::new(), factors: 1, error: 0.0, weights: 0 }, 0.0);
        for (at, (index, coefficient)) in polynomial.terms().iter().enumerate() {
            let (count, gain) = shape(polynomial.basis(), index);
            let (products, mut allowed) = (count.saturating_sub(1), accuracy(at));
            if gain > 0.0 {
                allowed /= 2.0;
                plan.factors = plan.factors.max(levels(allowed / gain, MOST_LEVELS));
                reach += coefficient.abs() * gain;
            }
            let m = levels(allowed / products as f64, MOST_LEVELS);
            plan.trees.push(m);
            plan.error += coefficient.abs() * products as f64 * product_error(m);
            plan.weights += products * product_weights(m);
        }
        Self { error: plan.error + reach * product_error(plan.factors), ..plan }
    }

    /// Equal shares of `budget`. Levels are whole numbers and leave much of a share unspent, so the shares are then
    /// raised together for as long as the sum fits.
    fn within(polynomial: &Polynomial, budget: f64) -> Self {
        let terms = polynomial.terms();
        let plan = |doublings: f64| Self::new(polynomial, |at| budget * doublings.exp2() / terms[at].1.abs());
        let (mut fits, mut exceeds) = (-(terms.len() as f64).log2(), 0.0);
        for _ in 0..10 {
            let middle = 0.5 * (fits + exceeds);
            *(if plan(middle).error <= budget { &mut fits } else { &mut exceeds }) = middle;
        }
        plan(fits)
    }
}

fn assemble(responses: &[Response], plans: &[Plan]) -> Result<Construction, Error> {
    affordable(plans.iter().map(|plan| plan.weights).sum())?;
    let pieces = || responses.iter().flat_map(Response::pieces);
    let largest = Format::Double.largest_magnitude();
    pieces().try_for_each(|piece| within("the sum of the coefficients", piece.magnitude().get(), 0.0, largest))?;

    let factor_levels = plans.iter().map(|plan| plan.factors).max().unwrap_or(1);
    let mut emitter = Emitter { circuit: Circuit::new(Format::Double), factor_levels, known: HashMap::new() };
    let (mut plans, mut outputs) = (plans.iter(), Vec::new());
    for response in responses {
        let sign = if matches!(response, Response::Min(_)) { -1.0 } else { 1.0 };
        let sums =
            response.pieces().iter().zip(&mut plans).map(|(piece, plan)| emitter.sum(piece, plan, sign)).collect();
        outputs.push(emitter.circuit.maximum(sums));
    }
    Ok(emitter.circuit.finish(pieces().map(Polynomial::dimension).max().unwrap_or(0), responses, outputs))
}

struct Emitter {
    circuit: Circuit,
    factor_levels: u32,
    known: HashMap<Factor, Value>,
}

impl Emitter {
    /// (3.15), times `sign`.
    fn sum(&mut self, polynomial: &Polynomial, plan: &Plan, sign: f64) -> Piece {
        let constant = sign * polynomial.coefficient(&MultiIndex::zero());
        let mut piece = Piece { constant, sum: Sum::default(), partial: Bound::ZERO, errors: Errors::default() };
        for ((index, coefficient), &m) in
            polynomial.terms().iter().zip(&plan.trees).filter(|(term, _)| !term.0.is_zero())
        {
            let mut factors = Vec::new();
            for &Factor { variable, degree } in index.factors() {
                let (degree, copies) = if polynomial.basis() == Basis::Monomial { (1, degree) } else { (degree, 1) };
                factors.extend(std::iter::repeat_n(self.chebyshev(variable, degree), copies as usize));
            }
            // Factors that are ready at about the same layer meet first.
            factors.sort_by_key(Value::layer);
            let (tree, weight) = (Value::tree(factors, &mut self.circuit, m), sign * coefficient);
            let row = piece.sum.at(tree.layer());
            tree.terms.iter().for_each(|&(unit, own)| row.add_unit(unit, own * weight));
            row.add_constant(tree.bias * weight);
            piece.partial += Bound::of(weight) * (Bound::of(1.0) + tree.errors.rounding);
            piece.errors += tree.errors * weight;
            // A tree's own weights are powers of two, so only underflow can round their products with a coefficient.
            piece.errors.emulation += Bound::of(f64::MIN_POSITIVE);
        }
        piece
    }

    /// T_k(y_j) in [-1, 1], from T_2k = 2 T_k² − 1 and T_{2k+1} = 2 T_k T_{k+1} − y_j.
    fn chebyshev(&mut self, variable: u32, degree: u32) -> Value {
        let input = Value::input(variable, Bound::of(Range::MAP_ERROR));
        if degree == 1 {
            return input;
        }
        if let Some(value) = self.known.get(&Factor { variable, degree }) {
            return value.clone();
        }
        let [low, high] = [degree / 2, degree.div_ceil(2)].map(|half| self.chebyshev(variable, half));
        let product = low.times(&high, &mut self.circuit, self.factor_levels);
        let value = if degree.is_multiple_of(2) {
            Value::combine(&[(&product, 2.0)], -1.0)
        } else {
            Value::combine(&[(&product, 2.0), (&input.at(&mut self.circuit, product.layer()), -1.0)], 0.0)
        };
        let value = value.clamped(&mut self.circuit);
        self.known.insert(Factor { variable, degree }, value.clone());
        value
    }
}
