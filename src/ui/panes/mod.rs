//! What each pane holds, and where it is on the screen. `view` draws them.

pub mod editor;
pub mod geometry;
pub mod graph;
pub mod loads;
pub mod results;
pub mod tabs;
pub mod tree;
