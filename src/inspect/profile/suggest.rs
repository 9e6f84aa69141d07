//! Tests that a column passes today, and does not have yet.

use std::fmt;

use serde_json::{Value as Json, json};

use super::Profile;
use crate::diagnostic::Result;
use crate::inspect::Reader;
use crate::project::NodeIndex;
use crate::warehouse::{SqlType, quote_identifier};

/// A list of values is worth fixing only if each is repeated about this often.
const ROWS_PER_VALUE: u64 = 3;

#[derive(Clone, Debug, PartialEq)]
pub enum Suggestion {
    Unique,
    NotNull,
    AcceptedValues(Vec<String>),
    /// `to` is a call of `ref` or `source`.
    Relationships {
        to: String,
        field: String,
    },
}

impl Suggestion {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Unique => "unique",
            Self::NotNull => "not_null",
            Self::AcceptedValues(_) => "accepted_values",
            Self::Relationships { .. } => "relationships",
        }
    }

    /// Its entry under `data_tests`.
    pub(super) fn entry(&self) -> Json {
        match self {
            Self::Unique | Self::NotNull => json!(self.name()),
            // dbt puts each value between quotes as it is.
            Self::AcceptedValues(values) => {
                let values: Vec<_> = values.iter().map(|value| value.replace('\'', "''")).collect();
                json!({self.name(): {"arguments": {"values": values}}})
            }
            Self::Relationships { to, field } => {
                json!({self.name(): {"arguments": {"to": to, "field": field}}})
            }
        }
    }
}

impl fmt::Display for Suggestion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())?;
        match self {
            Self::Unique | Self::NotNull => Ok(()),
            Self::AcceptedValues(values) => write!(f, " {}", values.join(", ")),
            Self::Relationships { to, field } => write!(f, " to {to}.{field}"),
        }
    }
}

/// `profile` must be of all the node's rows.
pub fn suggest(reader: &Reader, node: NodeIndex, profile: &Profile) -> Result<Vec<Suggestion>> {
    let (project, present) = (reader.project(), profile.rows - profile.nulls);
    if present == 0 {
        return Ok(Vec::new());
    }
    let is_unique = profile.distinct == present && present > 1;
    let mut values: Vec<_> = profile.top.iter().map(|(value, _)| value.clone()).collect();
    values.sort();
    // dbt would run a value that looks like Jinja or like a call.
    let is_list = profile.column.sql_type() == SqlType::Text
        && values.len() as u64 == profile.distinct
        && present >= ROWS_PER_VALUE * profile.distinct
        && !values.iter().any(|value| value.contains(['{', '(']));
    let candidates = [
        is_unique.then_some(Suggestion::Unique),
        (profile.nulls == 0).then_some(Suggestion::NotNull),
        is_list.then_some(Suggestion::AcceptedValues(values)),
        parent_key(reader, node, profile, is_unique)?,
    ];
    let tests = project.graph.children(node).map(|child| &project.nodes[child]);
    let own = tests
        .filter(|test| project.subject_of(test) == Some(node))
        .filter_map(|test| test.generic_test());
    let own: Vec<_> = own
        .filter(|test| {
            test.column
                .as_ref()
                .is_some_and(|column| profile.column.is_named(column.trim_matches('"')))
        })
        .collect();
    Ok(candidates
        .into_iter()
        .flatten()
        .filter(|suggestion| own.iter().all(|test| test.name != suggestion.name()))
        .collect())
}

/// Another node's tested key that has this column's name, and all of its values.
fn parent_key(
    reader: &Reader,
    node: NodeIndex,
    profile: &Profile,
    is_unique: bool,
) -> Result<Option<Suggestion>> {
    let (project, column) = (reader.project(), profile.column.name.to_lowercase());
    let (below, above) = (
        project.graph.descendants([node], usize::MAX),
        project.graph.ancestors([node], usize::MAX),
    );
    let cx = reader.context(&project.nodes[node]);
    for (test, tested) in project.nodes.iter().filter_map(|node| Some((node.generic_test()?, node)))
    {
        let Some(field) = test.column.as_deref().filter(|_| test.name == "unique") else {
            continue;
        };
        // `customer_id` may also mean the `id` of `stg_customers`.
        let owns = |entity: &str| field == "id" && test.subject.name().contains(entity);
        let Some(other) = project.subject_of(tested) else { continue };
        let is_related =
            field.eq_ignore_ascii_case(&column) || column.strip_suffix("_id").is_some_and(owns);
        if !is_related
            || other == node
            || below.contains(&other)
            || is_unique && !above.contains(&other)
        {
            continue;
        }
        let (name, ours, theirs) =
            (quote_identifier(&profile.column.name), cx.relation_of(node)?, cx.relation_of(other)?);
        let orphans = format!(
            "select count(*) from {ours} \
            where {name} not in (select {field} from {theirs} where {field} is not null)"
        );
        if reader.session.run(&orphans, 1).is_ok_and(|found| found.count() == Some(0)) {
            return Ok(Some(Suggestion::Relationships {
                to: test.subject.to_string(),
                field: field.to_owned(),
            }));
        }
    }
    reader.session.cancel.check().map(|()| None)
}
