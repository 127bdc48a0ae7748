//! Networks and their explanations, against closed forms and defining properties.

mod baselines;
mod files;
mod groups;
mod masks;
mod passes;
mod support;
