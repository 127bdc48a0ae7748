//! Plots and pages, read back as text.

mod plots;
