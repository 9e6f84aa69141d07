//! Where there are no transactions: moves a load's rows from scratch tables into the real ones.
//!
//! One statement changes each table's rows, and running it again changes nothing. It is a `merge`
//! even where it only adds: of two that run at once, one then fails, where two `insert`s would
//! both land.

use serde::{Deserialize, Serialize};

use super::Writer;
use crate::diagnostic::Result;
use crate::formats::records::DataType;
use crate::ingest::ids::LoadId;
use crate::ingest::schema::{ID, LOAD_ID, PARENT_ID, Schema, Table, VALID_TO};
use crate::ingest::site::Site;
use crate::project::ingest::Disposition;
use crate::warehouse::{Relation, RelationKind, quote_literal};

/// What is to become of each table. Another process may carry it out, under other settings.
#[derive(Serialize, Deserialize)]
pub struct Plan {
    load: i64,
    /// The scratch table of the ids of rows that are to go.
    marks: Option<String>,
    /// Marked rows are closed, rather than deleted.
    closes: bool,
    tables: Vec<Change>,
}

#[derive(Serialize, Deserialize)]
struct Change {
    name: String,
    columns: Vec<(String, DataType)>,
    /// The scratch table of its new rows.
    staged: Option<String>,
    /// Unset if it has no rows to keep.
    kept: Option<Kept>,
}

#[derive(Serialize, Deserialize)]
struct Kept {
    lacks: Vec<(String, DataType)>,
    is_retyped: bool,
}

impl Plan {
    pub fn new(writer: &Writer<'_>, id: LoadId, schema: &Schema, marks: Option<&Relation>) -> Self {
        let unused = writer.stored.tables.iter().filter(|it| !schema.tables.contains_key(it.0));
        let change = |(name, table): (&String, &Table)| Change {
            name: name.clone(),
            columns: table.in_stored_order().map(|(name, it)| (name.to_owned(), it)).collect(),
            staged: writer.staged(name).map(|relation| relation.identifier().to_owned()),
            kept: writer.kept(name).map(|kept| Kept {
                lacks: (table.changes_since(kept).filter(|it| it.from.is_none()))
                    .map(|it| (it.name.to_owned(), it.to))
                    .collect(),
                is_retyped: table.changes_since(kept).any(|it| it.from.is_some()),
            }),
        };
        Self {
            load: id.0,
            marks: marks.map(|relation| relation.identifier().to_owned()),
            closes: writer.site.load.disposition == Disposition::Scd2,
            tables: schema.tables.iter().chain(unused).map(change).collect(),
        }
    }

    pub fn carry_out(&self, site: Site<'_>) -> Result<()> {
        for change in &self.tables {
            let publisher = Publisher::new(site, self, change);
            let target = &publisher.target;
            for (name, data_type) in change.kept.iter().flat_map(|kept| &kept.lacks) {
                let column = format!("{} {}", site.column(name), site.type_name(*data_type));
                site.execute(&format!("alter table {target} add column if not exists {column}"))?;
            }
            publisher.statement().map_or(Ok(()), |statement| site.execute(&statement))?;
            site.session.catalog.record(target, RelationKind::Table);
        }
        Ok(())
    }
}

/// Spells the statement for one table. Its stored rows are `t`, and its staged ones `s`.
struct Publisher<'a> {
    site: Site<'a>,
    change: &'a Change,
    table: Table,
    target: Relation,
    id: LoadId,
    marks: Option<Relation>,
    closes: bool,
    /// The column that marks refer to.
    link: &'static str,
}

impl<'a> Publisher<'a> {
    fn new(site: Site<'a>, plan: &Plan, change: &'a Change) -> Self {
        let is_root = change.name == site.load.table;
        let columns = change.columns.iter().map(|(name, it)| (name.clone(), (*it).into()));
        // A closed version keeps its children.
        let marks = plan.marks.as_ref().filter(|_| is_root || !plan.closes);
        Self {
            site,
            change,
            table: Table { columns: columns.collect(), is_new: false },
            target: site.table(&change.name),
            id: LoadId(plan.load),
            marks: marks.map(|name| site.own_table(name)),
            closes: plan.closes,
            link: if is_root { ID } else { PARENT_ID },
        }
    }

