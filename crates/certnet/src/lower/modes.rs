//! The fields' modes on a mesh, and the values that formulas ask for at a list of sites.

use certnet_bound::{Bound, Interval};
use certnet_fem::{Mesh, Point};
use certnet_field::{Correlation, Covariance, KarhunenLoeve, Sines, power_tail};
use certnet_problem::{Cause, Field, Formula, Kernel, Leaf, Modes, Problem, Values};

use super::blame::{at, check_axes, place};
use super::coefficient::too_many_values;
use super::{Fault, MAX_FIELD_VALUES};

/// What the modes need to know of the mesh, apart from the sites.
pub(super) struct Fields {
    dimension: usize,
    /// For each field, a bound on Σ |ψ_j| over its unlisted terms, anywhere in the bounding box.
    tails: Vec<Bound>,
    /// For each field that has a covariance.
    eigenmodes: Vec<Option<KarhunenLoeve>>,
    /// The sines at no point, with as many listed as any field has.
    sines: Sines,
}

impl Fields {
    pub fn new(problem: &Problem, mesh: &Mesh) -> Result<Self, Fault> {
        let (dimension, bounds) = (mesh.dimension(), mesh.bounding_box());
        let sines = Sines::new(dimension, bounds, &[]);
        let mut fields = Self { dimension, tails: Vec::new(), eigenmodes: Vec::new(), sines };
        for field in &problem.fields {
            match &field.modes {
                Modes::Series { basis: Some(basis), .. } => check_axes(basis, dimension)?,
                Modes::Series { basis: None, .. } => fields.sines.list(field.weights.len()),
                Modes::Covariance { .. } => {}
            }
            fields.tails.push(if field.infinite { tail(problem, field, bounds)? } else { Bound::ZERO });
            fields.eigenmodes.push(eigenmodes(field, mesh)?);
        }
        Ok(fields)
    }

    pub fn tail(&self, field: usize) -> Bound {
        self.tails[field]
    }

    pub fn eigenmodes(&self, field: usize) -> Option<&KarhunenLoeve> {
        self.eigenmodes[field].as_ref()
    }

    pub fn place(&self, point: Point) -> String {
        place(&point[..self.dimension])
    }
}

pub(super) fn check_size(field: &Field, sites: usize) -> Result<(), Fault> {
    if field.weights.len() * sites <= MAX_FIELD_VALUES { Ok(()) } else { Err(field.span.error(too_many_values())) }
}

/// |amplitude| · sup |basis_j| · Σ j^−decay, over the unlisted j.
fn tail(problem: &Problem, field: &Field, [low, high]: [Point; 2]) -> Result<Bound, Fault> {
    let Modes::Series { basis, amplitude, decay } = &field.modes else { return Ok(Bound::INFINITE) };
    if let Some(obstacle) = problem.obstacle() {
        let remedy = format!(
            "only a certificate can cover infinitely many parameters, so give `{}` a finite `count`",
            field.name
        );
        return Err(obstacle.span.invalid(obstacle.cause.to_string(), remedy));
    }
    // A site is a mean of nodes, which rounding may move out of their box by a few units in the last place.
    let range = |leaf| match leaf {
        Leaf::Coordinate(k) => {
            let exact = Interval::new(low[k], high[k]);
            let wide = exact + Interval::around(0.0, exact.magnitude() * Bound::gamma(64));
            Interval::new(if low[k] == 0.0 { 0.0 } else { wide.low() }, wide.high())
        }
        _ => Interval::new((field.weights.len() + 1) as f64, f64::INFINITY),
    };
    let size = basis.as_ref().map_or(Bound::of(1.0), |basis| basis.enclose(range).magnitude());
    match basis {
        Some(basis) if size.get() > 1e100 => {
            let fault = format!("{basis} cannot be shown to stay bounded for all j, as an infinite field needs");
            Err(basis
                .span()
                .invalid(fault, "keep j inside sin or cos and put its power in `decay`, or give `count` a number"))
        }
        _ => Ok(Bound::of(*amplitude) * size * power_tail(*decay, field.weights.len())),
    }
}

