//! Which formula holds at which sites, and what the outputs look at.

use std::sync::Arc;

use certnet_affine::Extreme;
use certnet_fem::{self as fem, Condition, Field, Order, Point, Role, Selection, Space};
use certnet_problem::{BoundaryKind, Diffusion, Formula, Pde, Piece, Problem, Quantity, Support};

use super::Fault;
use super::blame::{check_axes, place};
use super::coefficient::{Coefficient, Patch};
use super::modes::check_size;
use super::select::Picker;

pub(super) struct Plan {
    /// The diffusion (one, or one for each axis), the reaction, the source, then those of each boundary.
    pub coefficients: Vec<Coefficient>,
    /// The facets of each boundary.
    facets: Vec<Vec<u32>>,
    outputs: Vec<fem::Quantity>,
    /// A few ulps of each parameter, in y.
    resolutions: Vec<f64>,
}

impl Plan {
    pub fn new(problem: &Problem, pde: &Pde, space: &Space, notes: &mut Vec<String>) -> Result<Self, Fault> {
        let dimension = space.mesh().dimension();
        pde.formulas().into_iter().try_for_each(|(formula, _)| check_axes(formula, dimension))?;
        let picker = Picker::new(space.mesh());
        let sites = match space.order() {
            Order::P1 => Arc::clone(picker.cell_centroids()),
            Order::P2 => Arc::new(space.cell_sites()),
        };
        let cells = Cells { picker: &picker, space, sites };
        problem.fields.iter().try_for_each(|field| check_size(field, cells.sites.len()))?;

        let mut coefficients = cells.diffusion(pde, notes)?;
        coefficients.push(cells.coefficient(Role::Reaction, &pde.reaction, notes)?);
        let mut source = cells.coefficient(Role::Source, &pde.source, notes)?;
        for Piece { region, value } in &pde.power {
            let heated = region.as_ref().map(|region| picker.cells(std::slice::from_ref(region))).transpose()?;
            let volume = heated.as_ref().map_or_else(|| space.mesh().volume(), |cells| space.mesh().volume_of(cells));
            source.patches.push(Patch { divisor: volume, ..cells.patch(value, heated.as_deref()) });
        }
        coefficients.push(source);

        let facets: Vec<_> =
            pde.boundaries.iter().map(|boundary| picker.facets(&boundary.on)).collect::<Result<_, _>>()?;
        let governed = visible(facets.clone(), space.mesh().facet_count());
        for (at, (boundary, facets)) in pde.boundaries.iter().zip(&facets).enumerate() {
            if governed[at].is_empty() {
                notes.push(format!("The boundary on line {} has no effect: later ones cover it.", boundary.span.line));
            }
            let on = |role, formula: &Formula, sites: Vec<Point>| Coefficient {
                role,
                sites: Arc::new(sites),
                patches: vec![Patch { formula: formula.clone(), members: None, divisor: 1.0 }],
            };
            match &boundary.kind {
                BoundaryKind::Value(value) => coefficients.push(on(Role::Held(at), value, space.held_sites(facets))),
                BoundaryKind::Flux(flux) => coefficients.push(on(Role::Flux(at), flux, space.facet_sites(facets))),
                BoundaryKind::Transfer { transfer, ambient } => coefficients.extend([
                    on(Role::Transfer(at), transfer, space.facet_sites(facets)),
                    on(Role::Ambient(at), ambient, space.facet_sites(facets)),
                ]),
            }
        }
        let outputs =
            pde.quantities.iter().map(|quantity| output(quantity, &picker, dimension)).collect::<Result<_, _>>()?;
        let ranges = problem.parameters.iter().map(|parameter| parameter.range);
        let resolutions = ranges.map(|range| 4.0 * f64::EPSILON * range.centre().abs() / range.radius()).collect();
        Ok(Self { coefficients, facets, outputs, resolutions })
    }

    /// The number of coefficients that make the diffusion.
    pub fn axes(&self) -> usize {
        self.coefficients.iter().take_while(|coefficient| coefficient.role == Role::Diffusion).count()
    }

    /// The finite-element problem with one of `fields` for each coefficient after those of the diffusion.
    pub fn fill(&self, diffusion: fem::Diffusion, fields: Vec<Field>, parameters: usize) -> fem::Problem {
        let (mut reaction, mut source) = (Field::default(), Field::default());
        let (mut conditions, mut transfer) = (Vec::new(), Field::default());
        for (coefficient, field) in self.coefficients[self.axes()..].iter().zip(fields) {
            match coefficient.role {
                Role::Diffusion => unreachable!("the diffusion comes first"),
                Role::Reaction => reaction = field,
                Role::Source => source = field,
                Role::Held(_) => conditions.push(Condition::Held(field)),
                Role::Flux(_) => conditions.push(Condition::Flux(field)),
                Role::Transfer(_) => transfer = field,
                Role::Ambient(_) => {
                    conditions.push(Condition::Robin { transfer: std::mem::take(&mut transfer), ambient: field })
                }
            }
        }
        let boundaries =
            self.facets.iter().cloned().zip(conditions).map(|(facets, condition)| fem::Boundary { facets, condition });
        fem::Problem {
            parameters,
            resolutions: self.resolutions[..parameters].to_vec(),
            diffusion,
            reaction,
            source,
            boundaries: boundaries.collect(),
            outputs: self.outputs.clone(),
        }
    }
}

/// The members of each set that no later set has, out of `count` possible ones.
fn visible(mut sets: Vec<Vec<u32>>, count: usize) -> Vec<Vec<u32>> {
    let mut taken = vec![false; count];
    for set in sets.iter_mut().rev() {
        set.retain(|&member| !std::mem::replace(&mut taken[member as usize], true));
    }
    sets
}

