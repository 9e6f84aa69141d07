//! The manual's examples, run on the real binary.

mod follow;
mod page;
mod screenshot;

use dabble::formats::yaml;
use serde_json::{Value as Json, json};

use self::follow::follow;
use self::page::Page;
pub use self::page::repository;
use crate::support::Project;

pub struct Example {
    page: String,
    /// Where in a project it belongs.
    pub path: String,
    pub text: String,
    content: Json,
}

pub fn yaml_examples() -> Vec<Example> {
    let of_page = |page: &Page| -> Vec<_> {
        let example = |(path, text): (Option<&str>, &str)| {
            let content = yaml::parse(&page.name.as_str().into(), text).unwrap().to_json();
            let has = |keys: &[&str]| keys.iter().any(|key| content.get(key).is_some());
            let path = path.unwrap_or_else(|| match () {
                () if has(&["resources"]) => "sources/example.yml",
                () if has(&["assets", "jobs", "tours"]) => "dabble.yml",
                () if has(&["sources", "models"]) => "models/properties.yml",
                () if text.contains("type:") => "profiles.yml",
                () => {
                    panic!("{}: start this with a comment that names its file:\n{text}", page.name)
                }
            });
            Example {
                page: page.name.clone(),
                path: path.to_owned(),
                text: text.to_owned(),
                content,
            }
        };
        page.blocks("yaml").map(example).collect()
    };
    page::all().iter().flat_map(of_page).collect()
}

fn texts(value: &Json) -> impl Iterator<Item = &str> {
    value.as_array().into_iter().flatten().chain([value]).filter_map(Json::as_str)
}

/// An example may be a whole `profiles.yml`, one profile, or only its outputs.
fn outputs_in(content: &Json) -> &Json {
    let first = content.as_object().and_then(|fields| fields.values().next());
    content.get("outputs").or_else(|| first?.get("outputs")).unwrap_or(content)
}

/// A project with the example, and with the models, files and variables that it takes for granted.
fn project_around(example: &Example) -> Project {
    let mut project = Project::new("");
    let entries = |key: &str| example.content[key].as_array().into_iter().flatten();
    let models = entries("assets").flat_map(|it| texts(&it["deps"]));
    for name in models.chain(entries("models").flat_map(|it| texts(&it["name"]))) {
        project.write(&format!("models/{name}.sql"), "select 1 as id");
    }
    for file in entries("assets").flat_map(|it| texts(&it["sql"])) {
        project.write(file, "select 1");
    }
    let steps = entries("tours").flat_map(|it| it["steps"].as_array().into_iter().flatten());
    let moves = steps.flat_map(|it| it["do"].as_array().into_iter().flatten());
    for file in moves.flat_map(|it| texts(&it["edit"]["file"])) {
        project.write(file, "select 1 as id");
    }
    for rest in example.text.split("env_var('").skip(1) {
        let name = rest.split('\'').next().unwrap();
        let value = match name {
            "DATABASE_URL" => "postgresql://db.example.com/shop",
            _ if name.ends_with("URL") => "https://example.com",
            _ => "12345",
        };
        project = project.with_env(name, value);
    }
    let is_fragment = example.path == "dbt_project.yml" && example.content["name"].is_null();
    project.write(
        &example.path,
        if is_fragment { "name: p\n" } else { "" }.to_owned() + &example.text,
    );
    project
}

#[test]
fn every_yaml_example_loads() {
    let examples = yaml_examples();
    assert!(examples.len() >= 10, "only {} were found", examples.len());
    for example in examples {
        let (project, mut lines) = (project_around(&example), vec!["parse".to_owned()]);
        if example.path == "profiles.yml" {
            let outputs = outputs_in(&example.content);
            lines =
                outputs.as_object().unwrap().keys().map(|it| format!("parse -t {it}")).collect();
            project.write(&example.path, json!({"p": {"outputs": outputs}}).to_string());
        }
        for output in lines.iter().map(|line| project.run(line)) {
            let said = output.stdout + &output.stderr;
            let mut warnings = said.lines().filter(|line| line.starts_with("warning"));
            let is_the_readers =
                |it: &str| it.contains("the program `") || it.contains("the script `");
            let is_sound = output.code == 0 && warnings.all(is_the_readers);
            assert!(is_sound, "{}:\n{}\n{said}", example.page, example.text);
        }
    }
}

/// Asking for help at its end makes a command line check its words, and do nothing.
#[test]
fn every_command_line_is_one_that_dabble_takes() {
    let (folder, mut checked) = (Project::empty(), 0);
    folder.write("orders.csv", "");
    for page in page::all() {
        let lines = page.blocks("sh").flat_map(|(_, text)| text.lines());
        for line in lines.filter(|line| line.starts_with("dabble")) {
            let words = shlex::split(line).unwrap();
            let own =
                words[1..].iter().map(String::as_str).take_while(|it| ![">", "|"].contains(it));
            let output = folder.run_args(&own.chain(["--help"]).collect::<Vec<_>>());
            let verb = words.get(1).filter(|it| it.chars().all(char::is_alphabetic));
            let is_its_help =
                verb.is_none_or(|it| output.stdout.contains(&format!("Usage: dabble {it}")));
            assert!(output.code == 0 && is_its_help, "{}: {line}\n{}", page.name, output.stderr);
            checked += 1;
        }
    }
    assert!(checked >= 20, "only {checked} were found");
}

#[test]
fn every_link_leads_somewhere() {
    let anchor = |heading: &String| {
        heading
            .to_lowercase()
            .replace(|c: char| !c.is_alphanumeric() && !" -_".contains(c), "")
            .replace(' ', "-")
    };
    let mut broken = Vec::new();
    for page in page::all() {
        for link in page.links.iter().filter(|link| !link.contains("://")) {
            let (file, part) = link.split_once('#').unwrap_or((link, ""));
            let own = repository().join(&page.name);
            let path = if file.is_empty() { own } else { own.with_file_name(file) };
            let has_part =
                || Page::read(path.to_str().unwrap()).headings.iter().any(|it| anchor(it) == part);
            if !(path.exists() && (part.is_empty() || has_part())) {
                broken.push(format!("{}: {link}", page.name));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_readme_can_be_followed() {
    let folder = Project::empty();
    folder.write("my_dbt_project/dbt_project.yml", "name: mine\n");
    folder.write("my_dbt_project/models/one.sql", "select 1 as id\n");
    follow(&Page::read("README.md"), &folder);
    assert!(folder.dir().join("github-demo/github.duckdb").exists());
    assert!(folder.dir().join("my_dbt_project/mine.duckdb").exists());
}

#[test]
fn the_tutorial_can_be_followed() {
    let folder = Project::empty();
    follow(&Page::read("docs/tutorial.md"), &folder);
    assert!(folder.read("cafe/models/revenue.sql").contains("price), 0)"));
}
