//! Dynamic tables. Each refresh marks the inputs and the table itself, and the next one compares.
//!
//! The inputs are marked before they are read. So whatever changes meanwhile, by whatever program,
//! shows as a difference next time, and any difference but new rows means a recompute.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::increment::Increment;
use super::inputs::Inputs;
use crate::compile::lakehouse::{Mark, Measurable, Note};
use crate::compile::{NodeContext, Session};
use crate::diagnostic::Result;
use crate::formats::words::counted;
use crate::project::{Materialization, Node, md5};
use crate::transform::{Outcome, Verdict, store};
use crate::warehouse::{Column, RelationKind};

#[derive(Default, Serialize, Deserialize)]
struct State {
    /// When it was last known to equal its query.
    current_at: Option<Timestamp>,
    refreshed: Option<Refreshed>,
}

impl State {
    fn read(session: &Session, node: &Node) -> Result<Note<Self>> {
        Note::read(session, "dynamic", &node.relation)
    }
}

/// What a dynamic table's lag counts from.
pub fn current_at(session: &Session, node: &Node) -> Option<Timestamp> {
    let is_emulated = node.materialization() == Materialization::MaterializedView
        && !session.dialect.lakehouse().has_materialized_views();
    (node.is_dynamic_table() || is_emulated)
        .then(|| State::read(session, node).ok())??
        .value
        .current_at
}

/// How things stood after the last refresh.
#[derive(Clone, Serialize, Deserialize)]
struct Refreshed {
    /// A digest of all that decides the result, but for the inputs' rows.
    definition: String,
    inputs: Vec<Mark>,
    own: Mark,
}

/// What to look at, to tell what has changed.
struct Watch {
    definition: String,
    inputs: Vec<Measurable>,
    increment: Result<Increment, String>,
}

/// The dynamic table as it is stored.
struct Stored {
    columns: Vec<Column>,
    rows: Measurable,
}

enum Step {
    Nothing,
    /// The statement that takes in this many new rows.
    Add(String, u64),
    /// With the reason.
    Recompute(String),
}

pub fn refresh(cx: &NodeContext) -> Result<Outcome> {
    let (node, session) = (cx.node(), cx.session());
    let query = store::compile_query(cx)?;
    session.commit()?;
    let mut note = State::read(session, node)?;
    let now = Timestamp::now();
    let lag = note.value.current_at.replace(now).map(|last| now.duration_since(last));
    let watch = Watch::of(cx, &query);
    let stored = (session.kind_of(&node.relation)? == Some(RelationKind::Table))
        .then(|| Stored::find(cx))
        .transpose()?;
    let last = note.value.refreshed.clone();
    let decide = || match &watch {
        Ok(watch) => watch.decide(cx, last.as_ref(), stored.as_ref()),
        Err(why) => Ok((Step::Recompute(why.clone()), Vec::new())),
    };
    let decided = decide()?;
    if let (Step::Nothing, Some(last)) = (&decided.0, &last) {
        note.write(session)?;
        return Ok(outcome(Verdict::NoOp, &Step::Nothing, last.own.rows, lag));
    }

    note.prepare(session)?;
    store::with_hooks(cx, RelationKind::Table, || {
        let has_hooks = node.config.hooks("pre-hook").next().is_some();
        let (step, inputs) = if has_hooks { decide()? } else { decided };
        match &step {
            Step::Nothing => {}
            Step::Add(statement, _) => cx.execute(statement)?,
            Step::Recompute(_) => _ = store::replace(cx, RelationKind::Table, &query)?,
        }
        let is_new = matches!(step, Step::Recompute(_));
        let own = match stored.as_ref().filter(|_| !is_new) {
            Some(stored) => stored.rows.mark(session)?,
            None => Stored::find(cx)?.rows.mark(session)?,
        };
        note.value.refreshed = match &watch {
            Ok(watch) if !(is_new && watch.has_grown(cx, &inputs)?) => {
                Some(Refreshed { definition: watch.definition.clone(), inputs, own })
            }
            _ => None,
        };
        note.write(session).map(|()| outcome(Verdict::Success, &step, own.rows, lag))
    })
}

fn outcome(verdict: Verdict, step: &Step, rows: u64, lag: Option<SignedDuration>) -> Outcome {
    let (how, mut message) = match step {
        Step::Nothing => ("unchanged", "its inputs are unchanged".to_owned()),
        Step::Add(_, rows) => {
            ("incremental", format!("incremental, from {}", counted(*rows, "new row")))
        }
        Step::Recompute(why) => ("recomputed", format!("recomputed, because {why}")),
    };
    let lag = lag.map(|lag| lag.as_secs_f64().round().max(0.0) as i64);
    message.extend(lag.map(|lag| format!(" · lag was {:#}", SignedDuration::from_secs(lag))));
    let details = json!({"refresh": how, "lag_seconds": lag});
    Outcome { rows: Some(rows), message: Some(message), details, ..Outcome::of(verdict) }
}

