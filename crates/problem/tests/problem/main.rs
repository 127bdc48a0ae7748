//! Formulas against hand-worked values and against one another, and the messages for bad files.

mod files;
mod formulas;
mod fuzz;

use certnet_problem::{Error, Formula, Model, Problem};

/// A problem whose source is `formula`, on line 1.
fn with_source(formula: &str) -> Result<Problem, Error> {
    Problem::parse(&format!(
        r#"equation = {{ diffusion = 1, source = '''{formula}''' }}
        mesh.box.cells = [2, 2]
        parameters = {{ k = [1, 3], h = [-1, 5] }}
        fields.w.count = 2
        definitions = {{ r = "hypot(x, y)", twice = "2 * k" }}
        outputs.u.mean = "u""#
    ))
}

fn source(problem: &Problem) -> &Formula {
    let Model::Pde(pde) = &problem.model else { panic!("the problem has a mesh") };
    &pde.source[0].value
}