    fn statement(&self) -> Option<String> {
        let rows = match (&self.change.kept, self.arriving()) {
            (None, arriving) => arriving.unwrap_or_else(|| self.table.select_nothing(self.site)),
            // Files that have been written cannot change their types.
            (Some(kept), arriving) if kept.is_retyped => {
                [self.staying()].into_iter().chain(arriving).collect::<Vec<_>>().join(" union all ")
            }
            (Some(_), arriving) => return self.merge(arriving),
        };
        Some(format!("create or replace table {} as {rows}", self.target))
    }

    fn is_marked(&self, row: &str) -> String {
        self.marks.as_ref().map_or("false".to_owned(), |marks| {
            format!("exists (select 1 from {marks} m where m.id = {row}.{})", self.link)
        })
    }

    /// The staged rows that are wanted, and are not in the table yet.
    fn arriving(&self) -> Option<String> {
        let (site, target) = (self.site, &self.target);
        let staged = site.own_table(self.change.staged.as_ref()?);
        let columns = site.columns(self.table.columns.keys());
        let mut rows =
            format!("select {columns} from {staged} s where not {}", self.is_marked("s"));
        if self.change.kept.is_some() {
            // Either test lets the engine pass over the files of other loads.
            let is_of_this_load = match self.link {
                ID => format!("t.{LOAD_ID} = '{}'", self.id),
                _ => format!("t.{ID} >= {}", quote_literal(self.id.row(0, 0).as_str())),
            };
            rows += &format!(
                " and not exists (
                    select 1 from {target} t where t.{ID} = s.{ID} and {is_of_this_load})"
            );
        }
        Some(rows)
    }

    /// The stored rows that stay, with their new types.
    fn staying(&self) -> String {
        let (site, is_marked) = (self.site, self.is_marked("t"));
        let value = |(name, data_type): &(String, DataType)| match site.column(name) {
            column if name == VALID_TO && self.closes => {
                let now = site.instant(self.id.micros());
                format!("coalesce({column}, case when {is_marked} then {now} end) as {column}")
            }
            column => format!("{} as {column}", site.cast(&column, *data_type)),
        };
        let values = self.change.columns.iter().map(value).collect::<Vec<_>>().join(", ");
        let goes = if self.closes { "false" } else { &is_marked };
        format!("select {values} from {} t where not {goes}", self.target)
    }

    /// Its source has a row for each mark, which can only match, and then those that arrive.
    fn merge(&self, arriving: Option<String>) -> Option<String> {
        let (site, names) = (self.site, || self.table.columns.keys());
        let nulls = self.table.select_from(site, &Table::default());
        let marked = (self.marks.iter())
            .map(|marks| format!("select id as _dlt_mark, {nulls} from {marks}"));
        let no_mark = site.cast("null", DataType::Text);
        let arriving =
            arriving.map(|rows| format!("select {no_mark} as _dlt_mark, a.* from ({rows}) a"));
        let source = marked.chain(arriving).reduce(|a, b| format!("{a} union all {b}"))?;
        let on_match = match self.closes && self.marks.is_some() {
            true => {
                let now = site.instant(self.id.micros());
                format!("and t.{VALID_TO} is null then update set {VALID_TO} = {now}")
            }
            false => "then delete".to_owned(),
        };
        let values: Vec<_> = names().map(|name| format!("n.{}", site.column(name))).collect();
        Some(format!(
            "merge into {} t using ({source}) n on t.{} = n._dlt_mark
            when matched {on_match}
            when not matched and n._dlt_mark is null then insert ({}) values ({})",
            self.target,
            self.link,
            site.columns(names()),
            values.join(", ")
        ))
    }
}
