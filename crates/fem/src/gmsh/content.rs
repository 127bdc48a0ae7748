//! What a mesh file holds, and the mesh that follows from it.

use std::collections::{BTreeMap, HashMap};

use super::{GmshFault, GmshMesh};
use crate::catalogue::{Catalogue, NONE, key};
use crate::{Group, Mesh, Point};

/// The most groups that an element may be in, on average, in a mesh whose groups have over a million members.
const MAX_OVERLAP: usize = 32;

/// A mesh is flat if it leaves its plane by less than this share of its size.
const FLATNESS: f64 = 1e-7;

#[derive(Clone, Copy)]
pub(super) struct ElementType {
    dimension: usize,
    pub(super) corners: usize,
    pub(super) nodes: usize,
}

impl ElementType {
    /// The type with Gmsh's `number`, up to the fifth order.
    pub(super) fn new(number: i32) -> Result<Self, GmshFault> {
        let (dimension, corners, types): (_, _, &[(i32, usize)]) = match number {
            15 => (0, 1, &[(15, 1)]),
            1 | 8 | 26..=28 => (1, 2, &[(1, 2), (8, 3), (26, 4), (27, 5), (28, 6)]),
            2 | 9 | 20..=25 => (2, 3, &[(2, 3), (9, 6), (20, 9), (21, 10), (22, 12), (23, 15), (24, 15), (25, 21)]),
            3 | 10 | 16 | 36..=38 => (2, 4, &[(3, 4), (10, 9), (16, 8), (36, 16), (37, 25), (38, 36)]),
            4 | 11 | 29..=31 => (3, 4, &[(4, 4), (11, 10), (29, 20), (30, 35), (31, 56)]),
            5 | 12 | 17 | 92 | 93 => return Err(GmshFault::Unsupported { shapes: "hexahedra" }),
            6 | 13 | 18 => return Err(GmshFault::Unsupported { shapes: "prisms" }),
            7 | 14 | 19 => return Err(GmshFault::Unsupported { shapes: "pyramids" }),
            _ => (0, 0, &[]),
        };
        let (_, nodes) = *types.iter().find(|kind| kind.0 == number).ok_or(GmshFault::UnknownElement { number })?;
        Ok(Self { dimension, corners, nodes })
    }
}

#[derive(Default)]
pub(super) struct Content {
    pub(super) nodes: Vec<Point>,
    /// The name of each group, by dimension and number.
    pub(super) names: HashMap<(usize, i32), String>,
    /// A *label* stands for a list of groups.
    labels: Vec<Vec<i32>>,
    known_labels: HashMap<Vec<i32>, u32>,
    layers: [Layer; 4],
}

/// The elements of one dimension.
#[derive(Default)]
struct Layer {
    /// The corners of each element, padded with [`NONE`].
    corners: Vec<[u32; 4]>,
    labels: Vec<u32>,
    higher_order: bool,
}

impl Content {
    /// The label of a list of groups.
    pub(super) fn label(&mut self, groups: &[i32]) -> u32 {
        self.known_labels.get(groups).copied().unwrap_or_else(|| {
            // Group 0 is no group, and a sign gives only an orientation.
            self.labels.push(groups.iter().filter(|&&group| group != 0).map(|group| group.saturating_abs()).collect());
            *self.known_labels.entry(groups.to_vec()).or_insert(self.labels.len() as u32 - 1)
        })
    }

    pub(super) fn add(&mut self, kind: ElementType, mut corners: [u32; 4], label: u32) {
        corners[kind.corners..].fill(NONE);
        let layer = &mut self.layers[kind.dimension];
        layer.corners.push(corners);
        layer.labels.push(label);
        layer.higher_order |= kind.nodes > kind.corners;
    }

    pub(super) fn into_mesh(mut self) -> Result<GmshMesh, GmshFault> {
        let dimension = (1..=3).rfind(|&at| !self.layers[at].corners.is_empty()).ok_or(GmshFault::NoCells)?;
        let ranges = self.ranges(dimension);
        let size = ranges.iter().map(|(low, high)| high - low).fold(0.0, f64::max);
        self.flatten(dimension, ranges, size)?;
        self.sort_by_place(dimension, ranges.map(|range| range.0), size);
        let layer = &self.layers[dimension];

        // Version 2 repeats an element for each group that it is in.
        let keys: Vec<[u32; 4]> = layer.corners.iter().map(|&corners| key(corners)).collect();
        let catalogue = Catalogue::new(self.nodes.len(), &keys);
        let (mut cells, mut firsts, mut split_quadrilaterals) = (Vec::new(), vec![NONE; catalogue.keys.len()], 0);
        let mut spans = Vec::with_capacity(keys.len());
        for (&corners, &id) in layer.corners.iter().zip(&catalogue.ids) {
            let (first, is_quadrilateral) = (&mut firsts[id as usize], dimension == 2 && corners[3] != NONE);
            if *first == NONE {
                *first = (cells.len() / (dimension + 1)) as u32;
                if is_quadrilateral {
                    cells.extend(self.split(corners));
                    split_quadrilaterals += 1;
                } else {
                    cells.extend_from_slice(&corners[..=dimension]);
                }
            }
            spans.push(*first..*first + 1 + u32::from(is_quadrilateral));
        }
        let regions = self.groups(dimension, |element| spans[element].clone())?;

        let below = &self.layers[dimension - 1];
        if dimension == 3 && below.corners.iter().any(|corners| corners[3] != NONE) {
            return Err(GmshFault::Unsupported { shapes: "quadrilateral faces" });
        }
        let sides: Vec<u32> = below.corners.iter().flat_map(|corners| &corners[..dimension]).copied().collect();
        let boundaries = self.groups(dimension - 1, |side| side as u32..side as u32 + 1)?;
        let higher_order = layer.higher_order;
        let mesh = Mesh::new(dimension, self.nodes, cells, regions, &sides, boundaries)?;
        Ok(GmshMesh { mesh, higher_order, split_quadrilaterals })
    }

