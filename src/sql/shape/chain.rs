//! Selects piled on one relation: each projects and filters, and the last may group.

use std::collections::HashSet;
use std::ops::Range;

use super::select::{Clauses, Expression, Fold, Item, TOO_MUCH, keys, row_wise};
use super::{Ctes, Name, identifier, is_identifier, leading_name, split_ctes};
use crate::sql::outline::{Piece, pieces};
use crate::sql::tokens::{Token, tokens};

/// A column of a grouped query.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Output {
    Key,
    Fold(Fold),
}

pub struct Chain {
    sql: String,
    pub base: Name,
    base_span: Range<usize>,
    /// The name that the query knows the base by, unless it gives an alias.
    implied_alias: Option<String>,
    /// The outermost first.
    layers: Vec<Layer>,
}

#[derive(Default)]
struct Layer {
    items: Vec<Item>,
    /// The identifiers of its `where` and `group by`.
    mentions: Vec<String>,
    /// What it calls the relation that it reads.
    alias: Option<String>,
    /// The expressions of its `group by`.
    keys: Vec<Expression>,
}

impl Chain {
    pub fn of(sql: &str) -> Result<Self, String> {
        let all: Vec<_> = tokens(sql).collect();
        let base = Name { written: String::new(), parts: Vec::new() };
        let (base_span, implied_alias, layers) = Default::default();
        let mut chain = Self { sql: sql.to_owned(), base, base_span, implied_alias, layers };
        chain.descend(&all, Vec::new())?;
        // What only hands on all rows and columns, as in `select * from final`, does not count.
        while chain.layers.len() > 1 && chain.layers[0].hands_on() {
            chain.layers.remove(0);
        }
        if chain.layers[1..].iter().any(Layer::groups) {
            return Err("it works on groups after making them".to_owned());
        }
        Ok(chain)
    }

    fn descend<'a>(&mut self, query: &'a [Token<'a>], mut ctes: Ctes<'a>) -> Result<(), String> {
        let level = pieces(query);
        if let [Piece { inside: Some(inside), .. }] = level[..] {
            return self.descend(inside, ctes);
        }
        let (own, level) = split_ctes(&level)?;
        ctes.extend(own);
        let Clauses { select, from, filter, group } = Clauses::of(level)?;
        let items = select.split(|piece| piece.is_any(&[","])).filter(|item| !item.is_empty());
        let mut layer = Layer {
            items: items.map(Item::of).collect::<Result<_, _>>()?,
            keys: keys(group)?,
            ..Layer::default()
        };
        layer.mentions = [row_wise(filter)?, layer.keys.concat()].concat();

        let (inner, name, rest) = match from.first().and_then(|piece| piece.inside) {
            Some(inside) => (Some(inside), None, &from[1..]),
            None => {
                let (name, span, rest) = leading_name(&self.sql, from).ok_or(TOO_MUCH)?;
                let last = from[from.len() - rest.len() - 1].first;
                let cte = ctes.iter().rposition(
                    |(cte, _)| matches!(&name.parts[..], [only] if only.to_lowercase() == *cte),
                );
                (self.base, self.base_span) = (name, span);
                self.implied_alias = rest.is_empty().then(|| last.text.to_owned());
                (cte.and_then(|at| ctes.drain(at..).next()).map(|(_, body)| body), Some(last), rest)
            }
        };
        let alias = match rest {
            [] => name,
            [alias] => Some(alias.first),
            [keyword, alias] if keyword.is_any(&["as"]) => Some(alias.first),
            _ if rest.iter().any(|piece| piece.is_any(&["join", ","])) => {
                return Err("it joins".to_owned());
            }
            _ => return Err(TOO_MUCH.to_owned()),
        };
        if alias.is_some_and(|alias| !is_identifier(&alias)) {
            return Err(TOO_MUCH.to_owned());
        }
        layer.alias = alias.as_ref().map(identifier);
        self.layers.push(layer);
        inner.map_or(Ok(()), |inner| self.descend(inner, ctes))
    }

    /// The same query over `rows`, another query, in place of its base.
    pub fn over(&self, rows: &str) -> String {
        let alias = self.implied_alias.as_ref().map(|alias| format!(" as {alias}"));
        let (before, after) = (&self.sql[..self.base_span.start], &self.sql[self.base_span.end..]);
        format!("{before}(\n{rows}\n){}{after}", alias.unwrap_or_default())
    }

    /// What each column is, if the query groups. `columns` are those of the base.
    pub fn outputs(&self, columns: &[&str]) -> Result<Option<Vec<Output>>, String> {
        let top = &self.layers[0];
        if !top.groups() {
            return Ok(None);
        }
        let (folds, plain): (Vec<_>, Vec<_>) = top.items.iter().partition(|it| it.fold.is_some());
        let inner = self.layers[1..].iter().flat_map(|layer| &layer.items);
        // Such a name means the input's column, even where an output has it too.
        let is_input = |name: &String| {
            columns.iter().any(|column| column.to_lowercase() == *name)
                || inner.clone().any(|item| match &item.name {
                    Some(own) => own == name,
                    None => item.expression.contains(name),
                })
        };
        let is_shown = |key: &Expression| match &key[..] {
            [word] if word == "all" || word.parse::<usize>().is_ok() => true,
            [name] if !is_input(name) => plain.iter().any(|it| it.name.as_ref() == Some(name)),
            _ => {
                plain.iter().any(|item| unqualified(&item.expression, top) == unqualified(key, top))
            }
        };
        if !top.keys.iter().all(is_shown) || plain.iter().any(|item| item.is_star) {
            return Err("it groups by something that it does not select".to_owned());
        }
        let mut results = folds.iter().filter_map(|item| item.name.as_ref());
        if results.any(|name| plain.iter().any(|item| item.expression.contains(name))) {
            return Err("it computes with the result of an aggregate".to_owned());
        }
        Ok(Some(top.items.iter().map(|item| item.fold.map_or(Output::Key, Output::Fold)).collect()))
    }

