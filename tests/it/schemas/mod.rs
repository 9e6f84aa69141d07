//! Holds the JSON Schemas to the readers, and to a real validator.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;
use std::sync::Arc;

use dabble::formats::yaml;
use dabble::project::{Loader, Options};
use serde_json::{Value as Json, json};

use crate::docs;
use crate::support::Project;

/// Between them they reach every mapping and every list of words in the schemas.
const EXAMPLES: &str = include_str!("examples.txt");
/// Too far from any real word for the reader to suggest one instead of listing them all.
const WRONG: &str = "qqqqqqqqqqqqqqqqqqqqqqqq";

/// The keys under which nothing is nonsense, each with another key of its mapping.
const TAKE_ANYTHING: [(&str, &str); 5] = [
    ("json", "method"),
    ("data", "method"),
    ("description", "nullable"),
    ("primary_key", "lag"),
    ("type", "lag"),
];

type Words = BTreeSet<String>;

fn examples() -> impl Iterator<Item = (&'static str, &'static str)> {
    EXAMPLES.split("=== ").filter_map(|file| file.split_once('\n'))
}

fn schema_name(path: &str) -> &'static str {
    if path.ends_with("dabble.yml") { "dabble" } else { "source" }
}

/// What the reader says about a file, with its hint.
fn complaint(path: &str, document: &Json) -> Option<String> {
    let project = Project::new("");
    project.write(path, document.to_string());
    // The file that the tour opens.
    project.write("a.sql", "a");
    let options = Options { project_dir: project.dir(), ..Options::default() };
    let loaded = Loader::new(Arc::new(options)).unwrap().load();
    loaded.problems.first().map(ToString::to_string)
}

fn listed_after(complaint: &str, lead: &str) -> Option<Words> {
    let list = complaint.split_once(lead)?.1.trim_end_matches(')');
    Some(list.split(", ").map(str::to_lowercase).collect())
}

/// A schema and all that it could stand for.
fn alternatives<'a>(root: &'a Json, schema: &'a Json) -> Vec<&'a Json> {
    let referred = schema["$ref"].as_str().and_then(|it| root.pointer(&it[1..]));
    let inner = ["anyOf", "allOf"].iter().filter_map(|key| schema[key].as_array()).flatten();
    let inner = inner.chain(referred).flat_map(|it| alternatives(root, it));
    std::iter::once(schema).chain(inner).collect()
}

fn keys_of(schema: &Json) -> Option<Words> {
    Some(schema["properties"].as_object()?.keys().cloned().collect())
}

/// Not those of a flag.
fn words_of(schema: &Json) -> Option<Words> {
    schema["enum"].as_array()?.iter().map(|word| word.as_str().map(str::to_lowercase)).collect()
}

/// Every set of keys and of words that a schema has.
fn sets_in(schema: &Json, sets: &mut BTreeSet<Words>) {
    sets.extend(keys_of(schema).into_iter().chain(words_of(schema)));
    match schema {
        Json::Array(items) => items.iter().for_each(|item| sets_in(item, sets)),
        Json::Object(fields) => fields.values().for_each(|field| sets_in(field, sets)),
        _ => {}
    }
}

struct Probe<'a> {
    root: &'a Json,
    path: &'a str,
    document: Json,
    unreached: &'a mut BTreeSet<Words>,
    /// By a key, and all those of its mapping.
    is_read: &'a mut BTreeMap<(String, Words), bool>,
}

impl<'a> Probe<'a> {
    fn complaint_after(&self, place: &str, change: impl FnOnce(&mut Json)) -> String {
        let mut document = self.document.clone();
        change(document.pointer_mut(place).unwrap());
        complaint(self.path, &document).unwrap_or_default()
    }

    /// A key is read if nonsense under it is refused. Some are read only beside certain others.
    fn note_what_is_read(&mut self, place: &str, keys: &Words) {
        for key in keys {
            let is_refused =
                |nonsense: Json| !self.complaint_after(place, |it| it[key] = nonsense).is_empty();
            let id = (key.clone(), keys.clone());
            let is_read = self.is_read.get(&id) == Some(&true)
                || [json!([[{WRONG: 1}]]), json!({WRONG: 1})].into_iter().any(is_refused);
            self.is_read.insert(id, is_read);
        }
    }

