//! What a build tells the user about the part and its fields.

use std::collections::HashSet;

use certnet_fem::Role;
use certnet_problem::{Leaf, Values};

use super::Meshed;
use super::modes::Sites;
use super::sum::Sum;
use crate::Part;

impl Meshed {
    /// The part's size, its regions' volumes and its total source.
    pub fn part(&self) -> Part {
        let mesh = self.space.mesh();
        let [low, high] = mesh.bounding_box();
        Part {
            cells: mesh.cell_count(),
            order: if self.space.order() == certnet_fem::Order::P2 { 2 } else { 1 },
            size: (0..mesh.dimension()).map(|k| high[k] - low[k]).collect(),
            volume: mesh.volume(),
            regions: mesh
                .regions()
                .iter()
                .map(|region| (region.name.clone(), mesh.volume_of(&region.members)))
                .collect(),
            power: self.power(),
        }
    }

    /// The integral of the source at the centre of the box, where every field is zero.
    fn power(&self) -> f64 {
        let source = self.plan.coefficients.iter().find(|coefficient| coefficient.role == Role::Source);
        let Some(source) = source.filter(|source| !source.patches.is_empty()) else { return 0.0 };
        let mut sum = Sum::default();
        for patch in &source.patches {
            let points = source.points(patch);
            let mut sites = Sites::new(&self.problem, &self.fields, &points);
            let values = patch.formula.evaluate(|leaf| match leaf {
                Leaf::Coordinate(axis) => sites.coordinate(axis),
                Leaf::Parameter(i) => Values::Uniform(self.problem.parameters[i].range.centre()),
                _ => Values::Uniform(0.0),
            });
            patch.add_to(&mut sum, values, source.sites.len());
        }
        self.space.integral(&sum.into_vec(source.sites.len()))
    }

    /// Sentences on what was changed or left out on the way, and on what looks like a slip.
    pub fn notes(&self) -> Vec<String> {
        let mut notes = self.notes.clone();
        let parts = self.space.mesh().part_count();
        if parts > 1 {
            notes.push(format!("The mesh has {parts} disconnected parts: nothing flows between them."));
        }
        for (f, field) in self.problem.fields.iter().enumerate() {
            let (name, count) = (&field.name, field.weights.len());
            if let Some(modes) = self.fields.eigenmodes(f) {
                let percent = (1000.0 * modes.kept_variance()).floor() / 10.0;
                notes.push(format!("The {count} modes of `{name}` keep about {percent:.1}% of its variance."));
                if modes.eigenvalues().len() < count {
                    let kept = modes.eigenvalues().len();
                    notes.push(format!(
                        "Past the first {kept}, the modes of `{name}` are negligible and are set to zero."
                    ));
                }
            }
            if field.infinite {
                let tail = self.fields.tail(f).get();
                notes.push(format!("The first {count} weights of `{name}` are inputs. All others together move it by about {tail:.1e} at most, and the bound covers them."));
            }
        }
        notes.extend(self.unused());
        notes
    }

    fn unused(&self) -> Option<String> {
        let patches = self.plan.coefficients.iter().flat_map(|coefficient| &coefficient.patches);
        let used: HashSet<Leaf> = patches.flat_map(|patch| patch.formula.leaves()).collect();
        let idle = |i: usize| !used.contains(&Leaf::Parameter(i));
        let singles =
            self.problem.parameters.iter().enumerate().filter(|(i, parameter)| parameter.field.is_none() && idle(*i));
        let fields = self
            .problem
            .fields
            .iter()
            .enumerate()
            .filter(|(f, field)| !used.contains(&Leaf::Field(*f)) && field.weights.clone().all(idle));
        let names: Vec<&str> =
            singles.map(|(_, parameter)| &*parameter.name).chain(fields.map(|(_, field)| &*field.name)).collect();
        (!names.is_empty()).then(|| format!("No formula uses {}.", super::blame::some_of(&names)))
    }
}
