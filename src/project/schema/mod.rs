//! The keys of dabble's own files. The readers refuse any other, and editors and coding agents get
//! the same tables as JSON Schemas.
//!
//! `tests/it/schemas` checks the rest: that each key is read, and takes the words that it lists.

pub(super) mod dabble_yml;
pub(super) mod rest;
pub(super) mod source;

use clap::ValueEnum;
use serde_json::{Map, Value as Json, json};

#[derive(Clone, Copy, ValueEnum)]
pub enum Document {
    /// A file in sources/
    Source,
    /// dabble.yml
    Dabble,
}

/// A key, what it holds, and what it means.
type Key = (&'static str, Shape, &'static str);

pub(super) enum Shape {
    Text,
    Flag,
    Number,
    Anything,
    Word(&'static [&'static str]),
    /// Words that the reader's own table gives.
    WordOf(fn() -> Vec<&'static str>),
    List(&'static Shape),
    /// A mapping whose keys are the user's own.
    Named(&'static Shape),
    Keys(&'static [&'static [Key]]),
    Either(&'static [Shape]),
    Needs(&'static [&'static str], &'static Shape),
    /// Written once, under this name, however often it is used.
    Shared(&'static str, &'static Shape),
}

const TEXTS: Shape = Shape::Either(&[Shape::Text, Shape::List(&Shape::Text)]);

impl Document {
    pub fn schema(self) -> Json {
        let (title, shape) = match self {
            Self::Source => ("A dabble source", &source::SOURCE),
            Self::Dabble => ("dabble.yml", &dabble_yml::DABBLE_YML),
        };
        let mut shared = Map::new();
        shared.insert("jinja".to_owned(), json!({"type": "string", "pattern": "\\{[{%]"}));
        let body = shape.schema(&mut shared);
        let mut schema =
            json!({"$schema": "http://json-schema.org/draft-07/schema#", "title": title});
        body.as_object().into_iter().flatten().for_each(|(key, value)| schema[key] = value.clone());
        schema["definitions"] = shared.into();
        schema
    }
}

impl Shape {
    /// The keys of a mapping, and none for any other shape.
    pub(super) fn keys(&self) -> Vec<&'static str> {
        match self {
            Self::Keys(groups) => groups.iter().copied().flatten().map(|key| key.0).collect(),
            Self::Needs(_, shape) | Self::Shared(_, shape) => shape.keys(),
            _ => Vec::new(),
        }
    }

    fn schema(&self, shared: &mut Map<String, Json>) -> Json {
        let or_jinja = |plain: Json| json!({"anyOf": [plain, reference("jinja")]});
        match self {
            Self::Text => json!({"type": ["string", "number", "boolean", "null"]}),
            // To an editor, which reads YAML 1.2, dbt's `yes` and `off` are text.
            Self::Flag => or_jinja(json!({"enum": [true, false, "yes", "no", "on", "off"]})),
            Self::Number => or_jinja(json!({"type": "number"})),
            Self::Anything => json!({}),
            Self::Word(words) => or_jinja(json!({"enum": words})),
            Self::WordOf(words) => or_jinja(json!({"enum": words()})),
            Self::List(item) => json!({"type": "array", "items": item.schema(shared)}),
            Self::Named(value) => {
                json!({"type": "object", "additionalProperties": value.schema(shared)})
            }
            Self::Keys(groups) => {
                let property = |(name, shape, meaning): &Key| {
                    let mut schema = shape.schema(shared);
                    // In this draft, nothing beside a reference counts.
                    if schema.get("$ref").is_some() {
                        schema = json!({"allOf": [schema]});
                    }
                    schema["description"] = (*meaning).into();
                    ((*name).to_owned(), schema)
                };
                let properties: Map<_, _> =
                    groups.iter().copied().flatten().map(property).collect();
                json!({"type": "object", "properties": properties, "additionalProperties": false})
            }
            Self::Either(shapes) => {
                json!({"anyOf": shapes.iter().map(|it| it.schema(shared)).collect::<Vec<_>>()})
            }
            Self::Needs(keys, shape @ Self::Keys(_)) => {
                let mut schema = shape.schema(shared);
                schema["required"] = json!(keys);
                schema
            }
            Self::Needs(keys, shape) => json!({"allOf": [shape.schema(shared)], "required": keys}),
            Self::Shared(name, shape) => {
                let schema = shape.schema(shared);
                shared.insert((*name).to_owned(), schema);
                reference(name)
            }
        }
    }
}

fn reference(name: &str) -> Json {
    json!({"$ref": format!("#/definitions/{name}")})
}
