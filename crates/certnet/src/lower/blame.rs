//! Finds the line that a refusal of the finite elements goes back to.

use certnet_fem::{Error, MIN_DIFFUSION, Mesh, Role};
use certnet_problem::{Formula, Leaf, Model, Quantity, Span};

use super::{Fault, Meshed};
use crate::text::number;

const AXES: [&str; 3] = ["x", "y", "z"];

/// The error's own cause and remedy, at `span`.
pub(super) fn at(span: Span, error: &Error) -> Fault {
    let message = error.to_string();
    let (fault, remedy) = message.rsplit_once("; ").unwrap_or((&message, "change this entry"));
    span.invalid(fault, remedy)
}

pub(super) fn locate(meshed: &Meshed, error: &Error) -> Fault {
    let Meshed { problem, space, .. } = meshed;
    let Model::Pde(pde) = &problem.model else { unreachable!("a meshed problem has an equation") };
    match error {
        Error::NotPositive { role, position, lowest, parameters } => {
            let (formulas, span) = formulas_at(meshed, *role, position);
            let rule = match role {
                _ if *lowest > MIN_DIFFUSION => "stay further from zero for double precision".into(),
                Role::Diffusion if *lowest > 0.0 => format!("stay above the limit of {MIN_DIFFUSION:e}"),
                Role::Diffusion => "stay above zero".into(),
                _ => "not go below zero".into(),
            };
            let (lowest, place) = (rounded(*lowest), place(position));
            let names: Vec<&str> = parameters.iter().map(|&i| problem.parameters[i].name.as_str()).collect();
            let fault = format!("{formulas} can fall to {lowest} at {place}, and must {rule}");
            match &names[..] {
                [] => span.invalid(fault, "raise it"),
                _ => span.invalid(fault, format!("raise it, or lessen the effect of {}", some_of(&names))),
            }
        }
        Error::NotFinite { role, position } => {
            let (formulas, span) = formulas_at(meshed, *role, position);
            span.invalid(
                format!("{formulas} is too large in size at {}", place(position)),
                "rescale it to stay under 1e40",
            )
        }
        Error::PointOutside { output, position } => {
            let span = if let Quantity::Point(point) = &pde.quantities[*output] {
                point.span
            } else {
                problem.outputs[*output].span
            };
            let remedy =
                format!("give a point of the part, in metres whatever the mesh's `unit`: {}", extent(space.mesh()));
            span.invalid(format!("the point {} is outside the mesh", place(position)), remedy)
        }
        Error::UnlistedHeld { boundary } | Error::EmptyBoundary { boundary } => {
            at(pde.boundaries[*boundary].span, error)
        }
        Error::EmptySelection { output } | Error::ExtremeNeedsP1 { output } | Error::InnerOutflow { output, .. } => {
            at(problem.outputs[*output].span, error)
        }
        Error::Floating { .. } => at(pde.boundaries.last().map_or(pde.diffusion.span, |boundary| boundary.span), error),
        _ => at(pde.mesh.geometry.span, error),
    }
}

/// The formulas with this role at the site nearest to `position`, and the place of the first.
fn formulas_at(meshed: &Meshed, role: Role, position: &[f64]) -> (String, Span) {
    let mut formulas: Vec<&Formula> = Vec::new();
    for coefficient in meshed.plan.coefficients.iter().filter(|coefficient| coefficient.role == role) {
        let distance = |site: &u32| {
            position.iter().zip(coefficient.sites[*site as usize]).map(|(a, b)| (a - b).abs()).sum::<f64>()
        };
        let nearest =
            (0..coefficient.sites.len() as u32).min_by(|a, b| distance(a).total_cmp(&distance(b))).unwrap_or(0);
        let there = coefficient
            .patches
            .iter()
            .filter(|patch| patch.members.as_ref().is_none_or(|sites| sites.contains(&nearest)));
        formulas.extend(there.map(|patch| &patch.formula));
    }
    let mut labels: Vec<String> = formulas.iter().map(ToString::to_string).collect();
    labels.dedup();
    (labels.join(" or "), formulas.first().map_or(meshed.problem.outputs[0].span, |formula| formula.span()))
}

/// Refuses a formula with a coordinate that the mesh lacks.
pub(super) fn check_axes(formula: &Formula, dimension: usize) -> Result<(), Fault> {
    match (dimension..3).find(|&axis| formula.leaves().any(|leaf| leaf == Leaf::Coordinate(axis))) {
        Some(axis) => {
            let fault = format!("{formula} depends on `{}`, and the mesh is {dimension}D", AXES[axis]);
            Err(formula.span().invalid(fault, format!("use {} alone", AXES[..dimension].join(" and "))))
        }
        None => Ok(()),
    }
}

/// Five significant digits.
fn rounded(x: f64) -> String {
    number(x + 0.0, 5)
}

pub(super) fn place(position: &[f64]) -> String {
    format!("({})", position.iter().map(|&x| rounded(x)).collect::<Vec<_>>().join(", "))
}

pub(super) fn extent(mesh: &Mesh) -> String {
    let [low, high] = mesh.bounding_box().map(|corner| place(&corner[..mesh.dimension()]));
    format!("the mesh runs from {low} to {high} metres")
}

/// The first few names, and how many more there are.
pub(super) fn some_of(names: &[&str]) -> String {
    const SHOWN: usize = 5;
    let shown = names.iter().take(SHOWN).map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ");
    if names.len() > SHOWN { format!("{shown} and {} more", names.len() - SHOWN) } else { shown }
}
