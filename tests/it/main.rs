//! Tests of the real binary. They share one executable, since each would have to be linked.

mod support;

mod assets;
mod bad_input;
mod building;
mod context;
mod debugging;
mod demo;
mod docs;
mod docs_site;
mod first_contact;
mod flags;
mod ingest;
mod jobs;
mod lakehouse;
mod layers;
mod materializations;
mod packages;
mod python;
mod reliability;
mod schemas;
mod selection;
mod targets;
mod tennis;
mod testing;
mod tour;
mod verbs;
mod warnings;
mod workbench;
