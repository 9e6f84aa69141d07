//! What every pane and popup is made of: measured text, wrapped lines, and a place in a list.

pub mod cursor;
pub mod prose;
pub mod text;
