//! `[system]`: from Matrix Market files and their factors to a system.

use certnet_affine::{MarketError, MatrixError, MatrixProblem, Place, Scaled, SparseMatrix, System};
use certnet_gpc::{Basis, MultiIndex, Polynomial};
use certnet_problem::{Formula, MatrixSystem, Problem, limits};

use crate::{Error, Source};

/// The files of a `[system]`, read once.
pub(crate) struct Matrices {
    source: Source,
    section: MatrixSystem,
    /// Its factors are set anew for each system.
    read: MatrixProblem,
}

impl Matrices {
    pub fn read(source: &Source, section: &MatrixSystem) -> Result<Self, Error> {
        let list = |terms: &Vec<certnet_problem::Scaled>| {
            let scaled = |term: &certnet_problem::Scaled| {
                Ok(Scaled { matrix: read_matrix(source, &term.file.value)?, factor: constant(1.0) })
            };
            terms.iter().map(scaled).collect::<Result<Vec<_>, Error>>()
        };
        let (matrices, loads) = (list(&section.matrices)?, list(&section.loads)?);
        let outputs = section.outputs.iter().map(list).collect::<Result<_, _>>()?;
        let read = MatrixProblem { parameters: 0, matrices, loads, outputs };
        Ok(Self { source: source.clone(), section: section.clone(), read })
    }

    /// The system in y. Each factor becomes a polynomial with coefficients in doubles, which define the exact system.
    pub fn affine(&self, problem: &Problem) -> Result<System, Error> {
        let parameters = problem.parameters.len();
        self.system(parameters, |factor, degree| {
            Ok(Polynomial::new(Basis::Monomial, parameters, factor.uniform_terms(problem, degree)?))
        })
    }

    /// The system without parameters at `point`, in physical units, for factors of any kind.
    pub fn at(&self, point: &[f64]) -> Result<System, Error> {
        self.system(0, |factor, _| match factor.value(point) {
            value if value.is_finite() => Ok(constant(value)),
            value => Err(factor.not_finite(value, &format!("at the point {point:?}"))),
        })
    }

    /// `expand` is given each factor with the highest degree that it may have.
    fn system(
        &self,
        parameters: usize,
        expand: impl Fn(&Formula, u32) -> Result<Polynomial, certnet_problem::Error>,
    ) -> Result<System, Error> {
        let (mut problem, section) = (MatrixProblem { parameters, ..self.read.clone() }, &self.section);
        let vectors = problem.loads.iter_mut().chain(problem.outputs.iter_mut().flatten());
        let vectors = vectors.zip(section.loads.iter().chain(section.outputs.iter().flatten()));
        let matrices = problem.matrices.iter_mut().zip(&section.matrices).map(|pair| (pair, 1));
        for ((scaled, term), degree) in matrices.chain(vectors.map(|pair| (pair, limits::DEGREE))) {
            scaled.factor = expand(&term.factor, degree).map_err(|error| self.source.blame(error))?;
        }
        problem.system().map_err(|MatrixError { place, fault }| {
            let term = match place {
                Place::Matrix(index) => &section.matrices[index],
                Place::Load(index) => &section.loads[index],
                Place::Output(output, index) => &section.outputs[output][index],
            };
            Error::Matrix { path: self.source.folder().join(&term.file.value), fault }
        })
    }
}

fn constant(value: f64) -> Polynomial {
    Polynomial::new(Basis::Monomial, 0, [(MultiIndex::zero(), value)])
}

/// A byte that is not text can only be in a comment, or in a number that is then refused.
fn read_matrix(source: &Source, name: &str) -> Result<SparseMatrix, Error> {
    let path = source.folder().join(name);
    let parsed = encoding_rs::UTF_8.decode(&source.file(name)?).0.parse();
    parsed.map_err(|MarketError { line, fault }| Error::Market { path, line, fault })
}
