//! The text of `explain analyze`, which Trino gives in no other form, as a tree.

use std::collections::HashMap;
use std::iter::Peekable;
use std::time::Duration;
use std::vec::IntoIter;

use crate::warehouse::Operator;

/// Operators in the order of the text, each with its indentation.
type Outline = Vec<(usize, Operator)>;

/// A plan is a list of fragments, each a tree whose leaves may read later fragments.
pub fn parse(text: &str) -> Option<Operator> {
    let fragments: Vec<_> = text.split("\nFragment ").skip(1).filter_map(fragment).collect();
    let first = fragments.first()?.0;
    take(first, &mut fragments.into_iter().collect())
}

fn fragment(text: &str) -> Option<(&str, Outline)> {
    let (mut outline, mut lines) = (Outline::new(), text.lines().peekable());
    while let Some(line) = lines.next() {
        let said = unadorned(line);
        if lines.peek().is_some_and(|next| unadorned(next).starts_with("Layout: ")) {
            let (name, detail) = said.split_once('[').unwrap_or((said, ""));
            let detail = detail.strip_suffix(']').unwrap_or(detail).to_owned();
            let indent = line.chars().count() - said.chars().count();
            outline.push((indent, Operator { name: spaced(name), detail, ..Operator::default() }));
        } else if let Some(((_, operator), figures)) =
            outline.last_mut().zip(said.strip_prefix("CPU: "))
        {
            let rows = figures.split_once("Output: ").and_then(|it| first_word(it.1).parse().ok());
            operator.rows = rows.unwrap_or(0);
            operator.elapsed = duration(first_word(figures)).unwrap_or_default();
        }
    }
    Some((text.split_once(' ')?.0, outline))
}

fn take(id: &str, fragments: &mut HashMap<&str, Outline>) -> Option<Operator> {
    tree(&mut fragments.remove(id)?.into_iter().peekable(), fragments)
}

fn tree(
    outline: &mut Peekable<IntoIter<(usize, Operator)>>,
    fragments: &mut HashMap<&str, Outline>,
) -> Option<Operator> {
    let (indent, mut operator) = outline.next()?;
    while outline.peek().is_some_and(|(next, _)| *next > indent) {
        operator.inputs.extend(tree(outline, fragments));
    }
    if let Some(ids) = operator.detail.strip_prefix("sourceFragmentIds = [") {
        let ids = ids.trim_end_matches(']').split(", ");
        operator.inputs.extend(ids.filter_map(|id| take(id, fragments)));
        operator.detail.clear();
    }
    Some(operator)
}

fn unadorned(line: &str) -> &str {
    line.trim_start_matches([' ', '│', '├', '└', '─'])
}

fn first_word(text: &str) -> &str {
    text.split(' ').next().unwrap_or_default()
}

/// `InnerJoin` becomes `inner join`.
fn spaced(name: &str) -> String {
    let letter = |it: char| it.is_uppercase().then_some(' ').into_iter().chain(it.to_lowercase());
    name.chars().flat_map(letter).collect::<String>().trim().to_owned()
}

fn duration(text: &str) -> Option<Duration> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic)?);
    let units = [
        ("ns", 1e-9),
        ("us", 1e-6),
        ("ms", 1e-3),
        ("s", 1.0),
        ("m", 60.0),
        ("h", 3600.0),
        ("d", 86400.0),
    ];
    let (_, seconds) = units.into_iter().find(|(name, _)| *name == unit)?;
    Duration::try_from_secs_f64(number.parse::<f64>().ok()? * seconds).ok()
}
