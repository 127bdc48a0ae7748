//! The facade, from a problem to a model and its file.

mod answers;
mod lower;
mod model_file;
mod solve;
