//! A small quadrature rule from a large one.

use crate::Point;

/// Merges weighted points into at most `count` centres of mass, by always halving the box of the coarsest group.
///
/// Only + − × ÷ and comparisons in a fixed order are used, so the result is the same on every machine.
pub(crate) fn condense(mut points: Vec<(Point, f64)>, count: usize) -> Vec<(Point, f64)> {
    let mut groups = vec![Group::new(&points, 0..points.len())];
    while groups.len() < count {
        let coarsest = (0..groups.len()).max_by(|&a, &b| groups[a].coarseness.total_cmp(&groups[b].coarseness));
        let Some(at) = coarsest.filter(|&at| groups[at].coarseness > 0.0) else { break };
        let Group { members, axis, middle, .. } = groups[at].clone();
        let mut cut = members.start;
        for member in members.clone() {
            if points[member].0[axis] < middle {
                points.swap(cut, member);
                cut += 1;
            }
        }
        if cut == members.start || cut == members.end {
            groups[at].coarseness = 0.0;
        } else {
            groups[at] = Group::new(&points, members.start..cut);
            groups.push(Group::new(&points, cut..members.end));
        }
    }
    let centre = |group: Group| {
        let moment =
            |k: usize| points[group.members.clone()].iter().map(|(point, weight)| point[k] * weight).sum::<f64>();
        (std::array::from_fn(|k| moment(k) / group.weight), group.weight)
    };
    groups.into_iter().map(centre).collect()
}

#[derive(Clone)]
struct Group {
    members: std::ops::Range<usize>,
    weight: f64,
    /// The longest axis of its bounding box, and the middle of that.
    axis: usize,
    middle: f64,
    /// weight · length², which is the scale of the midpoint rule's error.
    coarseness: f64,
}

impl Group {
    fn new(points: &[(Point, f64)], members: std::ops::Range<usize>) -> Self {
        let (mut low, mut high, mut weight) = ([f64::INFINITY; 3], [f64::NEG_INFINITY; 3], 0.0);
        for (point, volume) in &points[members.clone()] {
            low = std::array::from_fn(|k| low[k].min(point[k]));
            high = std::array::from_fn(|k| high[k].max(point[k]));
            weight += volume;
        }
        let length = |k: usize| high[k] - low[k];
        let axis = (1..3).fold(0, |longest, k| if length(k) > length(longest) { k } else { longest });
        Self {
            members,
            weight,
            axis,
            middle: 0.5 * (low[axis] + high[axis]),
            coarseness: weight * length(axis) * length(axis),
        }
    }
}
