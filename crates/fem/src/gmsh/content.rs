//! What a mesh file holds, and the mesh that follows from it.

use std::collections::{BTreeMap, HashMap};

use super::{GmshFault, GmshMesh};
use crate::catalogue::{Buckets, NONE, by_runs, key};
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
    elements: Vec<Element>,
    higher_order: bool,
}

#[derive(Clone, Copy, Default)]
struct Element {
    /// Padded with [`NONE`].
    corners: [u32; 4],
    label: u32,
}

/// The cells of a mesh.
struct Cells {
    corners: Vec<u32>,
    /// The cells that have each label.
    labelled: Vec<Vec<u32>>,
    split_quadrilaterals: usize,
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

    #[inline]
    pub(super) fn add(&mut self, kind: ElementType, corners: [u32; 4], label: u32) {
        let corners = std::array::from_fn(|at| if at < kind.corners { corners[at] } else { NONE });
        let layer = &mut self.layers[kind.dimension];
        layer.elements.push(Element { corners, label });
        layer.higher_order |= kind.nodes > kind.corners;
    }

    pub(super) fn into_mesh(mut self) -> Result<GmshMesh, GmshFault> {
        let dimension = (1..=3).rfind(|&at| !self.layers[at].elements.is_empty()).ok_or(GmshFault::NoCells)?;
        let ranges = self.ranges(dimension);
        let size = ranges.iter().map(|(low, high)| high - low).fold(0.0, f64::max);
        self.flatten(dimension, ranges, size)?;
        self.sort_nodes(ranges.map(|range| range.0), size);
        let Layer { elements, higher_order } = std::mem::take(&mut self.layers[dimension]);
        let Cells { corners, labelled, split_quadrilaterals } = self.cells(dimension, elements);
        let regions = self.groups(dimension, labelled)?;

        let (mut sides, mut labelled) = (Vec::new(), vec![Vec::new(); self.labels.len()]);
        for (side, Element { corners, label }) in (0..).zip(&self.layers[dimension - 1].elements) {
            if dimension == 3 && corners[3] != NONE {
                return Err(GmshFault::Unsupported { shapes: "quadrilateral faces" });
            }
            sides.extend_from_slice(&corners[..dimension]);
            labelled[*label as usize].push(side);
        }
        let boundaries = self.groups(dimension - 1, labelled)?;
        let mesh = Mesh::new(dimension, self.nodes, corners, regions, &sides, boundaries)?;
        Ok(GmshMesh { mesh, higher_order, split_quadrilaterals })
    }

    /// The distinct elements as simplices, ordered by their groups and then their nodes. So neighbours in memory share
    /// their nodes and their material.
    fn cells(&self, dimension: usize, elements: Vec<Element>) -> Cells {
        let lowest = |element: &Element| element.corners.into_iter().fold(NONE, u32::min);
        let sorted = Buckets::new(self.nodes.len(), elements.iter().map(|element| (lowest(element), *element)));
        drop(elements);
        let repeats = repeats(&sorted, self.nodes.len());
        let count = |element: &Element| 1 + u32::from(dimension == 2 && element.corners[3] != NONE);

        let mut firsts = vec![0; sorted.items.len()];
        repeats.iter().for_each(|&[repeat, _]| firsts[repeat] = NONE);
        let mut next = vec![0; self.labels.len() + 1];
        for (element, _) in sorted.items.iter().zip(&firsts).filter(|&(_, &first)| first != NONE) {
            next[element.label as usize + 1] += count(element);
        }
        (0..self.labels.len()).for_each(|label| next[label + 1] += next[label]);
        let mut labelled: Vec<Vec<u32>> = next.windows(2).map(|ends| (ends[0]..ends[1]).collect()).collect();
        let (mut corners, mut split_quadrilaterals) = (vec![0; next[self.labels.len()] as usize * (dimension + 1)], 0);
        for (element, first) in sorted.items.iter().zip(&mut firsts).filter(|(_, first)| **first != NONE) {
            *first = next[element.label as usize];
            next[element.label as usize] += count(element);
            let corners = &mut corners[*first as usize * (dimension + 1)..];
            match dimension {
                3 => corners[..4].copy_from_slice(&element.corners),
                _ if count(element) == 1 => corners[..=dimension].copy_from_slice(&element.corners[..=dimension]),
                _ => {
                    corners[..6].copy_from_slice(&self.split(element.corners));
                    split_quadrilaterals += 1;
                }
            }
        }
        for [repeat, original] in repeats {
            let (element, first) = (&sorted.items[repeat], firsts[original]);
            labelled[element.label as usize].extend(first..first + count(element));
        }
        Cells { corners, labelled, split_quadrilaterals }
    }