    fn visit(&mut self, place: &str, schemas: &[&'a Json]) {
        let mut schemas: Vec<_> =
            schemas.iter().flat_map(|it| alternatives(self.root, it)).collect();
        let (value, at) =
            (self.document.pointer(place).unwrap().clone(), format!("{}{place}", self.path));
        assert!(!schemas.is_empty(), "the schema has nothing for {at}");
        match value {
            Json::Object(fields) => {
                let said = self.complaint_after(place, |it| it[WRONG] = json!({}));
                let keys = listed_after(&said, "its keys are: ").filter(|_| said.contains(WRONG));
                let all = schemas.clone();
                schemas.retain(|it| keys_of(it) == keys && it["type"] == "object");
                assert!(!schemas.is_empty(), "the schema of {at} has other keys than {keys:?}");
                keys.iter().for_each(|keys| _ = self.unreached.remove(keys));
                for key in schemas[0]["required"].as_array().into_iter().flatten() {
                    let remove = |it: &mut Json| {
                        _ = it.as_object_mut().unwrap().remove(key.as_str().unwrap())
                    };
                    assert_ne!(self.complaint_after(place, remove), "", "{at} does without {key}");
                }
                keys.iter().for_each(|keys| self.note_what_is_read(place, keys));
                for key in fields.keys() {
                    let of_key = |it: &&'a Json| {
                        it["properties"]
                            .get(key)
                            .or(it.get("additionalProperties").filter(|it| it.is_object()))
                    };
                    // `type` chooses among the mappings, so its words are those of them all.
                    let owners = if key == "type" { &all } else { &schemas };
                    self.visit(
                        &format!("{place}/{key}"),
                        &owners.iter().filter_map(of_key).collect::<Vec<_>>(),
                    );
                }
            }
            Json::Array(items) => {
                let of_items: Vec<_> = schemas.iter().filter_map(|it| it.get("items")).collect();
                (0..items.len())
                    .for_each(|index| self.visit(&format!("{place}/{index}"), &of_items));
            }
            _ => {
                let said = self.complaint_after(place, |it| *it = WRONG.into());
                let sets: Vec<_> = schemas.iter().filter_map(|it| words_of(it)).collect();
                let words = (!sets.is_empty()).then(|| sets.iter().flatten().cloned().collect());
                assert_eq!(listed_after(&said, "must be one of "), words, "at {at}");
                sets.iter().for_each(|set| _ = self.unreached.remove(set));
                let takes_text = schemas.iter().any(|it| it["type"][0] == "string");
                assert!(takes_text || !said.is_empty(), "the reader takes text at {at}");
            }
        }
    }
}

#[test]
fn the_schemas_have_the_keys_and_words_that_the_readers_take() {
    for name in ["source", "dabble"] {
        let root: Json =
            serde_json::from_str(&Project::empty().ok(&format!("schema {name}"))).unwrap();
        let (mut unreached, mut is_read) = (BTreeSet::new(), BTreeMap::new());
        sets_in(&root, &mut unreached);
        for (path, text) in examples().filter(|(path, _)| schema_name(path) == name) {
            let document = yaml::parse(&path.into(), text).unwrap().to_json();
            assert_eq!(complaint(path, &document), None);
            let (unreached, is_read) = (&mut unreached, &mut is_read);
            Probe { root: &root, path, document, unreached, is_read }.visit("", &[&root]);
        }
        assert!(unreached.is_empty(), "examples.txt never reaches {unreached:?}");
        for ((key, keys), is_read) in is_read {
            let is_free =
                TAKE_ANYTHING.iter().any(|(it, other)| *it == key && keys.contains(*other));
            assert!(is_read || is_free, "nothing reads `{key}` of {keys:?}");
        }
    }
}

#[test]
#[ignore = "needs check-jsonschema"]
fn a_validator_accepts_the_demos_and_the_manual_and_refuses_mistakes() {
    let demos = walkdir::WalkDir::new(docs::repository().join("demo")).into_iter().flatten();
    let demos = demos.filter_map(|file| {
        let path = file.path().strip_prefix(docs::repository()).ok()?.to_str()?;
        let is_ours = path.ends_with("/dabble.yml") || path.contains("/sources/");
        is_ours.then(|| Some((path.to_owned(), std::fs::read_to_string(file.path()).ok()?)))?
    });
    let manual = docs::yaml_examples().into_iter().map(|example| (example.path, example.text));
    let manual = manual.filter(|(path, _)| path == "dabble.yml" || path.starts_with("sources/"));
    let own = examples().map(|(path, text)| (path.to_owned(), text.to_owned()));

    let folder = Project::empty();
    let check = |args: &[&str]| {
        let run = Command::new("check-jsonschema").args(args).current_dir(folder.dir()).output();
        let output = run.expect("check-jsonschema is on PATH");
        output.status.success().then_some(()).ok_or(String::from_utf8(output.stdout).unwrap())
    };
    let mut files = [("source", Vec::new()), ("dabble", Vec::new())];
    for (index, (path, text)) in demos.chain(manual).chain(own).enumerate() {
        let copy = format!("{index}-{}", path.replace('/', "-"));
        folder.write(&copy, text);
        files.iter_mut().find(|(name, _)| *name == schema_name(&path)).unwrap().1.push(copy);
    }
    for (name, copies) in &files {
        folder.write(name, folder.ok(&format!("schema {name}")));
        check(&["--check-metaschema", name]).unwrap();
        assert!(copies.len() > 4, "only {copies:?} were found");
        let args = ["--schemafile", name].into_iter().chain(copies.iter().map(String::as_str));
        check(&args.collect::<Vec<_>>()).unwrap_or_else(|report| panic!("{report}"));
    }
    for (name, mistake, cause) in [
        ("source", "{files: {}, resources: [{name: a, write_disposition: marge}]}", "marge"),
        ("source", "{client: {base_url: x, auht: {}}, resources: []}", "auht"),
        ("dabble", "{jobs: [{name: a, select: b, retries: many}]}", "many"),
        ("dabble", "{tours: [{name: a, steps: [{title: b}]}]}", "say"),
    ] {
        folder.write("mistake.yml", mistake);
        let report = check(&["--verbose", "--schemafile", name, "mistake.yml"]).unwrap_err();
        assert!(report.contains(cause), "{report}");
    }
}
