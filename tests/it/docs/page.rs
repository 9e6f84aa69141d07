//! A page of the manual as the examples in it.

use std::fs;
use std::path::PathBuf;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

pub struct Page {
    /// From the repository's folder.
    pub name: String,
    pub parts: Vec<Part>,
    pub links: Vec<String>,
    pub headings: Vec<String>,
}

pub enum Part {
    Block {
        language: String,
        /// Named by a comment on its first line, or by the code and colon that lead up to it.
        path: Option<String>,
        text: String,
    },
    /// A table whose first column is `Press`: the code in each row's two cells.
    Keys(Vec<[Vec<String>; 2]>),
}

pub fn repository() -> PathBuf {
    env!("CARGO_MANIFEST_DIR").into()
}

pub fn all() -> Vec<Page> {
    let files = ["docs", "demo"].map(|folder| walkdir::WalkDir::new(repository().join(folder)));
    let paths = files.into_iter().flatten().flatten().map(|entry| entry.into_path());
    let names =
        paths.filter_map(|path| Some(path.strip_prefix(repository()).ok()?.to_str()?.to_owned()));
    let names = names.filter(|name| name.ends_with(".md")).chain(["README.md".to_owned()]);
    names.map(|name| Page::read(&name)).collect()
}

impl Page {
    pub fn read(name: &str) -> Self {
        let source = fs::read_to_string(repository().join(name)).unwrap();
        let events: Vec<_> = Parser::new_ext(&source, Options::ENABLE_TABLES).collect();
        let (parts, links, headings) = Default::default();
        let mut page = Self { name: name.to_owned(), parts, links, headings };
        for (at, event) in events.iter().enumerate() {
            let Event::Start(tag) = event else { continue };
            let inside =
                || events[at + 1..].iter().take_while(|it| **it != Event::End(tag.to_end()));
            match tag {
                Tag::CodeBlock(CodeBlockKind::Fenced(language)) => {
                    let text: String = inside().filter_map(words).collect();
                    let path = commented_path(&text).or(introduced_path(&events[..at]));
                    page.parts.push(Part::Block { language: language.to_string(), path, text });
                }
                Tag::Table(_) if inside().find_map(words) == Some("Press") => {
                    page.parts.push(Part::Keys(rows(&inside().collect::<Vec<_>>())));
                }
                Tag::Heading { .. } => page.headings.push(inside().filter_map(words).collect()),
                Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                    page.links.push(dest_url.to_string());
                }
                _ => {}
            }
        }
        page
    }

    /// The path and the text of each block in a language.
    pub fn blocks(&self, wanted: &str) -> impl Iterator<Item = (Option<&str>, &str)> {
        self.parts.iter().filter_map(move |part| match part {
            Part::Block { language, path, text } if language == wanted => {
                Some((path.as_deref(), &**text))
            }
            _ => None,
        })
    }
}

fn words<'a>(event: &'a Event<'_>) -> Option<&'a str> {
    if let Event::Text(text) | Event::Code(text) = event { Some(text) } else { None }
}

fn as_path(word: &str) -> Option<String> {
    let is_file = [".yml", ".sql", ".csv", ".py"].iter().any(|ending| word.ends_with(ending));
    (is_file && !word.contains([' ', '*', '~'])).then(|| word.to_owned())
}

fn commented_path(text: &str) -> Option<String> {
    let line = text.lines().next()?;
    as_path(line.strip_prefix("# ").or(line.strip_prefix("-- "))?)
}

fn introduced_path(before: &[Event<'_>]) -> Option<String> {
    match before {
        [.., Event::Code(path), Event::Text(colon), Event::End(TagEnd::Paragraph)]
            if &**colon == ":" =>
        {
            as_path(path)
        }
        _ => None,
    }
}

fn rows(table: &[&Event<'_>]) -> Vec<[Vec<String>; 2]> {
    let row = |row: &[&Event<'_>]| {
        let mut cells = row.split(|it| **it == Event::End(TagEnd::TableCell));
        [(); 2].map(|()| {
            let code = cells.next().unwrap().iter().filter(|it| matches!(it, Event::Code(_)));
            code.filter_map(|it| words(it)).map(str::to_owned).collect()
        })
    };
    table.split(|it| **it == Event::Start(Tag::TableRow)).skip(1).map(row).collect()
}