    /// The lowest and highest coordinate of the cells, along each axis.
    fn ranges(&self, dimension: usize) -> [(f64, f64); 3] {
        let mut used = vec![false; self.nodes.len() + 1];
        for element in &self.layers[dimension].elements {
            element.corners.iter().for_each(|&node| used[self.nodes.len().min(node as usize)] = true);
        }
        let range = |axis: usize| {
            let used = self.nodes.iter().zip(&used).filter(|&(_, &used)| used);
            used.fold((f64::MAX, f64::MIN), |(low, high), (node, _)| (low.min(node[axis]), high.max(node[axis])))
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

    /// Orders the nodes along a Z curve. A mesher's own order is nearly random.
    fn sort_nodes(&mut self, origin: Point, size: f64) {
        let place = |(node, at): (&Point, u32)| {
            let [x, y, z] = [0, 1, 2].map(|axis| spread(((node[axis] - origin[axis]) / size * 65535.0) as u16));
            u128::from(x << 2 | y << 1 | z) << 32 | u128::from(at)
        };
        let mut order: Vec<u128> = self.nodes.iter().zip(0..).map(place).collect();
        order.sort_unstable();
        let order = order.iter().map(|&key| key as u32 as usize);
        let mut numbers = vec![0; order.len()];
        (0..).zip(order.clone()).for_each(|(number, node)| numbers[node] = number);
        self.nodes = order.map(|node| self.nodes[node]).collect();
        for element in self.layers.iter_mut().flat_map(|layer| &mut layer.elements) {
            element.corners = element.corners.map(|corner| numbers.get(corner as usize).copied().unwrap_or(NONE));
        }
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

    /// The groups of one dimension, by number, from the cells or sides that have each label.
    fn groups(&self, dimension: usize, labelled: Vec<Vec<u32>>) -> Result<Vec<Group>, GmshFault> {
        let pairs = || self.labels.iter().zip(&labelled).filter(|(_, members)| !members.is_empty());
        let memberships: usize = pairs().map(|(numbers, members)| numbers.len() * members.len()).sum();
        if memberships > (MAX_OVERLAP * labelled.iter().map(Vec::len).sum::<usize>()).max(1_000_000) {
            return Err(GmshFault::TooManyGroups { limit: MAX_OVERLAP });
        }
        let mut numbered = BTreeMap::<i32, Vec<u32>>::new();
        for (numbers, members) in pairs() {
            numbers.iter().for_each(|&number| numbered.entry(number).or_default().extend(members));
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

/// The position of each element that repeats an earlier one, with that of the earliest. Version 2 of the format repeats
/// an element for each group that it is in.
fn repeats(by_lowest_node: &Buckets<Element>, nodes: usize) -> Vec<[usize; 2]> {
    by_runs(nodes, |run, repeats| {
        let mut keys = Vec::new();
        for node in run {
            keys.clear();
            keys.extend(by_lowest_node.get(node).iter().zip(by_lowest_node.span(node)).map(|(element, at)| {
                let [_, b, c, d] = key(element.corners);
                [b, c, d, at as u32].into_iter().fold(0, |all, part| all << 32 | u128::from(part))
            }));
            keys.sort_unstable();
            for equal in keys.chunk_by(|a, b| a >> 32 == b >> 32) {
                // The copy with the lowest label is the original, which sets the cell's place.
                let places = equal.iter().map(|&key| key as u32 as usize);
                let original = places.clone().min_by_key(|&at| by_lowest_node.items[at].label).unwrap_or_default();
                repeats.extend(places.filter(|&at| at != original).map(|repeat| [repeat, original]));
            }
        }
    })
}

/// Moves bit k to bit 3 k.
fn spread(bits: u16) -> u64 {
    let steps = [(16, 0xff00_00ff), (8, 0xf0_0f00_f00f), (4, 0x0c30_c30c_30c3), (2, 0x2492_4924_9249)];
    steps.into_iter().fold(u64::from(bits), |bits, (shift, mask)| (bits | bits << shift) & mask)
}
