//! Syntax colours, worked out by syntect on a thread of its own.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;
use std::thread;

use crossbeam_channel::{Sender, unbounded};
use syntect::parsing::{
    ParseState, Scope, ScopeStack, SyntaxDefinition, SyntaxSet, SyntaxSetBuilder,
};

use crate::engine::protocol::FilePath;

const SYNTAXES: [&str; 3] = [
    include_str!("syntaxes/jinja.sublime-syntax"),
    include_str!("syntaxes/sql.sublime-syntax"),
    include_str!("syntaxes/yaml.sublime-syntax"),
];

/// Longer lines are data rather than code, and stay plain.
const LONGEST_LINE: usize = 4000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Sql,
    Yaml,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token {
    Keyword,
    Type,
    Function,
    String,
    Constant,
    Comment,
    Operator,
    Jinja,
    Key,
}

impl Token {
    /// In order, each with its name in syntaxes and themes.
    pub const ALL: [(Self, &str); 9] = [
        (Self::Keyword, "keyword"),
        (Self::Type, "type"),
        (Self::Function, "function"),
        (Self::String, "string"),
        (Self::Constant, "constant"),
        (Self::Comment, "comment"),
        (Self::Operator, "operator"),
        (Self::Jinja, "jinja"),
        (Self::Key, "key"),
    ];
}

#[derive(Debug)]
pub struct Job {
    pub path: FilePath,
    pub language: Language,
    pub lines: Vec<String>,
}

#[derive(Debug)]
pub struct Highlighted {
    pub path: FilePath,
    pub lines: Vec<Arc<ColouredLine>>,
}

#[derive(Debug, PartialEq)]
pub struct ColouredLine {
    text: String,
    /// The byte at which each run starts, in order.
    runs: Vec<(usize, Option<Token>)>,
}

impl ColouredLine {
    pub fn token_at(&self, byte: usize) -> Option<Token> {
        self.runs[..self.runs.partition_point(|&(start, _)| start <= byte)].last()?.1
    }
}

/// The colours for `lines[row]` among those of an earlier text, which bridge the moment until
/// newer ones arrive. Only the edited line may be off.
pub fn colours_for<'a>(
    colours: &'a [Arc<ColouredLine>],
    lines: &[String],
    row: usize,
) -> Option<&'a ColouredLine> {
    let unchanged = counterparts(colours, lines.len(), row).find(|old| old.text == lines[row]);
    unchanged.or(colours.get(row)).map(Arc::as_ref)
}

/// Where a row of a text of `length` lines was in `old`, if it is above or below a single edit.
fn counterparts<T>(old: &[T], length: usize, row: usize) -> impl Iterator<Item = &T> {
    [Some(row), (row + old.len()).checked_sub(length)].into_iter().filter_map(|row| old.get(row?))
}

/// Starts the thread, which ends when the sender is dropped.
pub fn spawn(deliver: impl Fn(Highlighted) + Send + 'static) -> Sender<Job> {
    let (sender, jobs) = unbounded::<Job>();
    thread::spawn(move || {
        let mut highlighters = [Some(Highlighter::new()), None];
        while let Ok(job) = jobs.recv() {
            let queued = std::iter::once(job).chain(jobs.try_iter());
            let newest: HashMap<_, _> = queued.map(|job| (job.path.clone(), job)).collect();
            for job in newest.into_values() {
                // Each remembers its last text, so the two that are in view do not share one.
                let is_compiled = &*job.path == super::Compiled::PATH;
                deliver(
                    highlighters[usize::from(is_compiled)]
                        .get_or_insert_with(Highlighter::new)
                        .run(job),
                );
            }
        }
    });
    sender
}

pub struct Highlighter {
    syntaxes: SyntaxSet,
    scopes: Vec<(Scope, Token)>,
    /// The last job's lines. One is parsed again only if its text or its starting state changed.
    previous: Vec<Parsed>,
}

type State = Rc<(ParseState, ScopeStack)>;

#[derive(Clone)]
struct Parsed {
    before: State,
    after: State,
    line: Arc<ColouredLine>,
}

