//! Every bound against exact rational arithmetic and a hunt for the worst point.

mod compact;
mod paper;
