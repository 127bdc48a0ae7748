//! `--lecture`: the experiments of Kutyniok's "Reliable AI: Dream or Reality?" (2022), on stand-ins for its data.

mod digits;
mod limits;
mod methods;
mod photograph;
mod prepared;
mod radio;
mod sounds;

use super::Statement;

pub const STATEMENTS: &[Statement] = &[
    Statement("digits", "Methods compared on digits", digits::comparison),
    Statement("photograph", "Methods compared on a photograph", photograph::comparison),
    Statement("cartoonx", "CartoonX and an adversarial example", photograph::cartoonx),
    Statement("sounds", "Magnitude and phase of sounds", sounds::bands),
    Statement("radio", "Radio maps", radio::pursuit),
    Statement("limits", "Limits of computation", limits::sequences),
];

/// These download ResNet-18 and take minutes, so `--quick` runs them only if they are named.
pub const COSTLY: [&str; 2] = ["photograph", "cartoonx"];
