//! `ls`.

use std::io::{BufWriter, Write};

use super::output::written;
use super::{Client, Outcome};
use crate::cli::printer::lines;
use crate::engine::arguments::Selecting;
use crate::engine::headless::Listing;
use crate::formats::output::DataOutput;

impl Client<'_> {
    pub fn list(&self, selecting: &Selecting, listing: Listing, keys: &[String]) -> Outcome {
        self.printer.keep_stdout_clean(None);
        let engine = self.open("list")?;
        let mut entries = engine.list(selecting, listing, keys)?;
        let mut out = BufWriter::new(DataOutput::open());
        let printed = entries.try_for_each(|entry| writeln!(out, "{}", lines(&entry)));
        written(printed.and_then(|()| out.flush()))
    }
}
