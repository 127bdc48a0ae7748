//! A boundary value problem in plain arrays, and the way from it to a system.

use std::fmt::Debug;
use std::ops::Range;
use std::sync::Arc;

use certnet_affine::{Drive, Extreme, System};

use crate::error::position;
use crate::lift::lift;
use crate::load::{Density, integrate};
use crate::operator::Assembler;
use crate::output::Outputs;
use crate::space::Patch;
use crate::{Error, Field, Numbering, Point, Role, Space};

/// −div(a ∇u) + c u = f, with its boundaries and outputs. Its own fields are given at [`Space::cell_sites`].
#[derive(Clone, Debug)]
pub struct Problem {
    /// The number of parameters.
    pub parameters: usize,
    /// How far rounding may have moved the ends of each parameter's range, in y. Missing entries are zero.
    pub resolutions: Vec<f64>,
    /// a, which must stay above zero.
    pub diffusion: Diffusion,
    /// c, which must not fall below zero.
    pub reaction: Field,
    /// f.
    pub source: Field,
    /// Where entries share a facet, the later one wins. A facet that none names is insulated.
    pub boundaries: Vec<Boundary>,
    /// The quantities of interest.
    pub outputs: Vec<Quantity>,
}

/// A diffusion coefficient.
#[derive(Clone, Debug)]
pub enum Diffusion {
    /// The same in every direction.
    Isotropic(Field),
    /// A diagonal tensor, with one field for each dimension of the mesh.
    ByAxis(Vec<Field>),
    /// Either of those, computed for a few cells at a time. That halves the memory, and shares the work among threads.
    Computed(Arc<dyn ComputedDiffusion>),
}

/// A diffusion that is computed on demand.
pub trait ComputedDiffusion: Debug + Send + Sync {
    /// One field, or one for each axis, at a run of [`Space::cell_sites`], which it numbers from 0.
    /// `None` ends the assembly with [`Error::Misfit`].
    fn fields(&self, sites: Range<usize>) -> Option<Vec<Field>>;
}

/// A condition on some facets.
#[derive(Clone, Debug)]
pub struct Boundary {
    /// Distinct facets of the mesh.
    pub facets: Vec<u32>,
    /// What holds there.
    pub condition: Condition,
}

/// What holds on a boundary with outward normal n.
#[derive(Clone, Debug)]
pub enum Condition {
    /// u, given at the [`Space::held_sites`] of the facets. Where two held boundaries meet, the later one wins.
    Held(Field),
    /// The inward flux a ∂u/∂n, given at the [`Space::facet_sites`] of the facets.
    Flux(Field),
    /// −a ∂u/∂n = h (u − u_∞), with both given at the [`Space::facet_sites`] of the facets.
    Robin {
        /// h, which must not fall below zero.
        transfer: Field,
        /// u_∞.
        ambient: Field,
    },
}

/// Distinct cells or distinct facets of the mesh.
#[derive(Clone, Debug)]
pub enum Selection {
    /// Cells.
    Cells(Vec<u32>),
    /// Facets.
    Facets(Vec<u32>),
}

/// A quantity of interest.
#[derive(Clone, Debug)]
pub enum Quantity {
    /// ∫ u / ∫ 1.
    Mean(Selection),
    /// ∫ u.
    Integral(Selection),
    /// u at a point.
    Point(Point),
    /// The largest or smallest u. It needs P1 elements.
    Extreme(Extreme, Selection),
    /// −∫ a ∂u/∂n over some facets. On held ones it is the discrete residual, which a node shares among its held
    /// facets by their size. So the outflows through all boundaries add up to ∫ f − c u.
    /// A facet inside the mesh needs a boundary condition.
    Outflow(Vec<u32>),
}

/// A problem's system, with the order in which it holds the space's nodes.
pub struct Discretisation {
    /// The system.
    pub system: System,
    /// The order of its nodes.
    pub numbering: Numbering,
}

/// A boundary's condition, with the facets on which no later boundary replaces it.
pub(crate) struct Governed<'a> {
    pub(crate) patch: Patch<'a>,
    pub(crate) condition: &'a Condition,
}

