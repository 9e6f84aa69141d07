//! Brings a table up to date from only the rows that its one input has gained.

use super::inputs::Inputs;
use crate::compile::NodeContext;
use crate::sql::{Chain, Fold, Output};
use crate::warehouse::{Column, SqlType, quote_identifier};

pub struct Increment {
    chain: Chain,
    /// The query's own.
    columns: Vec<Column>,
    /// What each column is, if the query groups.
    outputs: Option<Vec<Output>>,
    /// The columns of the input on which the result may depend.
    pub used: Vec<Column>,
}

impl Increment {
    /// Fails with the reason why the query has to be run whole.
    pub fn of(cx: &NodeContext, query: &str, inputs: &Inputs) -> Result<Self, String> {
        let chain = inputs.chain(query)?;
        let [(table, input)] = &inputs.tables[..] else {
            return Err("it reads several tables".to_owned());
        };
        let names: Vec<_> = input.iter().map(|column| column.name.as_str()).collect();
        let (outputs, used) = (chain.outputs(&names)?, chain.uses(&names));
        let used = input.iter().filter(|it| used.contains(&it.name.as_str())).cloned().collect();

        let describe = |query: &str| cx.session().with(|it| it.describe(query)).ok();
        let columns = describe(&chain.over(&format!("select * from {table}")))
            .filter(|columns| inputs.views.is_empty() || Some(columns) == describe(query).as_ref())
            .filter(|columns| outputs.as_ref().is_none_or(|it| it.len() == columns.len()))
            .ok_or("its query cannot be run on some of the rows")?;
        let sums_floats = outputs.iter().flatten().zip(&columns).find(|(output, column)| {
            **output == Output::Fold(Fold::Sum)
                && matches!(column.sql_type(), SqlType::Real | SqlType::Double)
        });
        if let Some((_, column)) = sums_floats {
            return Err(format!(
                "`{}` is a floating-point sum, which depends on its order (a decimal would not)",
                column.name
            ));
        }
        Ok(Self { chain, columns, outputs, used })
    }

    /// Whether a table with these columns holds the query's values as they are.
    pub fn fits(&self, stored: &[Column]) -> bool {
        let is_alike =
            |(a, b): (&Column, &Column)| a.is_named(&b.name) && a.sql_type() == b.sql_type();
        stored.len() == self.columns.len() && stored.iter().zip(&self.columns).all(is_alike)
    }

    /// The one statement that takes in `gained`, a query for the input's new rows.
    pub fn statement(&self, cx: &NodeContext, stored: &[Column], gained: &str) -> String {
        let (table, delta) = (&cx.node().relation, self.chain.over(gained));
        let Some(outputs) = &self.outputs else {
            return format!("insert into {table} select * from (\n{delta}\n) as gained");
        };
        let names: Vec<_> = stored.iter().map(|column| quote_identifier(&column.name)).collect();
        let (mut keys, mut updates) = (Vec::new(), Vec::new());
        for (name, output) in names.iter().zip(outputs) {
            let (old, new) = (format!("kept.{name}"), format!("gained.{name}"));
            match output {
                Output::Key => keys.push(cx.session().dialect.lakehouse().same(&old, &new)),
                Output::Fold(fold) => {
                    updates.push(format!("{name} = {}", combine(*fold, &old, &new)))
                }
            }
        }
        let keys = if keys.is_empty() { "true".to_owned() } else { keys.join(" and ") };
        let update = match updates.is_empty() {
            true => String::new(),
            false => format!("when matched then update set {}", updates.join(", ")),
        };
        let values: Vec<_> = names.iter().map(|name| format!("gained.{name}")).collect();
        let (names, values) = (names.join(", "), values.join(", "));
        format!(
            "merge into {table} as kept using (\n{delta}\n) as gained ({names}) on {keys}
            {update} when not matched then insert ({names}) values ({values})"
        )
    }
}

fn combine(fold: Fold, old: &str, new: &str) -> String {
    // A value that differs from itself is a NaN, on an engine whose `min` and `max` pass over it.
    let pick = |sign| {
        format!(
            "case when {new} is not null and ({old} is null or {old} <> {old} or {new} {sign} {old}) \
            then {new} else {old} end"
        )
    };
    match fold {
        Fold::Count => format!("{old} + {new}"),
        Fold::Sum => format!("coalesce({old} + {new}, {old}, {new})"),
        Fold::Min => pick("<"),
        Fold::Max => pick(">"),
    }
}
