//! In the `.txt` files a template is followed by `=>` and what dbt-core 1.11 renders, or by `!!`
//! and our message where dbt fails too. `prelude.sql` holds the macros that they call.

mod api;
mod limits;

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, LazyLock};

use super::*;
use crate::diagnostic::{Diagnostic, Result};

static MACROS: LazyLock<HashMap<String, Arc<Macro>>> = LazyLock::new(|| {
    let file: Arc<str> = "prelude.sql".into();
    let blocks = blocks(&file, include_str!("prelude.sql")).unwrap();
    blocks
        .iter()
        .map(|block| (block.name.clone(), Macro::new(file.clone(), block).into()))
        .collect()
});

struct Fixture;

impl Scope for Fixture {
    fn lookup(self: Arc<Self>, name: &str) -> Option<Value> {
        Some(match name {
            "relation" => Value::from_object(Relation),
            "result" => table(
                ["id", "name", "price"].map(String::from).into(),
                vec![
                    vec![1.into(), "a".into(), decimal("1.50")],
                    vec![2.into(), "b".into(), ().into()],
                    vec![3.into(), "a".into(), decimal("0.25")],
                ],
            ),
            "fail" => {
                function("fail", |args| Err(Diagnostic::error(args.text(0, "why")?).hint("retry")))
            }
            "print" => function("print", |args| Err(Diagnostic::error(args.text(0, "text")?))),
            "invoke" => function("invoke", |args| call(&args.required(0, "callable")?, &[], &[])),
            _ => MACROS.get(name)?.bind(self),
        })
    }
}

/// A mapping that prints as something else.
#[derive(Debug)]
struct Relation;

impl Object for Relation {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        (key.as_str()? == "schema").then(|| "Main".into())
    }

    fn render(self: &Arc<Self>, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Main.orders")
    }
}

fn scope() -> Arc<dyn Scope> {
    Arc::new(Fixture)
}

fn template(text: &str) -> Template {
    Template::new("model.sql".into(), 1, text)
}

fn render(text: &str) -> Result<String> {
    std::thread::scope(|threads| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
        thread
            .spawn_scoped(threads, || template(text).render(&scope(), Mode::Run))
            .unwrap()
            .join()
            .unwrap()
    })
}

fn check(cases: &str) {
    let lines: Vec<_> =
        cases.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).collect();
    let failures: Vec<_> = (lines.chunks(2))
        .filter_map(|case| {
            let actual = match render(case[0]) {
                Ok(text) => format!("=> {text}"),
                Err(problem) => format!("!! {}", problem.message),
            };
            (actual != case[1])
                .then(|| format!("{}\nexpected {}\n  actual {actual}", case[0], case[1]))
        })
        .collect();
    assert!(failures.is_empty(), "\n{}", failures.join("\n\n"));
}

#[test]
fn language() {
    check(include_str!("language.txt"));
}

#[test]
fn methods() {
    check(include_str!("methods.txt"));
}

#[test]
fn library() {
    check(include_str!("library.txt"));
}

#[test]
fn query_results() {
    check(include_str!("results.txt"));
}
