//! A whole result written to a file.