impl Stored {
    fn find(cx: &NodeContext) -> Result<Self> {
        let table = cx.node().relation.to_string();
        let columns = cx.session().columns_of(&table)?;
        let rows = Measurable::by_storage(cx.session(), &table, &columns, &columns);
        Ok(Self { columns, rows: rows.without_positions() })
    }
}

impl Watch {
    /// Fails with the reason why nothing can tell whether the result has changed.
    fn of(cx: &NodeContext, query: &str) -> Result<Self, String> {
        let (project, session) = (cx.project(), cx.session());
        if cx.node().config.has("sql_header") {
            return Err("it has a `sql_header`".to_owned());
        }
        let inputs = Inputs::of(cx, query)?;
        let increment = Increment::of(cx, query, &inputs);
        let measurable = |(name, columns): &(String, Vec<Column>)| {
            let used = increment.as_ref().map_or(columns, |increment| &increment.used);
            Measurable::by_storage(session, name, columns, used)
        };
        let tables: Vec<_> = inputs.tables.iter().map(|(name, _)| name.as_str()).collect();
        let found = session.query(&session.dialect.lakehouse().circumstances(&tables));
        let found = found.map_err(|error| error.message)?.rows.concat();
        let mut parts: Vec<_> = found.iter().map(ToString::to_string).collect();
        parts.push(crate::sql::essence(query));
        parts.extend(project.index_of(&cx.node().id).map(|it| project.fingerprint(it).to_owned()));
        parts.extend(inputs.views.iter().map(|(_, query)| query.clone()));
        let columns = inputs.tables.iter().flat_map(|(_, columns)| columns);
        parts.extend(columns.map(|column| format!("{} {}", column.name, column.data_type)));
        let inputs = inputs.tables.iter().map(measurable).collect();
        Ok(Self { definition: md5(&parts.join("\n")), inputs, increment })
    }

    /// What to do, and the marks of the inputs that it will be done from.
    fn decide(
        &self,
        cx: &NodeContext,
        last: Option<&Refreshed>,
        stored: Option<&Stored>,
    ) -> Result<(Step, Vec<Mark>)> {
        let session = cx.session();
        let anew = |why: &str| {
            Ok((Step::Recompute(why.to_owned()), Measurable::measure(session, &self.inputs)?))
        };
        let (last, stored) = match (last, stored) {
            _ if cx.is_full_refresh()? => return anew("a full refresh was asked for"),
            (Some(last), Some(stored)) if last.definition == self.definition => (last, stored),
            (Some(_), Some(_)) => return anew("its definition has changed"),
            (None, Some(_)) => return anew("what it was made from is not known"),
            (_, None) => return anew("it is new"),
        };

        // The one input of a query that could be incremental is measured in two parts.
        let edge = last.inputs.first().and_then(|mark| mark.last);
        let parts = self.increment.as_ref().ok().and_then(|_| {
            let old = self.inputs[0].between(None, Some(edge.unwrap_or(i64::MIN + 1)))?;
            Some(vec![old, self.inputs[0].between(edge, None)?])
        });
        let mut measured = parts.clone().unwrap_or_else(|| self.inputs.clone());
        measured.push(stored.rows.clone());
        let mut marks = Measurable::measure(session, &measured)?;
        let is_intact = marks.pop().is_some_and(|own| own.has_same_rows(&last.own));
        let gained = parts.and_then(|_| marks.pop()).unwrap_or_default();
        let has_kept_its_rows = marks.iter().zip(&last.inputs).all(|(a, b)| a.has_same_rows(b));
        if let Some(first) = marks.first_mut() {
            *first = first.and(gained);
        }
        let is_unchanged = marks.iter().zip(&last.inputs).all(|(a, b)| a.has_same_rows(b));

        let recompute = |why: &str| Step::Recompute(why.to_owned());
        let step = match &self.increment {
            _ if !is_intact => recompute("something else wrote to it"),
            _ if is_unchanged => Step::Nothing,
            Err(why) => recompute(why),
            Ok(increment) if !increment.fits(&stored.columns) => {
                recompute("its table's columns are not its query's")
            }
            Ok(increment) => match self.inputs[0].between(edge, gained.last) {
                None => recompute("its input is no table, nor a view that can be looked through"),
                Some(_) if !has_kept_its_rows => {
                    recompute("rows of its input were changed or deleted")
                }
                Some(new) => Step::Add(
                    increment.statement(cx, &stored.columns, &new.rows_sql()),
                    gained.rows,
                ),
            },
        };
        Ok((step, marks))
    }

    /// Whether a recompute may have seen rows that came after `marks`, and would add them again.
    fn has_grown(&self, cx: &NodeContext, marks: &[Mark]) -> Result<bool> {
        let later =
            self.increment.as_ref().ok().and_then(|_| self.inputs[0].between(marks[0].last, None));
        let Some(later) = later else { return Ok(false) };
        Ok(!cx.query(&format!("{} limit 1", later.rows_sql()))?.rows.is_empty())
    }
}
