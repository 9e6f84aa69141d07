//! Tests of the real binary. They share one executable, since each would have to be linked.

mod support;

mod demo;
mod ingest;
mod workbench;
