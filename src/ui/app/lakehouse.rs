//! Versions of tables, and the built-in operations.

use jiff::Timestamp;

use super::App;
use crate::engine::protocol::{
    KeptVersion, LakehouseNews, LakehouseRequest, Level, Operation, Probe, Request, Shelf,
};
use crate::ui::command::{Command, Upkeep};
use crate::ui::panes::results::View;
use crate::ui::parts::text;
use crate::ui::popups::picker::{Choice, LakehousePick, Pick};
use crate::ui::popups::{Decision, Listing};

fn request(operation: Operation) -> Request {
    Request::Lakehouse(LakehouseRequest::Operate(operation))
}

fn choice(label: impl Into<String>, detail: impl Into<String>, pick: LakehousePick) -> Choice {
    Choice { label: label.into(), detail: detail.into(), pick: Pick::Lakehouse(pick) }
}

impl App {
    /// How far a dynamic table may be behind its inputs.
    pub fn lag(&self, node: usize) -> Option<String> {
        let node = Some(self.project.node(node)).filter(|it| it.materialized == "dynamic_table")?;
        let lag = Timestamp::now().duration_since(*self.project.current_at.get(&node.id)?);
        let ago = text::ago(lag.try_into().unwrap_or_default());
        Some(format!("lag {}", ago.strip_suffix(" ago").unwrap_or("<1m")))
    }

    pub(super) fn keep_up(&mut self, upkeep: Upkeep) {
        let list = |shelf| Request::Lakehouse(LakehouseRequest::ListVersions(shelf));
        let node = self.subject_id();
        match (upkeep, node.zip(self.subject_name())) {
            (Upkeep::History, _) => self.send(list(Shelf::All)),
            (Upkeep::Undrop, _) => self.send(list(Shelf::Dropped)),
            (Upkeep::UsePool, _) => self.send(Request::Lakehouse(LakehouseRequest::ListPools)),
            (_, None) => {}
            (Upkeep::Versions, Some((node, _))) => self.send(list(Shelf::Of(node))),
            (Upkeep::Refresh, Some((_, model))) => {
                self.send(Request::Lakehouse(LakehouseRequest::Refresh(model)))
            }
            (Upkeep::Drop, Some((_, relation))) => {
                let text = format!(
                    "{relation} will be dropped from the warehouse. Unless its `time_travel` is off, \
                    a copy is kept for undrop."
                );
                self.ask(
                    "Drop it?",
                    text,
                    Decision::Send(request(Operation::Drop { relation, kind: None })),
                );
            }
        }
    }

    pub(super) fn optimize(&mut self, condition: &str) {
        let Some(relation) = self.subject_name() else { return };
        let condition = (!condition.is_empty()).then(|| condition.to_owned());
        self.send(request(Operation::Optimize { relation, condition }));
    }

    pub(super) fn on_lakehouse_news(&mut self, news: LakehouseNews) {
        match news {
            LakehouseNews::CurrentAt(times) => self.project.current_at.extend(times),
            LakehouseNews::Operated(Ok(done)) => {
                self.probes.version += 1;
                self.report(done);
            }
            LakehouseNews::Operated(Err(error)) | LakehouseNews::Versions(_, Err(error)) => {
                self.log(Level::Error, error.to_string())
            }
            LakehouseNews::Versions(shelf, Ok(versions)) => self.list_versions(&shelf, versions),
            LakehouseNews::Pools(pools) if pools.is_empty() => {
                self.tell("The target has no `vclusters` in profiles.yml")
            }
            LakehouseNews::Pools(mut pools) => {
                if pools.iter().all(|(name, _)| name != "default") {
                    pools.push(("default".to_owned(), "as the profile says".to_owned()));
                }
                let choose = |(name, allows): (String, String)| {
                    choice(
                        name.clone(),
                        allows,
                        LakehousePick::Operate(Operation::UsePool { name }),
                    )
                };
                let choices = pools.into_iter().map(choose).collect();
                self.pick("Run what names no vcluster on", Listing::Short, choices);
            }
        }
    }

    fn list_versions(&mut self, shelf: &Shelf, versions: Vec<KeptVersion>) {
        let Some(first) = versions.first() else {
            return self.tell(match shelf {
                Shelf::Of(_) => "No versions of it are kept: `time_travel: 7d` would keep them",
                Shelf::All => "No versions of any table are kept",
                Shelf::Dropped => "Nothing that was dropped is kept",
            });
        };
        let title = match shelf {
            Shelf::Of(_) => format!("Versions of {}", first.table),
            Shelf::All => "Versions of all tables".to_owned(),
            Shelf::Dropped => "Undrop".to_owned(),
        };
        let entry = |version: KeptVersion| {
            let size = version.rows.map_or("a view".to_owned(), |rows| text::counted(rows, "row"));
            let since = version.since.split('.').next().unwrap_or_default();
            let (table, number, cause) = (&version.table, version.number, version.cause);
            match shelf {
                Shelf::Dropped => {
                    let undrop = Operation::Undrop { relation: version.relation.clone() };
                    choice(table, size, LakehousePick::Operate(undrop))
                }
                Shelf::Of(_) => choice(
                    format!("{number:>3}  {since}  {cause}"),
                    size,
                    LakehousePick::Version(version.clone().into()),
                ),
                Shelf::All => choice(
                    format!("{since}  {table}, version {number}"),
                    size,
                    LakehousePick::Version(version.clone().into()),
                ),
            }
        };
        self.pick(&title, Listing::Short, versions.into_iter().map(entry).collect());
    }

    pub(super) fn choose_in_lakehouse(&mut self, pick: LakehousePick) {
        match pick {
            LakehousePick::Version(it) => {
                let choices = [
                    Some(choice("View its rows", "", LakehousePick::View(it.clone()))),
                    it.node
                        .as_ref()
                        .map(|_| choice("Diff it with now", "", LakehousePick::Diff(it.clone()))),
                    Some(choice("Restore it", "asks first", LakehousePick::Restore(it.clone()))),
                ];
                let title = format!("Version {} of {}", it.number, it.table);
                self.pick(&title, Listing::Short, choices.into_iter().flatten().collect());
            }
            LakehousePick::View(it) => {
                self.browse(format!("{}, version {}", it.table, it.number), it.query);
                self.perform(Command::Show(View::Rows));
            }
            LakehousePick::Diff(it) => {
                let Some(node) = it.node else { return };
                self.choose(&Pick::Node(node.clone()));
                self.show_comparison(Probe::Version { node, number: it.number });
                self.perform(Command::Show(View::Diff));
                self.tell(format!("From version {} of {} to now", it.number, it.table));
            }
            LakehousePick::Restore(it) => {
                let text = format!(
                    "{} will hold the rows of version {}, from {}. What it holds now is kept.",
                    it.table, it.number, it.since
                );
                let restore = Operation::Restore { relation: it.relation, version: it.number };
                self.ask("Restore it?", text, Decision::Send(request(restore)));
            }
            LakehousePick::Operate(operation) => self.send(request(operation)),
        }
    }
}
