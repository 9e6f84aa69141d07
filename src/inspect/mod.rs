//! Looking at data and SQL without changing anything.
