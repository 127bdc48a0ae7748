//! The cells and facets that names and conditions pick.

use std::cell::OnceCell;
use std::sync::Arc;

use certnet_fem::{Group, Mesh, Point};
use certnet_problem::{Formula, Leaf, Selector, Suggestion, Values};

use super::Fault;
use super::blame::{check_axes, extent, place};

const ALL: &str = "all";

pub(super) struct Picker<'a> {
    mesh: &'a Mesh,
    cell_centroids: OnceCell<Arc<Vec<Point>>>,
    outer_centroids: OnceCell<Vec<Point>>,
}

impl<'a> Picker<'a> {
    pub fn new(mesh: &'a Mesh) -> Self {
        Self { mesh, cell_centroids: OnceCell::new(), outer_centroids: OnceCell::new() }
    }

    pub fn cell_centroids(&self) -> &Arc<Vec<Point>> {
        self.cell_centroids.get_or_init(|| Arc::new(self.mesh.cell_centroids()))
    }

    pub fn all_cells(&self) -> Vec<u32> {
        (0..self.mesh.cell_count() as u32).collect()
    }

    /// The cells that any selector picks, in rising order. Each must pick some.
    pub fn cells(&self, selectors: &[Selector]) -> Result<Vec<u32>, Fault> {
        self.union(selectors, "cell", |selector| match (self.mesh.region(&selector.text), &selector.condition) {
            (Some(_), Some(_)) => Err(ambiguous(selector)),
            (Some(region), None) => Ok(region.members.clone()),
            (None, Some(condition)) => self.where_true(condition, self.cell_centroids()),
            (None, None) if selector.text.eq_ignore_ascii_case(ALL) => Ok(self.all_cells()),
            (None, None) if self.mesh.boundary(&selector.text).is_some() => {
                let fault = format!("`{}` is a boundary, and a region is needed here", selector.text);
                Err(selector
                    .span
                    .invalid(fault, "an output looks at a boundary with `on`, and [[boundary]] sets values there"))
            }
            (None, None) if self.mesh.regions().is_empty() => {
                let fault = format!("the mesh has no region `{}`, nor any other", selector.text);
                Err(selector
                    .span
                    .invalid(fault, "write a condition such as \"x < 0.5\", or name one under [definitions]"))
            }
            (None, None) => Err(unknown("region", selector, self.mesh.regions())),
        })
    }

    /// The facets that any selector picks, in rising order. A condition picks outer facets only.
    pub fn facets(&self, selectors: &[Selector]) -> Result<Vec<u32>, Fault> {
        let outer = || {
            let (centroids, [low, high]) = (self.mesh.facet_centroids(), self.mesh.bounding_box());
            let size = (0..3).map(|k| high[k] - low[k]).fold(0.0, f64::max);
            self.mesh.exterior().into_iter().map(|facet| centroids[facet as usize].map(|x| snapped(x, size))).collect()
        };
        self.union(selectors, "outer facet", |selector| {
            match (self.mesh.boundary(&selector.text), &selector.condition) {
                _ if selector.text == ALL => Ok(self.mesh.exterior()),
                (Some(_), Some(_)) => Err(ambiguous(selector)),
                (Some(boundary), None) => Ok(boundary.members.clone()),
                (None, Some(condition)) => {
                    let (picked, exterior) =
                        (self.where_true(condition, self.outer_centroids.get_or_init(outer))?, self.mesh.exterior());
                    Ok(picked.into_iter().map(|at| exterior[at as usize]).collect())
                }
                (None, None) if self.mesh.region(&selector.text).is_some() => {
                    let fault = format!("`{}` is a region, and a boundary is needed here", selector.text);
                    Err(selector
                        .span
                        .invalid(fault, format!("use one of: {}", names(self.mesh.boundaries()).join(", "))))
                }
                (None, None) if selector.text.eq_ignore_ascii_case(ALL) => Ok(self.mesh.exterior()),
                (None, None) => Err(unknown("boundary", selector, self.mesh.boundaries())),
            }
        })
    }

    fn union(
        &self,
        selectors: &[Selector],
        what: &str,
        pick: impl Fn(&Selector) -> Result<Vec<u32>, Fault>,
    ) -> Result<Vec<u32>, Fault> {
        let mut all = Vec::new();
        for selector in selectors {
            let picked = pick(selector)?;
            if picked.is_empty() {
                let remedy = match selector.condition {
                    Some(_) => format!("a condition is tested at each {what}'s centroid, and {}", extent(self.mesh)),
                    None => "that group of the mesh is empty, so choose another".into(),
                };
                return Err(selector.span.invalid(format!("`{}` selects no {what}", selector.text), remedy));
            }
            all.extend(picked);
        }
        all.sort_unstable();
        all.dedup();
        Ok(all)
    }

    fn where_true(&self, condition: &Formula, points: &[Point]) -> Result<Vec<u32>, Fault> {
        check_axes(condition, self.mesh.dimension())?;
        let truth = condition.evaluate(|leaf| match leaf {
            Leaf::Coordinate(axis) => points.iter().map(|point| point[axis]).collect::<Vec<_>>().into(),
            _ => Values::Uniform(f64::NAN),
        });
        if let Some(at) = truth.first_not_finite() {
            return Err(
                condition.not_finite(truth.at(at), &format!("at {}", place(&points[at][..self.mesh.dimension()])))
            );
        }
        Ok((0..points.len() as u32).filter(|&at| truth.at(at as usize) != 0.0).collect())
    }
}

/// The short decimal that `x` is within rounding of, if there is one, on a mesh of this `size`. So `x == 0.009` picks
/// a whole side, although 9 · 0.001 is another double and a mesher's nodes may stray from the side by a few roundings.
fn snapped(x: f64, size: f64) -> f64 {
    let scale = 10f64.powi((6 - size.log10().floor() as i32).clamp(0, 22));
    let short = (x * scale).round() / scale;
    if (short - x).abs() <= 1e-13 * size.max(x.abs()) { short } else { x }
}

fn names(groups: &[Group]) -> Vec<&str> {
    let mut names: Vec<&str> = groups.iter().map(|group| group.name.as_str()).filter(|&name| name != ALL).collect();
    names.push(ALL);
    names
}

fn unknown(kind: &'static str, selector: &Selector, groups: &[Group]) -> Fault {
    let words = selector.text.split([',', ';', ' ']).filter(|word| !matches!(*word, "" | "or" | "and"));
    let (known, words): (_, Vec<&str>) = (names(groups), words.collect());
    if words.len() > 1 && words.iter().all(|word| known.contains(word)) {
        let fault = format!("no {kind} is called `{}`", selector.text);
        return selector.span.invalid(fault, format!("name each by itself, as in the list {words:?}"));
    }
    selector.span.error(Suggestion::unknown(kind, &selector.text, known))
}

fn ambiguous(selector: &Selector) -> Fault {
    let fault = format!("`{}` is both a group of the mesh and a condition", selector.text);
    selector.span.invalid(fault, "rename the definition, or give the group's number")
}
