//! Why arrays or layers do not make a network.

/// A broken invariant. Layers and rows count from 0.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// There is no output layer.
    #[error("a network needs at least its output layer")]
    NoLayers,
    /// The arrays are not a matrix in compressed sparse rows.
    #[error("a layer's row starts must rise from 0 to its number of weights, with one start more than it has biases")]
    BadRowStarts,
    /// Two widths that must agree do not.
    #[error("layer {layer} takes {takes} values but is given {given}")]
    Width {
        /// The layer that takes the values.
        layer: usize,
        /// How many it takes.
        takes: usize,
        /// How many it is given.
        given: usize,
    },
    /// A row's columns repeat, fall, or pass the layer's inputs.
    #[error("layer {layer}, row {row}: the columns must rise strictly and stay below the layer's {inputs} inputs")]
    BadColumns {
        /// The layer.
        layer: usize,
        /// The row.
        row: usize,
        /// How many values the layer takes.
        inputs: usize,
    },
    /// A weight or bias is infinite or NaN.
    #[error("layer {layer}, row {row}: a weight or the bias is not a finite number")]
    NotFinite {
        /// The layer.
        layer: usize,
        /// The row.
        row: usize,
    },
}