impl Highlighter {
    pub fn new() -> Self {
        let mut builder = SyntaxSetBuilder::new();
        let load = |source| SyntaxDefinition::load_from_str(source, false, None).ok();
        SYNTAXES.into_iter().filter_map(load).for_each(|syntax| builder.add(syntax));
        let scope = |(token, name)| Some((Scope::new(name).ok()?, token));
        let scopes = Token::ALL.into_iter().filter_map(scope).collect();
        Self { syntaxes: builder.build(), scopes, previous: Vec::new() }
    }

    pub fn run(&mut self, Job { path, language, lines }: Job) -> Highlighted {
        let name = match language {
            Language::Sql => "SQL",
            Language::Yaml => "YAML",
        };
        let Some(syntax) = self.syntaxes.find_syntax_by_name(name) else {
            return Highlighted { path, lines: Vec::new() };
        };
        let mut state = Rc::new((ParseState::new(syntax), ScopeStack::new()));
        let length = lines.len();
        let mut parsed = Vec::with_capacity(length);
        for (row, text) in lines.into_iter().enumerate() {
            let known = counterparts(&self.previous, length, row)
                .find(|old| old.line.text == text && old.before == state);
            let line = known.cloned().unwrap_or_else(|| self.parse(text, state));
            state = Rc::clone(&line.after);
            parsed.push(line);
        }
        self.previous = parsed;
        Highlighted { path, lines: self.previous.iter().map(|it| Arc::clone(&it.line)).collect() }
    }

    fn parse(&self, text: String, before: State) -> Parsed {
        let (mut parser, mut stack) = (*before).clone();
        let token = |stack: &ScopeStack| {
            let innermost = stack.as_slice().last()?;
            self.scopes.iter().find(|(scope, _)| scope == innermost).map(|&(_, token)| token)
        };
        let mut runs = vec![(0, token(&stack))];
        if text.len() <= LONGEST_LINE {
            for (byte, change) in parser.parse_line(&text, &self.syntaxes).unwrap_or_default() {
                if stack.apply(&change).is_ok() {
                    runs.push((byte, token(&stack)));
                }
            }
        }
        Parsed {
            before,
            after: Rc::new((parser, stack)),
            line: Arc::new(ColouredLine { text, runs }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(
        highlighter: &mut Highlighter,
        language: Language,
        text: &str,
    ) -> Vec<Arc<ColouredLine>> {
        let lines = text.lines().map(str::to_owned).collect();
        highlighter.run(Job { path: "a".into(), language, lines }).lines
    }

    /// Each line above the initials of its tokens.
    fn annotate(language: Language, text: &str) -> String {
        let initial =
            |token| Token::ALL.iter().find(|it| Some(it.0) == token).map_or(" ", |it| &it.1[..1]);
        let lines = run(&mut Highlighter::new(), language, text).into_iter().map(|line| {
            let initials: String =
                (0..line.text.len()).map(|at| initial(line.token_at(at))).collect();
            format!("{}\n{}\n", line.text, initials.trim_end())
        });
        lines.collect()
    }

    #[test]
    fn sql_with_jinja() {
        let sql = "SELECT sum(x)::int, 'a{{ var(\"b\") }}c', selected -- why\n{# two\nlines #} from {{ ref('t') }} {% if x %} limit 10";
        insta::assert_snapshot!(annotate(Language::Sql, sql));
    }

    #[test]
    fn yaml_with_jinja() {
        let yaml = "- name: it's 2 # why\n  to: \"{{ ref('a') }}\"\n  values: ['x', true]";
        insta::assert_snapshot!(annotate(Language::Yaml, yaml));
    }

    #[test]
    fn only_what_an_edit_affects_is_parsed_again() {
        let mut highlighter = Highlighter::new();
        let before = run(&mut highlighter, Language::Sql, "select\n1\nfrom t");
        let after = run(&mut highlighter, Language::Sql, "select\n2,\n3\nfrom t");
        assert!(Arc::ptr_eq(&before[0], &after[0]) && Arc::ptr_eq(&before[2], &after[3]));

        let commented = run(&mut highlighter, Language::Sql, "select\n/* 2,\n3\nfrom t");
        assert_eq!(commented[3].token_at(0), Some(Token::Comment));
    }
}
