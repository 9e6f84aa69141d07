//! Extract, normalize, load: a resource's records become tables, as dlt would make them.
//!
//! Rows, schema changes and the cursor commit together. A load that fails or is cancelled before
//! that leaves nothing behind.

mod attempt;
pub mod backfill;
mod cursor;
mod extract;
mod ids;
mod load;
mod meter;
mod normalize;
mod pipeline;
mod report;
mod schema;
mod secrets;
mod site;
mod staging;
mod state;
mod status;

use self::attempt::Attempt;
use self::backfill::Slice;
use self::load::bookkeeping;
use self::meter::Meter;
pub use self::report::Report;
use self::site::Site;
pub use self::staging::write_staging_model;
pub use self::status::{
    Status, explain_missing, history, holds_history, last_live_load, restore_state, saved_state,
    schema_history, status, tables,
};
use crate::compile::{LoadEvent, NodeContext};
use crate::diagnostic::Result;
use crate::project::Flags;
use crate::project::ingest::{Disposition, Load};

/// Runs the load of the node that `cx` is for, or one `slice` of a backfill.
pub fn run(cx: &NodeContext, load: &Load, slice: Option<&Slice>) -> Result<Report> {
    let _turn = load.source.turn.lock();
    let meter = &Meter::new(cx.node(), cx.invocation().on_load.as_ref());
    let site = Site { session: cx.session(), root: &cx.node().relation, load };
    let report =
        bookkeeping::prepare(site).and_then(|()| Attempt { cx, site, slice, meter }.commit());
    let report = report.map_err(|error| secrets::hide_in(error, &load.source.secrets))?;
    for change in &report.changes {
        meter.tell(LoadEvent::SchemaChanged(change));
    }
    Ok(report)
}

/// `build --full-refresh` is about models, so it spares history that no source could give again.
pub fn refreshes(load: &Load, flags: &Flags) -> bool {
    let holds_history = load.disposition == Disposition::Scd2 || load.appends();
    load.full_refresh.unwrap_or(flags.full_refresh && (flags.which == "ingest" || !holds_history))
}
