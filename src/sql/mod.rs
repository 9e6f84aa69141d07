//! What can be told about SQL from its tokens alone.

pub mod jinja;
mod outline;
#[cfg(test)]
mod properties;
mod shape;
mod tokens;

use std::borrow::Cow;
use std::ops::Range;

pub use self::outline::{Input, Outline};
pub use self::shape::{Chain, Fold, Name, Output, dropped, inputs, view_body};
pub use self::tokens::is_word;
use self::tokens::{Token, TokenKind, tokens};

/// What running some SQL could do, from the mildest up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    /// There are only comments and white space.
    Nothing,
    Reads,
    WritesRows,
    /// It may change what exists, or the state of the connection.
    Other,
}

pub fn effect(sql: &str) -> Effect {
    statements(sql).iter().map(|tokens| statement_effect(tokens)).max().unwrap_or(Effect::Nothing)
}

fn statement_effect(tokens: &[Token<'_>]) -> Effect {
    const READS: [&str; 11] = [
        "select",
        "from",
        "values",
        "table",
        "describe",
        "desc",
        "show",
        "summarize",
        "pivot",
        "unpivot",
        "with",
    ];
    // Table functions that act even within a read-only transaction.
    const ACTIONS: [&str; 6] = [
        "enable_logging",
        "enable_profiling",
        "checkpoint",
        "force_checkpoint",
        "postgres_execute",
        "mysql_execute",
    ];
    const WRITES: [&str; 5] = ["insert", "update", "delete", "merge", "truncate"];
    let skipped = |token: &&Token<'_>| token.text == "(" || token.is_any(&["explain", "analyze"]);
    // A `with` clause may lead into a write, or hold one.
    let hidden_write = || {
        tokens.windows(3).any(|run| {
            matches!(run[0].text, "(" | ")")
                && (run[1].is_any(&["insert", "merge"]) && run[2].is_any(&["into", "or"])
                    || run[1].is_any(&["delete"]) && run[2].is_any(&["from"])
                    || run[1].is_any(&["update", "copy"])
                        && matches!(run[2].kind, TokenKind::Word | TokenKind::Quoted)
                        && !run[2].is_any(&["from", "as"]))
        })
    };
    let calls_action =
        || tokens.windows(2).any(|run| run[1].text == "(" && run[0].is_any(&ACTIONS));
    match tokens.iter().find(|token| !skipped(token)) {
        _ if calls_action() => Effect::Other,
        Some(first) if first.is_any(&READS) && !hidden_write() => Effect::Reads,
        Some(first) if first.is_any(&WRITES) || first.is_any(&READS) => Effect::WritesRows,
        _ => Effect::Other,
    }
}

/// Whether a transaction is open after `sql`, if `sql` itself opens or ends one.
pub fn leaves_transaction_open(sql: &str) -> Option<bool> {
    statements(sql).iter().rev().find_map(|tokens| match &tokens[0] {
        first if first.is_any(&["begin", "start"]) => Some(true),
        first if first.is_any(&["commit", "rollback", "end", "abort"]) => Some(false),
        _ => None,
    })
}

/// Whether `sql` is as short as `commit;`.
pub fn is_one_word(sql: &str) -> bool {
    tokens(sql).filter(|token| token.text != ";").count() == 1
}

pub fn starts_with(sql: &str, keyword: &str) -> bool {
    tokens(sql).next().is_some_and(|token| token.is_any(&[keyword]))
}

pub fn first_semicolon(sql: &str) -> Option<usize> {
    tokens(sql).find(|token| token.text == ";").map(|token| token.start)
}

/// The tokens of each statement that has any.
fn statements(sql: &str) -> Vec<Vec<Token<'_>>> {
    let all: Vec<_> = tokens(sql).collect();
    all.split(|token| token.text == ";").filter(|run| !run.is_empty()).map(<[_]>::to_vec).collect()
}

/// Where each statement is, from its first token to its last.
pub fn statement_spans(sql: &str) -> Vec<Range<usize>> {
    statements(sql).iter().map(|tokens| tokens[0].start..tokens[tokens.len() - 1].end()).collect()
}

/// The statement of a template that the byte `at` is in, or else follows, with its own tags.
pub fn statement_at(template: &str, at: usize) -> Range<usize> {
    let sql = jinja::mask(template);
    let ends = tokens(&sql).filter(|token| token.text == ";").map(|token| token.start);
    let (mut start, mut found) = (0, None);
    for end in ends.chain([sql.len()]) {
        let first = tokens(&sql[start..end]).next().map(|token| start + token.start);
        let line = first.map(|first| sql[..first].rfind('\n').map_or(0, |at| at + 1).max(start));
        if line.is_some_and(|line| line <= at || found.is_none()) {
            found = Some(start..end);
        }
        start = end + 1;
    }
    found.unwrap_or(0..template.len())
}

