//! Typed reading of dabble's own YAML files, in which every error has its line. No error repeats a
//! value that could be a secret.

use std::str::FromStr;
use std::sync::Arc;

use serde_json::{Map, Value as Json};

use crate::diagnostic::{Diagnostic, Location, Result};
use crate::formats::records::JsonPath;
use crate::formats::yaml::{Shape, Yaml};
use crate::project::{config, schema};

/// A value, and the key that it stands under.
#[derive(Clone, Copy)]
pub struct Section<'a> {
    pub file: &'a Arc<str>,
    pub key: &'a str,
    pub yaml: &'a Yaml,
}

impl<'a> Section<'a> {
    pub fn location(self) -> Location {
        self.yaml.location(self.file)
    }

    pub fn error(self, message: impl std::fmt::Display) -> Diagnostic {
        Diagnostic::error(message).at(&self.location())
    }

    pub fn must_be(self, what: &str) -> Diagnostic {
        self.error(format!("`{}` must be {what}", self.key))
    }

    pub fn is_mapping(self) -> bool {
        matches!(self.yaml.value, Shape::Map(_))
    }

    pub fn get(self, key: &'a str) -> Option<Self> {
        self.yaml.get(key).map(|yaml| Self { key, yaml, ..self })
    }

    /// Whether `key` is written, even with no value.
    pub fn has(self, key: &str) -> bool {
        self.yaml.entries().iter().any(|(name, _)| name == key)
    }

    pub fn require(self, key: &'a str) -> Result<Self> {
        self.get(key).ok_or_else(|| self.error(format!("`{}` needs `{key}`", self.key)))
    }

    /// Reads the value of a key that may be absent.
    pub fn read<T>(self, key: &'a str, read: impl FnOnce(Self) -> Result<T>) -> Result<Option<T>> {
        self.get(key).map(read).transpose()
    }

    pub fn entries(self) -> Result<impl Iterator<Item = Self>> {
        if !self.is_mapping() {
            return Err(self.must_be("a mapping"));
        }
        Ok(self.yaml.entries().iter().map(move |(key, yaml)| Self { key, yaml, ..self }))
    }

    /// Refuses any key that the schema does not give this mapping.
    pub(super) fn keep_to(self, shape: &schema::Shape) -> Result<Self> {
        let known = shape.keys();
        match self.entries()?.find(|entry| !known.contains(&entry.key)) {
            None => Ok(self),
            Some(unknown) => {
                // `{token:abc}`, with no space, is one key.
                let key = unknown.key.split([':', ' ', '=']).next().unwrap_or_default();
                Err(unknown
                    .error(format!("`{key}` is not a key of `{}`", self.key))
                    .hint(format!("its keys are: {}", known.join(", ")))
                    .suggest(key, known))
            }
        }
    }

    /// A list's items, or else the one value.
    pub fn items(self) -> Vec<Self> {
        match &self.yaml.value {
            Shape::List(items) => items.iter().map(|yaml| Self { yaml, ..self }).collect(),
            _ => vec![self],
        }
    }

    pub fn scalar(self) -> Result<&'a Json> {
        match &self.yaml.value {
            Shape::Scalar(scalar) => Ok(scalar),
            _ => Err(self.must_be("one value").hint("quote a value that starts with `{` or `[`")),
        }
    }

    pub fn text(self) -> Result<String> {
        self.scalar().map(config::text)
    }

    pub fn text_or(self, key: &'a str, default: &str) -> Result<String> {
        Ok(self.read(key, Self::text)?.unwrap_or_else(|| default.to_owned()))
    }

    pub fn texts(self) -> Result<Vec<String>> {
        self.items().into_iter().map(Self::text).collect()
    }

    pub fn flag(self) -> Result<bool> {
        config::flag(self.scalar()?).ok_or_else(|| self.must_be("true or false"))
    }

    pub fn number<T: FromStr>(self) -> Result<T> {
        self.text()?.parse().map_err(|_| self.must_be("a number in range"))
    }

    pub fn json_path(self) -> Result<JsonPath> {
        self.text()?.parse().map_err(|()| self.must_be("a path such as `data.items` or `a[*].b`"))
    }

    pub fn mapping(self) -> Result<Map<String, Json>> {
        Ok(self.entries()?.map(|entry| (entry.key.to_owned(), entry.yaml.to_json())).collect())
    }

    pub fn choice<T: Copy>(self, choices: &[(&str, T)]) -> Result<T> {
        let (written, names) = (self.text()?, choices.iter().map(|(name, _)| *name));
        let found = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(&written));
        found.map(|(_, choice)| *choice).ok_or_else(|| {
            self.must_be(&format!("one of {}", names.clone().collect::<Vec<_>>().join(", ")))
                .suggest(&written, names)
        })
    }
}
