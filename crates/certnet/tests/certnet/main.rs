//! The facade, from a problem to a model and its file.

mod answers;
mod certificates;
mod estimated;
mod lower;
mod model_file;
mod random_problems;
mod solve;
