//! The mesh's own error, estimated on a mesh with half the cell size.

use certnet_bound::Estimate;
use certnet_problem::{Model, Quantity};

use super::Check;
use crate::{Error, Fault, Progress, Solver, Step};

/// The most unknowns that the finer mesh may have, in 1, 2 and 3 dimensions.
const MOST_UNKNOWNS: [usize; 3] = [1_100_000, 1_100_000, 300_000];
/// An error that falls with the square of the cell size is this multiple of its change.
const SECOND_ORDER: f64 = 4.0 / 3.0;
/// The same for one that falls with the cell size, as that of an outflow does at a held corner.
const FIRST_ORDER: f64 = 2.0;

pub(super) fn estimate_mesh_errors(solver: Solver, check: &mut Check, progress: Progress<'_>) -> Result<(), Error> {
    let Some(meshed) = solver.meshed() else { return Ok(()) };
    let Model::Pde(pde) = &meshed.problem().model else { unreachable!("a meshed problem has an equation") };
    let factor = |quantity| if matches!(quantity, &Quantity::Outflow(_)) { FIRST_ORDER } else { SECOND_ORDER };
    let factors: Vec<f64> = pde.quantities.iter().map(factor).collect();
    let is_extreme = |quantity| matches!(quantity, &Quantity::Max(_) | &Quantity::Min(_));
    let order =
        if pde.mesh.order.value == 1 && !pde.quantities.iter().any(is_extreme) { ", or `order = 2`" } else { "" };
    let dimension = meshed.space().mesh().dimension();
    let mut give_up = |reason: String| {
        check.notes.push(format!("The mesh's own error was not estimated: {reason}."));
        Ok(())
    };
    let limit = MOST_UNKNOWNS[dimension - 1];
    if solver.unknowns() << dimension > limit {
        return give_up(format!("a finer mesh would pass the limit of {limit} unknowns"));
    }
    let places = [0.0, -1.0, 1.0];
    let point = |y| solver.parameters().iter().map(move |parameter| parameter.range.from_unit(y));
    let points: Vec<f64> = places.into_iter().flat_map(point).collect();
    progress.report(Step::new("refining the mesh", 0))?;
    let coarse = solver.solve(&points, progress)?;
    let fine = match solver.refined().and_then(|solver| solver.solve(&points, progress)) {
        Err(error) if error.fault() == Fault::Input => return give_up(format!("on a finer mesh, {error}")),
        fine => fine?,
    };

    let (count, mut rough) = (check.outputs.len(), Vec::new());
    for (at, output) in check.outputs.iter_mut().enumerate() {
        let changes = coarse.iter().zip(&fine).skip(at).step_by(count).map(|(coarse, fine)| (coarse - fine).abs());
        let value = factors[at] * changes.fold(0.0, f64::max);
        output.mesh_error = Some(Estimate { value, samples: places.len() });
        rough.extend((value > output.tolerance).then(|| format!("`{}`", output.name)));
    }
    if !rough.is_empty() {
        check.notes.push(format!(
            "The mesh's own error exceeds the tolerance for {}, so the model is closer to this mesh than the mesh is \
             to the PDE. Use a finer mesh, as `refine` gives{order}.",
            rough.join(", ")
        ));
    }
    check.notes.push("The mesh's own error is an estimate, and refinement does not follow curved boundaries.".into());
    Ok(())
}