/// Whether `sql` is one statement that can stand in a `from` clause.
pub fn is_subquery(sql: &str) -> bool {
    effect(sql) == Effect::Reads && statements(sql).len() == 1 && !starts_with(sql, "explain")
}

/// Wherever `phrase` stands, puts spaces for its `nth` word, so that the rest keeps its place.
pub fn without_word<'a>(sql: &'a str, phrase: &[&str], nth: usize) -> Cow<'a, str> {
    let mut text = Cow::from(sql);
    for words in Vec::from_iter(tokens(sql)).windows(phrase.len()) {
        if words.iter().zip(phrase).all(|(word, wanted)| word.is_any(&[wanted])) {
            let word = words[nth];
            text.to_mut().replace_range(word.start..word.end(), &" ".repeat(word.text.len()));
        }
    }
    text
}

pub fn mentions(sql: &str, keywords: &[&str]) -> bool {
    tokens(sql).any(|token| token.is_any(keywords))
}

/// The word that the byte `at` is in or just after.
pub fn word_at(text: &str, at: usize) -> Range<usize> {
    let (before, after) = text.split_at(text.floor_char_boundary(at));
    before.trim_end_matches(is_word).len()..text.len() - after.trim_start_matches(is_word).len()
}

/// The statements that drop the row policies which `sql` creates.
pub fn dropping_policies(sql: &str) -> String {
    let dropping = |statement: &Vec<Token>| {
        let [create, policy, name, _on, table @ ..] = &statement[..] else { return None };
        let dots = table.iter().skip(1).step_by(2).take_while(|token| token.text == ".").count();
        let end = table.get(2 * dots)?.end();
        (create.is_any(&["create"]) && policy.is_any(&["policy"]))
            .then(|| format!("drop policy if exists {};", &sql[name.start..end]))
    };
    statements(sql).iter().filter_map(dropping).collect()
}

/// The byte just past a leading `with` or `with recursive`.
pub fn after_leading_with(sql: &str) -> Option<usize> {
    let mut tokens = tokens(sql);
    let with = tokens.next().filter(|token| token.is_any(&["with"]))?;
    let last = tokens.next().filter(|token| token.is_any(&["recursive"])).unwrap_or(with);
    Some(last.end())
}

/// The same text for two pieces of SQL that differ only in comments and white space.
pub fn essence(sql: &str) -> String {
    let mut essence = String::with_capacity(sql.len());
    let mut end = 0;
    for token in tokens(sql) {
        if token.start > end && !essence.is_empty() {
            essence.push(' ');
        }
        essence.push_str(token.text);
        end = token.end();
    }
    essence
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn effects_are_read_past_comments_and_strings() {
        for (sql, expected) in [
            ("-- drop table t\n/* a /* nested */ ; */", Effect::Nothing),
            ("(select ';drop table t', $x$;delete$x$, e'\\';drop');", Effect::Reads),
            ("with a as (select max(x) update from t) from a", Effect::Reads),
            ("with a as (select 1) delete from t", Effect::WritesRows),
            ("explain analyze insert into t values (1)", Effect::WritesRows),
            ("select 1; commit; drop table t", Effect::Other),
            ("copy t to 'f.csv'", Effect::Other),
            ("from enable_logging(storage_path = 'f')", Effect::Other),
        ] {
            assert_eq!(effect(sql), expected, "{sql}");
        }
    }

    #[test]
    fn the_statement_at_the_cursor_is_told_past_strings_and_tags() {
        let text = "select ';';\n\n{% set a = 'x;' %}\nselect {{ a }}; \n";
        let statement = |at| text[statement_at(text, at)].trim();
        assert_eq!([0, 11].map(statement), ["select ';'"; 2]);
        assert_eq!([33, text.len()].map(statement), ["{% set a = 'x;' %}\nselect {{ a }}"; 2]);
    }

    #[test]
    fn essence_ignores_only_comments_and_spacing() {
        assert_eq!(essence("-- why\nselect  1 /* one */ , '--  x'\n"), "select 1 , '--  x'");
        assert_ne!(essence("select 1 - -1"), essence("select 1 --1"));
    }

    #[test]
    fn leading_with_is_found_after_comments() {
        assert_eq!(after_leading_with("/**/ WITH recursive a"), Some(19));
        assert_eq!(after_leading_with("select 'with'"), None);
    }
}