/// Makes the coefficients that live on cells.
struct Cells<'a> {
    picker: &'a Picker<'a>,
    space: &'a Space,
    sites: Arc<Vec<Point>>,
}

impl Cells<'_> {
    fn patch(&self, formula: &Formula, cells: Option<&[u32]>) -> Patch {
        let each = self.space.sites_per_cell() as u32;
        let some = cells.filter(|cells| cells.len() < self.space.mesh().cell_count());
        let members = some.map(|cells| cells.iter().flat_map(|&cell| cell * each..(cell + 1) * each).collect());
        Patch { formula: formula.clone(), members, divisor: 1.0 }
    }

    /// The cells on which each piece holds.
    fn partition<T>(&self, role: Role, pieces: &[Piece<T>], notes: &mut Vec<String>) -> Result<Vec<Vec<u32>>, Fault> {
        let pick = |piece: &Piece<T>| match &piece.region {
            Some(region) => self.picker.cells(std::slice::from_ref(region)),
            None => Ok(self.picker.all_cells()),
        };
        let sets = visible(pieces.iter().map(pick).collect::<Result<_, _>>()?, self.space.mesh().cell_count());
        for region in pieces
            .iter()
            .zip(&sets)
            .filter(|(_, cells)| cells.is_empty())
            .filter_map(|(piece, _)| piece.region.as_ref())
        {
            notes.push(format!("The {role} on `{}` has no effect: later regions cover it.", region.text));
        }
        Ok(sets)
    }

    fn joined<'f>(&self, role: Role, formulas: impl Iterator<Item = &'f Formula>, sets: &[Vec<u32>]) -> Coefficient {
        let patches = formulas
            .zip(sets)
            .filter(|(_, cells)| !cells.is_empty())
            .map(|(formula, cells)| self.patch(formula, Some(cells)));
        Coefficient { role, sites: Arc::clone(&self.sites), patches: patches.collect() }
    }

    fn coefficient(
        &self,
        role: Role,
        pieces: &[Piece<Formula>],
        notes: &mut Vec<String>,
    ) -> Result<Coefficient, Fault> {
        Ok(self.joined(role, pieces.iter().map(|piece| &piece.value), &self.partition(role, pieces, notes)?))
    }

    fn diffusion(&self, pde: &Pde, notes: &mut Vec<String>) -> Result<Vec<Coefficient>, Fault> {
        let (mesh, pieces, mut axes) = (self.space.mesh(), &pde.diffusion.value, 1);
        for piece in pieces {
            if let Diffusion::Diagonal(formulas) = &piece.value {
                axes = mesh.dimension();
                if formulas.value.len() != axes {
                    let fault = format!("this diffusion has {} values, and the mesh is {axes}D", formulas.value.len());
                    return Err(formulas
                        .span
                        .invalid(fault, "give one for each axis, or a single one without brackets"));
                }
            }
        }
        let sets = self.partition(Role::Diffusion, pieces, notes)?;
        if sets.iter().map(Vec::len).sum::<usize>() < mesh.cell_count() {
            return Err(self.uncovered(pde, sets.concat()));
        }
        let along =
            |axis: usize| pieces.iter().map(move |piece| &piece.value.formulas()[axis % piece.value.formulas().len()]);
        Ok((0..axes).map(|axis| self.joined(Role::Diffusion, along(axis), &sets)).collect())
    }

    fn uncovered(&self, pde: &Pde, covered: Vec<u32>) -> Fault {
        let mesh = self.space.mesh();
        let bare = visible(vec![self.picker.all_cells(), covered], mesh.cell_count()).swap_remove(0);
        let regions =
            mesh.regions().iter().filter(|region| region.members.iter().any(|cell| bare.binary_search(cell).is_ok()));
        let names: Vec<_> = regions.map(|region| format!("`{}`", region.name)).collect();
        let part = if names.is_empty() {
            format!(
                "{} cells, such as the one at {}",
                bare.len(),
                place(&mesh.cell_centroids()[bare[0] as usize][..mesh.dimension()])
            )
        } else {
            names.join(", ")
        };
        let remedy = "give every region one, or start the table with a default: all = 1";
        pde.diffusion.span.invalid(format!("there is no diffusion for {part}"), remedy)
    }
}

fn output(quantity: &Quantity, picker: &Picker, dimension: usize) -> Result<fem::Quantity, Fault> {
    let selection = |support: &Support| match support {
        Support::Everywhere => Ok(Selection::Cells(picker.all_cells())),
        Support::Cells(selectors) => picker.cells(selectors).map(Selection::Cells),
        Support::Facets(selectors) => picker.facets(selectors).map(Selection::Facets),
    };
    Ok(match quantity {
        Quantity::Mean(support) => fem::Quantity::Mean(selection(support)?),
        Quantity::Integral(support) => fem::Quantity::Integral(selection(support)?),
        Quantity::Max(support) => fem::Quantity::Extreme(Extreme::Max, selection(support)?),
        Quantity::Min(support) => fem::Quantity::Extreme(Extreme::Min, selection(support)?),
        Quantity::Outflow(selectors) => fem::Quantity::Outflow(picker.facets(selectors)?),
        Quantity::Point(point) if point.value.len() != dimension => {
            let fault = format!("this point has {} coordinates, and the mesh is {dimension}D", point.value.len());
            return Err(point.span.invalid(fault, "give one for each axis, with decimal points"));
        }
        Quantity::Point(point) => {
            fem::Quantity::Point(std::array::from_fn(|k| point.value.get(k).copied().unwrap_or(0.0)))
        }
    })
}
