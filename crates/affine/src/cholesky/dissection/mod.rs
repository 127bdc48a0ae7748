//! Nested dissection: a separator is eliminated after the two sides that it parts, which are ordered in the same way.

mod graph;
mod leaf;
mod separator;

pub(super) use graph::Graph;
use pulp::Arch;
use separator::Cut;

use super::ordering::NONE;

/// Parts of up to this many nodes are ordered by minimum degree,
const LEAF: usize = 256;
/// and so are those of up to this many that have no separator.
const UNCUT_LEAF: usize = 4096;

/// The nodes in their order of elimination, unless a large part of the graph has no separator.
pub(super) fn dissect(graph: &Graph) -> Option<Vec<u32>> {
    let mut order: Vec<u32> = (0..graph.size() as u32).collect();
    order_part(graph, graph, &mut order, &mut vec![NONE; graph.size()]).map(|()| order)
}

/// Sorts `nodes`, the nodes of `whole` that make `part`. `numbers` is work space for [`leaf::order`].
fn order_part(whole: &Graph, part: &Graph, nodes: &mut [u32], numbers: &mut [u32]) -> Option<()> {
    let sides = Cut::new(part).sides;
    let [first, second, separator]: [Vec<u32>; 3] =
        [0, 1, 2].map(|side| (0..).zip(&sides).filter(|&(_, &own)| own == side).map(|(node, _)| node).collect());
    if first.is_empty() {
        return (nodes.len() <= UNCUT_LEAF).then(|| order_leaf(whole, nodes, numbers));
    }
    let sorted: Vec<u32> = first.iter().chain(&second).chain(&separator).map(|&node| nodes[node as usize]).collect();
    nodes.copy_from_slice(&sorted);
    let (left, right) = nodes[..first.len() + second.len()].split_at_mut(first.len());
    let order_side = |side: &[u32], nodes: &mut [u32], numbers: &mut [u32]| {
        if side.len() > LEAF {
            return order_part(whole, &part.part(side), nodes, numbers);
        }
        order_leaf(whole, nodes, numbers);
        Some(())
    };
    if 16 * part.size() > whole.size() && rayon::current_num_threads() > 1 {
        let other = || order_side(&second, right, &mut vec![NONE; whole.size()]);
        let (left, right) = rayon::join(|| order_side(&first, left, numbers), other);
        left.and(right)
    } else {
        order_side(&first, left, numbers).and_then(|()| order_side(&second, right, numbers))
    }
}

fn order_leaf(whole: &Graph, nodes: &mut [u32], numbers: &mut [u32]) {
    Arch::new().dispatch(
        #[inline(always)]
        || leaf::order(whole, nodes, numbers),
    );
}
