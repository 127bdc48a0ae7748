//! How much of a network each output needs.

use certnet_relu::Network;

/// The size of the part of a network that feeds one output. Shared units count for each output that reads them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Size {
    /// Weights and biases that are not zero.
    pub weights: usize,
    /// Hidden units.
    pub units: usize,
    /// Hidden layers that hold any of those units.
    pub depth: usize,
}

/// The size of each output's part of `network`.
pub fn output_sizes(network: &Network) -> Vec<Size> {
    let mut seen_by: Vec<Vec<u32>> = network.layers().iter().map(|layer| vec![u32::MAX; layer.inputs()]).collect();
    let size = |output: u32| {
        let (mut size, mut needed) = (Size::default(), vec![output]);
        for (index, (layer, seen_by)) in network.layers().iter().zip(&mut seen_by).enumerate().rev() {
            for row in std::mem::take(&mut needed).into_iter().map(|unit| layer.row(unit as usize)) {
                size.weights += row.weights.iter().chain([&row.bias]).filter(|&&number| number != 0.0).count();
                let is_new = |&&column: &&u32| std::mem::replace(&mut seen_by[column as usize], output) != output;
                needed.extend(row.columns.iter().filter(is_new));
            }
            if index > 0 && !needed.is_empty() {
                size.units += needed.len();
                size.depth += 1;
            }
        }
        size
    };
    (0..network.outputs() as u32).map(size).collect()
}
