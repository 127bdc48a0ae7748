//! The operators and functions, on doubles. A truth value is 1 or 0, and NaN passes through every comparison.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Unary {
    Negate,
    Not,
    Abs,
    Sign,
    Floor,
    Ceil,
    Round,
    Sqrt,
    Cbrt,
    Exp,
    Log,
    Log2,
    Log10,
    Sin,
    Cos,
    Tan,
    Asin,
    Acos,
    Atan,
    Sinh,
    Cosh,
    Tanh,
    Asinh,
    Acosh,
    Atanh,
    Zeta,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Binary {
    Add,
    Subtract,
    Multiply,
    Divide,
    Power,
    Mod,
    Min,
    Max,
    Atan2,
    Hypot,
    Less,
    LessOrEqual,
    Equal,
    NotEqual,
    And,
    Or,
}

impl Unary {
    pub const FUNCTIONS: [(&str, Self); 25] = [
        ("abs", Self::Abs),
        ("sign", Self::Sign),
        ("floor", Self::Floor),
        ("ceil", Self::Ceil),
        ("round", Self::Round),
        ("sqrt", Self::Sqrt),
        ("cbrt", Self::Cbrt),
        ("exp", Self::Exp),
        ("log", Self::Log),
        ("ln", Self::Log),
        ("log2", Self::Log2),
        ("log10", Self::Log10),
        ("sin", Self::Sin),
        ("cos", Self::Cos),
        ("tan", Self::Tan),
        ("asin", Self::Asin),
        ("acos", Self::Acos),
        ("atan", Self::Atan),
        ("sinh", Self::Sinh),
        ("cosh", Self::Cosh),
        ("tanh", Self::Tanh),
        ("asinh", Self::Asinh),
        ("acosh", Self::Acosh),
        ("atanh", Self::Atanh),
        ("zeta", Self::Zeta),
    ];

    #[inline]
    pub fn apply(self, x: f64) -> f64 {
        match self {
            Self::Negate => -x,
            Self::Not => truth(x == 0.0, x, x),
            Self::Abs => x.abs(),
            Self::Sign if x == 0.0 => 0.0,
            Self::Sign => x.signum(),
            Self::Floor => x.floor(),
            Self::Ceil => x.ceil(),
            Self::Round => x.round(),
            Self::Sqrt => x.sqrt(),
            Self::Cbrt => x.cbrt(),
            Self::Exp => x.exp(),
            Self::Log => x.ln(),
            Self::Log2 => x.log2(),
            Self::Log10 => x.log10(),
            Self::Sin => x.sin(),
            Self::Cos => x.cos(),
            Self::Tan => x.tan(),
            Self::Asin => x.asin(),
            Self::Acos => x.acos(),
            Self::Atan => x.atan(),
            Self::Sinh => x.sinh(),
            Self::Cosh => x.cosh(),
            Self::Tanh => x.tanh(),
            Self::Asinh => x.asinh(),
            Self::Acosh => x.acosh(),
            Self::Atanh => x.atanh(),
            Self::Zeta => zeta(x),
        }
    }
}

impl Binary {
    pub const FUNCTIONS: [(&str, Self); 6] = [
        ("min", Self::Min),
        ("max", Self::Max),
        ("pow", Self::Power),
        ("mod", Self::Mod),
        ("atan2", Self::Atan2),
        ("hypot", Self::Hypot),
    ];

    #[inline]
    pub fn apply(self, a: f64, b: f64) -> f64 {
        match self {
            Self::Add => a + b,
            Self::Subtract => a - b,
            Self::Multiply => a * b,
            Self::Divide => a / b,
            Self::Power if b == 2.0 => a * a,
            Self::Power => a.powf(b),
            Self::Mod if b < 0.0 => -(-a).rem_euclid(b),
            Self::Mod => a.rem_euclid(b),
            Self::Min | Self::Max if a.is_nan() || b.is_nan() => f64::NAN,
            Self::Min => a.min(b),
            Self::Max => a.max(b),
            Self::Atan2 => a.atan2(b),
            Self::Hypot => a.hypot(b),
            Self::Less => truth(a < b, a, b),
            Self::LessOrEqual => truth(a <= b, a, b),
            Self::Equal => truth(a == b, a, b),
            Self::NotEqual => truth(a != b, a, b),
            // One side that settles the answer guards the other, as in `x > 0 and log(x) < 1`.
            Self::And if a == 0.0 || b == 0.0 => 0.0,
            Self::And => truth(true, a, b),
            Self::Or if a.abs() > 0.0 || b.abs() > 0.0 => 1.0,
            Self::Or => truth(false, a, b),
        }
    }

    pub fn gives_truth(self) -> bool {
        matches!(self, Self::Less | Self::LessOrEqual | Self::Equal | Self::NotEqual | Self::And | Self::Or)
    }
}

/// The name under which `operation` is among `functions`.
pub(crate) fn name_of<T: PartialEq>(functions: &[(&'static str, T)], operation: &T) -> Option<&'static str> {
    functions.iter().find(|(_, known)| known == operation).map(|&(name, _)| name)
}

/// `if(condition, a, b)`. The value that is not chosen may be NaN.
#[inline]
pub(crate) fn choose(condition: f64, a: f64, b: f64) -> f64 {
    if condition.is_nan() {
        f64::NAN
    } else if condition == 0.0 {
        b
    } else {
        a
    }
}

#[inline]
fn truth(holds: bool, a: f64, b: f64) -> f64 {
    if a.is_nan() || b.is_nan() { f64::NAN } else { f64::from(u8::from(holds)) }
}

/// Σ_{n ≥ 1} n^−s by Euler-Maclaurin summation from n = N, and NaN where the series diverges.
fn zeta(s: f64) -> f64 {
    const N: u8 = 32;
    /// B_2k / (2k)!.
    const BERNOULLI: [f64; 5] = [1.0 / 12.0, -1.0 / 720.0, 1.0 / 30_240.0, -1.0 / 1_209_600.0, 1.0 / 47_900_160.0];
    if s.is_nan() || s <= 1.0 {
        return f64::NAN;
    }
    let (s, n) = (s.min(64.0), f64::from(N));
    let (mut corrections, mut derivative) = (0.0, s / n);
    for (k, coefficient) in (1u8..).map(f64::from).zip(BERNOULLI) {
        corrections += coefficient * derivative;
        derivative *= (s + 2.0 * k - 1.0) * (s + 2.0 * k) / (n * n);
    }
    let tail = n.powf(-s) * (corrections + 0.5 + n / (s - 1.0));
    (1..N).rev().fold(tail, |sum, k| sum + f64::from(k).powf(-s))
}