    /// The lowest and highest coordinate of the cells, along each axis.
    fn ranges(&self, dimension: usize) -> [(f64, f64); 3] {
        let range = |axis: usize| {
            let used =
                self.layers[dimension].corners.iter().flatten().filter_map(|&node| self.nodes.get(node as usize));
            used.fold((f64::MAX, f64::MIN), |(low, high), node| (low.min(node[axis]), high.max(node[axis])))
        };
        [0, 1, 2].map(range)
    }

    /// Checks that the cells vary only in their first `dimension` coordinates, and makes the others equal.
    fn flatten(&mut self, dimension: usize, ranges: [(f64, f64); 3], size: f64) -> Result<(), GmshFault> {
        for (at, &(low, high)) in ranges.iter().enumerate().skip(dimension) {
            let axis = ['x', 'y', 'z'][at];
            match dimension {
                _ if high - low <= FLATNESS * size => self.nodes.iter_mut().for_each(|node| node[at] = low),
                1 => return Err(GmshFault::CurvedLine { axis, low, high }),
                _ => return Err(GmshFault::CurvedSurface { axis, low, high }),
            }
        }
        Ok(())
    }

    /// Orders the nodes along a Z curve, and the cells by their groups and then their nodes. A mesher's own order is
    /// nearly random; in this one, neighbours in memory share their nodes and their material.
    fn sort_by_place(&mut self, dimension: usize, origin: Point, size: f64) {
        let place = |node: &Point| {
            let steps = [0, 1, 2].map(|axis| ((node[axis] - origin[axis]) / size * 65535.0) as u16);
            (0..16)
                .rev()
                .fold(0, |code, bit| steps.iter().fold(code, |code, step| code << 1 | u64::from(step >> bit & 1)))
        };
        let order = sorted(self.nodes.iter().map(place));
        let mut numbers = vec![0; order.len()];
        (0..).zip(&order).for_each(|(number, &node)| numbers[node] = number);
        self.nodes = order.iter().map(|&node| self.nodes[node]).collect();
        for corner in self.layers.iter_mut().flat_map(|layer| layer.corners.as_flattened_mut()) {
            *corner = numbers.get(*corner as usize).copied().unwrap_or(NONE);
        }

        let Layer { corners, labels, .. } = &mut self.layers[dimension];
        let place = |(corners, &label): (&[u32; 4], &u32)| {
            u64::from(label) << 32 | u64::from(corners.iter().fold(NONE, |a, &b| a.min(b)))
        };
        let order = sorted(corners.iter().zip(&*labels).map(place));
        *corners = order.iter().map(|&cell| corners[cell]).collect();
        *labels = order.iter().map(|&cell| labels[cell]).collect();
    }

    /// Two triangles that meet in the diagonal from the first corner, unless that one leaves the quadrilateral or
    /// gives a triangle with almost no area.
    fn split(&self, [a, b, c, d]: [u32; 4]) -> [u32; 6] {
        let area = |triangle: &[u32]| {
            let [origin, p, q] = [0, 1, 2].map(|at| self.nodes[triangle[at] as usize]);
            (p[0] - origin[0]) * (q[1] - origin[1]) - (p[1] - origin[1]) * (q[0] - origin[0])
        };
        let balance = |halves: [u32; 6]| area(&halves[..3]) * area(&halves[3..]);
        let (first, second) = ([a, b, c, a, c, d], [a, b, d, b, c, d]);
        if balance(first) >= 0.01 * balance(second) { first } else { second }
    }

    /// The groups of one dimension, by number. `members` gives the cells or sides that an element became.
    fn groups(
        &self,
        dimension: usize,
        members: impl Fn(usize) -> std::ops::Range<u32>,
    ) -> Result<Vec<Group>, GmshFault> {
        let labels = self.layers[dimension].labels.iter().map(|&label| &self.labels[label as usize]);
        if labels.clone().map(Vec::len).sum::<usize>() > (MAX_OVERLAP * labels.len()).max(1_000_000) {
            return Err(GmshFault::TooManyGroups { limit: MAX_OVERLAP });
        }
        let mut numbered = BTreeMap::<i32, Vec<u32>>::new();
        for (element, numbers) in labels.enumerate() {
            numbers.iter().for_each(|&number| numbered.entry(number).or_default().extend(members(element)));
        }
        // Groups with one name are one group.
        let (mut groups, mut places) = (Vec::<Group>::new(), HashMap::new());
        for (number, members) in numbered {
            let name = self.names.get(&(dimension, number)).filter(|name| !name.is_empty());
            let name = name.cloned().unwrap_or_else(|| number.to_string());
            match *places.entry(name.clone()).or_insert(groups.len()) {
                place if place < groups.len() => groups[place].members.extend(members),
                _ => groups.push(Group { name, number: Some(number), members }),
            }
        }
        Ok(groups)
    }
}

/// The positions of the keys, from the smallest to the largest.
fn sorted(keys: impl Iterator<Item = u64>) -> Vec<usize> {
    let mut keys: Vec<u128> = keys.zip(0..).map(|(key, at)| u128::from(key) << 64 | at).collect();
    keys.sort_unstable();
    keys.into_iter().map(|key| key as u64 as usize).collect()
}
