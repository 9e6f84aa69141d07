//! Loads: extract, normalize, load.