    /// Those of the base's `columns` on which the result may depend.
    pub fn uses<'a>(&self, columns: &[&'a str]) -> Vec<&'a str> {
        let (mut wanted, mut wants_all) = (HashSet::new(), true);
        for layer in &self.layers {
            let takes_every_item = wants_all;
            wants_all &= layer.items.iter().any(|item| item.is_star);
            let mut used = vec![&layer.mentions];
            wanted.extend(&layer.mentions);
            // Backwards, since an item may use those before it.
            for item in layer.items.iter().rev() {
                if takes_every_item || item.name.as_ref().is_none_or(|name| wanted.contains(name)) {
                    wanted.extend(&item.expression);
                    used.push(&item.expression);
                }
            }
            wants_all |= used.into_iter().any(|expression| layer.takes_whole_rows(expression));
        }
        let is_used = |column: &&str| {
            wants_all || column.contains('"') || wanted.contains(&column.to_lowercase())
        };
        columns.iter().copied().filter(is_used).collect()
    }
}

/// `t.day` and `day` are the same, where there is only `t`.
fn unqualified<'a>(expression: &'a [String], layer: &Layer) -> &'a [String] {
    match expression {
        [table, dot, _] if dot == "." && layer.alias.as_ref() == Some(table) => &expression[2..],
        other => other,
    }
}

impl Layer {
    fn groups(&self) -> bool {
        !self.keys.is_empty() || self.items.iter().any(|item| item.fold.is_some())
    }

    fn hands_on(&self) -> bool {
        self.mentions.is_empty() && matches!(&self.items[..], [only] if only.expression == ["*"])
    }

    /// Whether an expression reaches columns without naming them: `to_json(t)`, `#1`, `row(t.*)`.
    fn takes_whole_rows(&self, expression: &[String]) -> bool {
        let word = |at: usize| expression.get(at).map_or("", String::as_str);
        (0..expression.len()).any(|at| {
            word(at) == "#"
                || self.alias.as_deref() == Some(word(at)) && word(at + 1) != "."
                || at > 1 && [word(at), word(at + 1)] == [".", "*"]
                || [word(at), word(at + 1)] == ["(", "*"] && word(at.saturating_sub(1)) != "count"
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const COLUMNS: [&str; 4] = ["id", "k", "x", "note"];

    /// The outputs, then the columns used.
    fn judge(sql: &str) -> String {
        let verdict = Chain::of(sql).and_then(|chain| {
            let outputs = chain.outputs(&COLUMNS)?.map(|outputs| format!("{outputs:?} "));
            Ok(outputs.unwrap_or_default() + &chain.uses(&COLUMNS).join(","))
        });
        verdict.unwrap_or_else(|why| why)
    }

    #[test]
    fn projections_filters_and_folds_are_understood() {
        for (sql, expected) in [
            ("select id, x * 2 as y from t where k in (1, 2) order by id", "id,k,x"),
            ("select * from t", "id,k,x,note"),
            ("select to_json(t) from t", "id,k,x,note"),
            (
                "select count(*) n, max(x) filter (where id > 1) from t",
                "[Fold(Count), Fold(Max)] id,x",
            ),
            ("select k % 2 as odd, sum(x) as x from t group by odd", "[Key, Fold(Sum)] k,x"),
            ("select o.k, min(x) from s.t as o group by k", "[Key, Fold(Min)] k,x"),
            (
                "with a as (select * from t), b as (select id, k as kind, note, x + 1 as y from a),
                final as (select kind, sum(y) from b group by 1) select * from final",
                "[Key, Fold(Sum)] k,x",
            ),
        ] {
            assert_eq!(judge(sql), expected, "{sql}");
        }
    }

    #[test]
    fn anything_else_is_refused_with_the_reason() {
        for (sql, expected) in [
            ("select 1 from a join b using (k)", "it joins"),
            ("select distinct k from t", "it uses `distinct`"),
            ("select k, avg(x) from t group by k", "it uses `avg`"),
            ("select sum(x) over () from t", "it uses `over`"),
            ("select count(distinct x) from t", "it aggregates `distinct` values"),
            ("select k from t group by k having k > 1", "it uses `having`"),
            ("select * from t order by x limit 3", "it uses `limit`"),
            ("select k from t union all select k from t", "it uses `union`"),
            ("select k from t where x > (select min(x) from t)", "it has a subquery"),
            ("select k, count(*) from t group by rollup (k)", "it uses `rollup`"),
            ("select sum(x) + 1 from t", "it computes with the result of an aggregate"),
            ("select sum(x) as s, s * 2 from t", "it computes with the result of an aggregate"),
            ("select sum(x) from t group by k", "it groups by something that it does not select"),
            (
                "select k % 2 as k, sum(x) from t group by k",
                "it groups by something that it does not select",
            ),
            (
                "select * from (select k from t group by k) where k > 1",
                "it works on groups after making them",
            ),
        ] {
            assert_eq!(judge(sql), expected, "{sql}");
        }
    }

    #[test]
    fn the_base_is_replaced_under_its_own_name() {
        let chain = Chain::of(r#"with t as (select t.k from "s"."t") select * from t"#).unwrap();
        assert_eq!(
            chain.over("NEW"),
            "with t as (select t.k from (\nNEW\n) as \"t\") select * from t"
        );
    }
}