impl Problem {
    /// The finite-element system on `space`. A reaction or transfer whose minimum is within rounding of zero is first
    /// lifted, so that it is never negative.
    ///
    /// # Panics
    /// If a boundary or an output names a cell or facet that the mesh does not have.
    pub fn discretise(mut self, space: &Space) -> Result<Discretisation, Error> {
        self.check(space)?;
        lift(&mut self.reaction, space.mesh().cell_count() * space.sites_per_cell(), &self.resolutions);
        for Boundary { facets, condition } in &mut self.boundaries {
            if let Condition::Robin { transfer, .. } = condition {
                lift(transfer, facets.len() * space.sites_per_facet(), &self.resolutions);
            }
        }
        let governed = govern(space, &self.boundaries);
        let numbering = Numbering::new(space, &governed)?;
        let cells = space.all_cells();

        let mut assembler = Assembler::new(&numbering, self.parameters);
        match self.diffusion {
            Diffusion::Isotropic(field) => assembler.add_diffusion(&cells, &[field])?,
            Diffusion::ByAxis(fields) => assembler.add_diffusion(&cells, &fields)?,
            Diffusion::Computed(diffusion) => assembler.add_computed_diffusion(&cells, &*diffusion)?,
        }
        assembler.add_mass(&cells, &self.reaction, Role::Reaction)?;
        let mut densities = vec![Density::new(&cells, &self.source)];
        for (at, Governed { patch, condition }) in governed.iter().enumerate() {
            if let Condition::Robin { transfer, .. } = condition {
                assembler.add_mass(patch, transfer, Role::Transfer(at))?;
            }
            densities.extend(Density::inflow(patch, condition));
        }
        let operator = Box::new(assembler.finish(space)?);

        let load = integrate(&densities, &numbering);
        let drive = Drive { load, held: numbering.held_values(space, &self.boundaries, &governed) };
        let context = Outputs { space, numbering: &numbering, governed: &governed, parameters: self.parameters };
        let outputs = self.outputs.iter().enumerate().map(|(at, quantity)| context.output(at, quantity));
        let outputs = outputs.collect::<Result<_, _>>()?;
        Ok(Discretisation { system: System { operator, drive, outputs }, numbering })
    }

    /// Checks the shape of every field, and that the loads are finite. The assembler checks the coefficients' values.
    fn check(&self, space: &Space) -> Result<(), Error> {
        let dimension = space.mesh().dimension();
        let fit = |field: &Field, role, sites| {
            if field.fits(sites, self.parameters) { Ok(()) } else { Err(Error::Misfit { role, sites }) }
        };
        let load = |field: &Field, role, count, sites: &dyn Fn() -> Vec<Point>| {
            fit(field, role, count)?;
            let mut sizes = field.magnitudes(count).into_iter().zip(field.unlisted_bounds(count));
            match sizes.position(|(listed, unlisted)| !is_moderate(listed + unlisted)) {
                Some(site) => Err(Error::NotFinite { role, position: position(sites()[site], dimension) }),
                None => Ok(()),
            }
        };

        let sites = space.mesh().cell_count() * space.sites_per_cell();
        match &self.diffusion {
            Diffusion::Isotropic(field) => fit(field, Role::Diffusion, sites)?,
            Diffusion::ByAxis(fields) if fields.len() == dimension => {
                fields.iter().try_for_each(|field| fit(field, Role::Diffusion, sites))?;
            }
            Diffusion::ByAxis(_) => return Err(Error::Misfit { role: Role::Diffusion, sites }),
            Diffusion::Computed(_) => {}
        }
        fit(&self.reaction, Role::Reaction, sites)?;
        load(&self.source, Role::Source, sites, &|| space.cell_sites())?;
        for (boundary, Boundary { facets, condition }) in self.boundaries.iter().enumerate() {
            let (count, sites) = (facets.len() * space.sites_per_facet(), || space.facet_sites(facets));
            match condition {
                _ if facets.is_empty() => return Err(Error::EmptyBoundary { boundary }),
                Condition::Held(value) if value.unlisted.is_some() => return Err(Error::UnlistedHeld { boundary }),
                Condition::Held(value) => {
                    load(value, Role::Held(boundary), space.facet_nodes(facets).len(), &|| space.held_sites(facets))?;
                }
                Condition::Flux(flux) => load(flux, Role::Flux(boundary), count, &sites)?,
                Condition::Robin { transfer, ambient } => {
                    fit(transfer, Role::Transfer(boundary), count)?;
                    load(ambient, Role::Ambient(boundary), count, &sites)?;
                }
            }
        }
        Ok(())
    }
}

/// Whether `size` is a number so far from overflow that products of a few such numbers are finite.
pub(crate) fn is_moderate(size: f64) -> bool {
    size <= 1e40
}

fn govern<'a>(space: &'a Space, boundaries: &'a [Boundary]) -> Vec<Governed<'a>> {
    let mut last = vec![0; space.mesh().facet_count()];
    for (at, boundary) in boundaries.iter().enumerate() {
        boundary.facets.iter().for_each(|&facet| last[facet as usize] = at);
    }
    let govern = |(at, boundary): (usize, &'a Boundary)| Governed {
        patch: space.facets(&boundary.facets).filter(|facet| last[facet] == at),
        condition: &boundary.condition,
    };
    boundaries.iter().enumerate().map(govern).collect()
}