fn eigenmodes(field: &Field, mesh: &Mesh) -> Result<Option<KarhunenLoeve>, Fault> {
    let Modes::Covariance { kernel, lengths, .. } = &field.modes else { return Ok(None) };
    let (count, dimension) = (field.weights.len(), mesh.dimension());
    if lengths.len() != 1 && lengths.len() != dimension {
        let fault =
            format!("the covariance of `{}` has {} lengths, and the mesh is {dimension}D", field.name, lengths.len());
        return Err(field.span.invalid(fault, "give one length, or one for each axis"));
    }
    if count > KarhunenLoeve::MAX_MODES {
        let (what, remedy) = ("the number of Karhunen-Loeve modes", "lower `count`");
        return Err(field.span.error(Cause::Limit { what, limit: KarhunenLoeve::MAX_MODES, remedy }));
    }
    // The quadrature merges cells, so a coarse mesh is refined until each of its points has several.
    let wanted = 8 * KarhunenLoeve::quadrature_size(count);
    let times = (0..).find(|times| mesh.cell_count() << (dimension * times) >= wanted).unwrap_or(0);
    let refined =
        (times > 0).then(|| mesh.refined(times as u32)).transpose().map_err(|error| at(field.span, &error))?;
    let mesh = refined.as_ref().unwrap_or(mesh);
    let domain: Vec<_> = mesh
        .cell_centroids()
        .into_iter()
        .zip(0..)
        .map(|(centroid, cell)| (centroid, mesh.volume_of(&[cell])))
        .collect();
    let correlation = match kernel {
        Kernel::Exponential => Correlation::Exponential,
        Kernel::Matern32 => Correlation::Matern32,
        Kernel::Matern52 => Correlation::Matern52,
        Kernel::Gaussian => Correlation::Gaussian,
    };
    let covariance = Covariance { correlation, lengths: std::array::from_fn(|k| lengths[k % lengths.len()]) };
    let modes = KarhunenLoeve::new(covariance, &domain, count).filter(|modes| !modes.eigenvalues().is_empty());
    let failed = || {
        field.span.invalid(
            format!("the modes of `{}` cannot be computed", field.name),
            "bring `length` nearer the part's size",
        )
    };
    modes.map(Some).ok_or_else(failed)
}

/// Gives coordinates and modes at some points, and keeps what several modes share.
pub(super) struct Sites<'a> {
    problem: &'a Problem,
    fields: &'a Fields,
    points: &'a [Point],
    coordinates: [Option<Values>; 3],
    sines: Option<Sines>,
    /// For each field with a covariance, the modes that have been computed and not yet asked for.
    pending: Vec<Vec<Option<Values>>>,
}

impl<'a> Sites<'a> {
    pub fn new(problem: &'a Problem, fields: &'a Fields, points: &'a [Point]) -> Self {
        let pending = vec![Vec::new(); problem.fields.len()];
        Self { problem, fields, points, coordinates: [None, None, None], sines: None, pending }
    }

    /// A leaf of an expansion.
    pub fn value(&mut self, leaf: Leaf) -> Result<Values, Fault> {
        match leaf {
            Leaf::Coordinate(axis) => Ok(self.coordinate(axis)),
            Leaf::Mode(weight) => self.mode(weight),
            Leaf::Index | Leaf::Parameter(_) | Leaf::Field(_) => unreachable!("an expansion has no {leaf:?}"),
        }
    }

    pub fn coordinate(&mut self, axis: usize) -> Values {
        let gather = || self.points.iter().map(|point| point[axis]).collect::<Vec<_>>().into();
        self.coordinates[axis].get_or_insert_with(gather).clone()
    }

    /// The ψ_j of the weight at this position among the parameters.
    pub fn mode(&mut self, weight: usize) -> Result<Values, Fault> {
        let which = self.problem.parameters[weight].field.expect("only a field's weight has a mode");
        let field = &self.problem.fields[which];
        let position = weight - field.weights.start;
        match &field.modes {
            Modes::Series { basis, amplitude, decay } => {
                let j = (position + 1) as f64;
                let scale = amplitude * j.powf(-decay);
                if let Some(basis) = basis {
                    return Ok(self.basis(basis, j)?.map(|value| scale * value));
                }
                let sines = self.sines.get_or_insert_with(|| self.fields.sines.at(self.points));
                Ok(sines.mode(position, scale).into())
            }
            Modes::Covariance { std, .. } => loop {
                if let Some(mode) = self.pending[which].get_mut(position).and_then(Option::take) {
                    return Ok(mode);
                }
                let modes = self.fields.eigenmodes(which).expect("a covariance has modes").modes(self.points);
                let scale = std / field.weight_deviation();
                self.pending[which] =
                    modes.into_iter().map(|mode| Some(Values::from(mode).map(|value| scale * value))).collect();
            },
        }
    }

    fn basis(&mut self, basis: &Formula, j: f64) -> Result<Values, Fault> {
        let values =
            basis.evaluate(
                |leaf| if let Leaf::Coordinate(axis) = leaf { self.coordinate(axis) } else { Values::Uniform(j) },
            );
        match values.first_not_finite() {
            Some(at) => {
                Err(basis.not_finite(values.at(at), &format!("at {} for j = {j}", self.fields.place(self.points[at]))))
            }
            None => Ok(values),
        }
    }
}
