//! What a resource remembers between loads. It lives in the warehouse, and commits with the rows.

use std::collections::{BTreeMap, BTreeSet};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use flate2::read::ZlibDecoder;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::cursor::Cursor;
use super::extract::{Appended, Holds};
use super::ids::LoadId;
use super::load::bookkeeping;
use super::schema::{Names, Schema};
use super::site::{Site, Spelling};
use crate::diagnostic::{Diagnostic, Result};
use crate::project::config;
use crate::project::ingest::Load;
use crate::warehouse::quote_literal;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct State {
    /// The load that began the tables.
    pub first_load: i64,
    pub last_load: i64,
    /// Where there are no transactions: the attempt at a load that this came from.
    pub stamp: String,
    /// The rows came from a stand-in.
    pub is_synthetic: bool,
    /// The rows are only a copy of local files.
    pub mirrors_files: bool,
    /// What the cursors follow. They mean nothing for another path.
    cursor_path: String,
    /// By series: empty for the only one, or else its `for_each` values and its parent's.
    pub cursors: BTreeMap<String, Cursor>,
    /// By series: how far rows beyond the cursor have been loaded, until it has passed that.
    pub ahead: BTreeMap<String, Cursor>,
    /// The digests of each file that has been appended.
    pub files: BTreeMap<String, Appended>,
    pub names: BTreeMap<String, Names>,
    pub spelling: Spelling,
    /// Tables, and keys in them that have only ever been null.
    pub only_null: BTreeSet<(String, String)>,
}

impl State {
    pub fn read(site: Site<'_>) -> Result<Self> {
        let (Site { session, root, load }, table) = (site, bookkeeping::states(site));
        let mut rows = Vec::new();
        if session.kind_of(&table)?.is_some() {
            let key = quote_literal(&root.key());
            let query = format!("select began, part, state from {table} where relation = {key}");
            rows = site.query(&query)?.rows;
        }
        // Without transactions an older state may linger, and a part may be there twice.
        let newest = rows.iter().map(|row| row[0].as_count()).max();
        let parts = rows.iter().filter(|row| Some(row[0].as_count()) == newest);
        let parts: BTreeMap<_, _> =
            parts.map(|row| (row[1].as_count(), row[2].to_string())).collect();
        if parts.is_empty() {
            let cursor = left_by_dlt(site)?.map(|cursor| (String::new(), cursor));
            return Ok(Self { cursors: cursor.into_iter().collect(), ..Self::default() });
        }
        let text: String = parts.into_values().collect();
        let mut state: Self = serde_json::from_str(&text).map_err(|error| {
            Diagnostic::error(format!("the state of {root} cannot be read: {error}")).hint(format!(
                "delete its rows from {table}, and run `dabble ingest --full-refresh`"
            ))
        })?;
        if state.cursor_path != cursor_path(load) {
            state.cursors.clear();
            state.ahead.clear();
        }
        Ok(state)
    }

    /// Forgets what was loaded, but not what things are called.
    pub fn restart(&self) -> Self {
        Self { names: self.names.clone(), spelling: self.spelling.clone(), ..Self::default() }
    }

    pub fn advance(
        &mut self,
        load: &Load,
        id: LoadId,
        schema: &Schema,
        only_null: &[(String, String)],
    ) {
        (self.last_load, self.cursor_path) = (id.0, cursor_path(load));
        if self.first_load == 0 {
            self.first_load = id.0;
        }
        self.is_synthetic = load.is_synthetic();
        self.mirrors_files = load.replaces_from_local_files();
        self.names.clone_from(&schema.names);
        self.only_null.extend(only_null.iter().cloned());
        self.only_null.retain(|(table, name)| !schema.accounts_for(table, name));
    }

    /// Takes note of how far each series has come. A backfill moves no cursor, and nor do those
    /// that are held go further than they may.
    pub fn move_cursors(
        &mut self,
        load: &Load,
        reached: BTreeMap<String, Cursor>,
        holds: &Holds,
        is_backfill: bool,
    ) {
        let Some(rule) = &load.incremental else { return };
        if rule.end_value.is_some() && !is_backfill {
            return;
        }
        let bare = |value| Cursor { value, ..Cursor::default() };
        for (series, cursor) in reached {
            let Some(hold) = holds.get(&series).or(is_backfill.then_some(&None)) else {
                // A merge forgets versions that were not sent again, in case a record changes back.
                cursor.join_into(&mut self.cursors, series, load, load.appends());
                continue;
            };
            if let Some(value) = hold.as_ref().filter(|_| !is_backfill) {
                bare(value.into()).join_into(&mut self.cursors, series.clone(), load, true);
            }
            bare(cursor.value).join_into(&mut self.ahead, series, load, false);
        }
        self.ahead.retain(|series, ahead| {
            self.cursors.get(series).is_none_or(|live| !live.has_passed(ahead, rule))
        });
    }

    /// In a transaction.
    pub fn write(&self, site: Site<'_>) -> Result<()> {
        let [key, text] = [site.root.key(), json!(self).to_string()].map(|it| quote_literal(&it));
        let (table, began) = (bookkeeping::states(site), self.last_load);
        Self::forget_before(site, began)?;
        site.execute(&format!("insert into {table} values ({key}, {began}, 0, {text})"))
    }

    pub fn forget_before(site: Site<'_>, load: i64) -> Result<()> {
        let (table, key) = (bookkeeping::states(site), quote_literal(&site.root.key()));
        site.execute(&format!("delete from {table} where relation = {key} and began < {load}"))
    }
}

fn cursor_path(load: &Load) -> String {
    load.incremental.as_ref().map(|rule| rule.cursor_path.to_string()).unwrap_or_default()
}

/// The cursor that dlt saved for a resource of this name, in its last finished load.
fn left_by_dlt(Site { session, root, load }: Site<'_>) -> Result<Option<Cursor>> {
    let table = root.sibling("_dlt_pipeline_state");
    if load.incremental.is_none() || session.kind_of(&table)?.is_none() {
        return Ok(None);
    }
    let states = session.query(&format!(
        "select state from {table} join {} on load_id = _dlt_load_id and status = 0
        order by load_id desc limit 100",
        root.sibling("_dlt_loads")
    ))?;
    Ok(states.rows.iter().find_map(|row| {
        let packed = BASE64_STANDARD.decode(row[0].to_string()).ok()?;
        let state: Json = serde_json::from_reader(ZlibDecoder::new(&packed[..])).ok()?;
        let of_source = |source: &Json| {
            source["resources"][&load.name]["incremental"].get(cursor_path(load)).cloned()
        };
        let sources = state["sources"].as_object()?;
        let saved = sources
            .get(&load.source.name)
            .into_iter()
            .chain(sources.values())
            .find_map(of_source)?;
        let value = match &saved["last_value"] {
            Json::Null => return None,
            // dlt marks the Python type of a value with a character for private use.
            Json::String(text) => {
                text.trim_start_matches(|c| ('\u{e000}'..='\u{f8ff}').contains(&c)).into()
            }
            number => number.clone(),
        };
        // A merge can safely take these records again, and so miss no change to them.
        let seen = config::strings(&saved["unique_hashes"]).into_iter().filter(|_| load.appends());
        Some(Cursor { value, seen_by_dlt: seen.collect(), ..Cursor::default() })
    }))
}
