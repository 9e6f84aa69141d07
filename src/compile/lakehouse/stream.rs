//! A stream's rows: how its table differs from the copy that a consumer last committed.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Note;
use crate::compile::Session;
use crate::diagnostic::{Diagnostic, Result};
use crate::project::{Node, NodeIndex, Project};
use crate::warehouse::{Column, column_list, quote_identifier};

const ADDED_COLUMNS: [&str; 3] = ["__change_type", "__commit_timestamp", "__commit_version"];

/// Marks the rows of one side of a join. No followed table has a column of this name.
const THERE: &str = ADDED_COLUMNS[0];

/// A load renews these in rows that have not changed.
const LOAD_STAMPS: [&str; 2] = ["_dlt_load_id", "_dlt_id"];

/// All that one consumer has committed. It is one note, so that several streams move together.
#[derive(Default, Serialize, Deserialize)]
pub struct Offsets {
    /// By the stream's id.
    pub streams: BTreeMap<String, Offset>,
    /// The annexes that no offset needs, and that may still be there.
    pub litter: Vec<String>,
    /// While a build without a transaction may have written, how to take that back.
    pub undo: Option<Undo>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Offset {
    /// The key of the table that was followed.
    pub table: String,
    /// The annex that holds the table's rows as they were.
    pub copy: String,
    pub version: u64,
    /// Microseconds since 1970.
    pub committed_at: i64,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Undo {
    Drop,
    RollBack(i64),
}

impl Offsets {
    pub fn read(session: &Session, consumer: &Node) -> Result<Note<Self>> {
        Note::read(session, "stream", &consumer.relation)
    }

    pub fn of(&self, stream: &Node) -> Option<&Offset> {
        self.streams.get(&*stream.id).filter(|offset| offset.table == stream.relation.key())
    }
}

/// A stream's table as it now is.
pub struct Followed {
    pub columns: Vec<Column>,
    pub key: Vec<Column>,
}

impl Followed {
    pub fn by(session: &Session, stream: &Node) -> Result<Self> {
        let (name, table) = (stream.label(), &stream.relation);
        let placed = |error: Diagnostic| error.at(&stream.locate("stream:"));
        let columns = session.columns_of(table).map_err(|error| {
            let follows = format!("the stream `{name}` follows the table {table}");
            placed(Diagnostic::from(error).note(follows))
        })?;
        if let Some(taken) = ADDED_COLUMNS.iter().find(|it| columns.iter().any(|c| c.is_named(it)))
        {
            return Err(placed(Diagnostic::error(format!(
                "{table} has a column `{taken}`, which the stream `{name}` would add"
            ))));
        }
        let find = |key: &String| {
            columns.iter().find(|column| column.is_named(key)).cloned().ok_or_else(|| {
                placed(Diagnostic::error(format!("the key `{key}` is no column of {table}")))
                    .suggest(key, columns.iter().map(|column| column.name.as_str()))
            })
        };
        let key = stream.stream().transpose()?.map(|stream| stream.key).unwrap_or_default();
        Ok(Self { key: key.iter().map(find).collect::<Result<_>>()?, columns })
    }

    /// The query for the changes from `old` to `new`. With no `old`, every row is an insert.
    pub fn changes(
        &self,
        session: &Session,
        old: Option<&str>,
        new: &str,
        version: u64,
    ) -> Result<String> {
        let now = session.dialect.instant(Timestamp::now());
        let select = |columns: &str, change: &str, from: &str| {
            let [kind, at, number] = ADDED_COLUMNS;
            format!(
                "select {columns}, cast('{change}' as varchar) as {kind}, {now} as {at}, \
                cast({version} as bigint) as {number} from {from}"
            )
        };
        let names = column_list(&self.columns);
        let Some(old) = old else { return Ok(select(&names, "INSERT", new)) };

        // The table may have gained, lost or retyped columns since.
        let had = session.columns_of(old)?;
        let aligned = each(&self.columns, ", ", |column, name| {
            match had.iter().find(|old| old.is_named(&column.name)) {
                Some(old) if old == column => name.to_owned(),
                old => {
                    let value = old.map_or("null".to_owned(), |old| quote_identifier(&old.name));
                    format!("cast({value} as {}) as {name}", column.data_type)
                }
            }
        });
        let same_key = each(&self.key, " and ", |_, name| format!("o.{name} = n.{name}"));
        let mut compared = self.columns.clone();
        compared.retain(|column| !LOAD_STAMPS.iter().any(|stamp| column.is_named(stamp)));
        let differs = each(&compared, " or ", |column, name| {
            let lakehouse = session.dialect.lakehouse();
            let [o, n] =
                ["o", "n"].map(|side| lakehouse.comparable(&format!("{side}.{name}"), column));
            format!("{o} is distinct from {n}")
        });
        // The two tables are joined once, and the few pairs that differ are then sorted into kinds.
        let sides = ["o", "n"].map(|side| {
            let columns = self.columns.iter().enumerate().map(|(at, column)| {
                let (name, alias) = (quote_identifier(&column.name), format!("{side}{at}"));
                (format!("{side}.{name} as {alias}"), format!("{alias} as {name}"))
            });
            let (paired, restored): (Vec<_>, Vec<_>) = columns.unzip();
            (paired.join(", "), restored.join(", "))
        });
        let [(old_paired, before), (new_paired, after)] = &sides;
        let kinds = [
            (after, "INSERT", "was is null"),
            (before, "UPDATE_BEFORE", "was = stays"),
            (after, "UPDATE_AFTER", "was = stays"),
            (before, "DELETE", "stays is null"),
        ];
        let kinds = kinds
            .map(|(side, kind, test)| select(side, kind, &format!("dabble_pairs where {test}")));
        Ok(format!(
            "with dabble_pairs as (
                select o.{THERE} as was, n.{THERE} as stays, {old_paired}, {new_paired}
                from (select 1 as {THERE}, {aligned} from {old}) as o
                full join (select 1 as {THERE}, {names} from {new}) as n on {same_key}
                where o.{THERE} is null or n.{THERE} is null or {differs}
            )
            {}",
            kinds.join("\nunion all\n")
        ))
    }
}

/// Spells something for each column, given its quoted name.
fn each(columns: &[Column], between: &str, spell: impl Fn(&Column, &str) -> String) -> String {
    let spelt = columns.iter().map(|column| spell(column, &quote_identifier(&column.name)));
    spelt.collect::<Vec<_>>().join(between)
}

/// The query for what `reader` would be given if it were built now. It consumes nothing. A reader
/// that is no consumer sees what the consumer that is furthest behind would.
pub fn pending(
    project: &Project,
    session: &Session,
    stream: NodeIndex,
    reader: &Node,
) -> Result<String> {
    let mut consumers = project.consumers_of(stream);
    if reader.is_stored() {
        consumers = project.index_of(&reader.id).into_iter().collect();
    }
    let stream = &project.nodes[stream];
    let offset_of = |consumer: NodeIndex| {
        let consumer = &project.nodes[consumer];
        if session.kind_of(&consumer.relation)?.is_none() {
            return Ok(None);
        }
        let note = Offsets::read(session, consumer)?;
        let offset = note.value.of(stream);
        Ok(offset.map(|it| (it.committed_at, it.version, note.annex(&it.copy).to_string())))
    };
    let offsets = consumers.into_iter().map(offset_of).collect::<Result<Vec<_>>>()?;
    let (version, copy) =
        offsets.into_iter().min().flatten().map_or((0, None), |(_, it, copy)| (it, Some(copy)));
    let table = stream.relation.to_string();
    Followed::by(session, stream)?.changes(session, copy.as_deref(), &table, version + 1)
}
