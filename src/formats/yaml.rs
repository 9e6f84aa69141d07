//! YAML as dbt reads it, with the line of each value.

use std::fmt;
use std::sync::Arc;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value as Json;
use serde_saphyr::{DuplicateKeyPolicy, Spanned};

use crate::diagnostic::{Diagnostic, Location, Result};

#[derive(Clone, Debug, Default)]
pub struct Yaml {
    /// For the value of a key, the line of the key.
    pub line: u32,
    pub value: Shape,
}

#[derive(Clone, Debug)]
pub enum Shape {
    Scalar(Json),
    List(Vec<Yaml>),
    Map(Vec<(String, Yaml)>),
}

impl Default for Shape {
    fn default() -> Self {
        Self::Scalar(Json::Null)
    }
}

/// As in dbt, the last of two equal keys wins.
pub fn parse(file: &Arc<str>, text: &str) -> Result<Yaml> {
    parse_with(file, text, DuplicateKeyPolicy::LastWins)
}

/// For dabble's own files, in which a repeated key would drop what the first one says.
pub fn parse_strictly(file: &Arc<str>, text: &str) -> Result<Yaml> {
    parse_with(file, text, DuplicateKeyPolicy::Error)
}

fn parse_with(file: &Arc<str>, text: &str, policy: DuplicateKeyPolicy) -> Result<Yaml> {
    let mut options = serde_saphyr::options! {
        duplicate_keys: policy,
        strict_booleans: true,
        legacy_octal_numbers: true,
        with_snippet: false,
    };
    options.emit_comments = false;
    // A project may well use one anchor for hundreds of columns. What aliases expand to is bounded.
    options.budget.iter_mut().for_each(|budget| budget.enforce_alias_anchor_ratio = false);
    serde_saphyr::from_str_with_options::<Option<Yaml>>(text.trim_end(), options)
        .map(|document| document.unwrap_or_default().ending_as(text.trim_end()))
        .map_err(|error| {
            let message = error.to_string();
            let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
            let location = error.location().map_or(Location::file(file.clone()), |at| {
                Location::point(file.clone(), at.line() as u32, at.column() as u32)
            });
            if cause.contains("duplicate mapping key") {
                return Diagnostic::error("this key is written twice")
                    .at(&location)
                    .hint("merge the two");
            }
            if error.budget_breach().is_some() || cause.contains("limit exceeded") {
                let limits = "1,000,000 values, 64 MB of text or 64 levels, with aliases expanded";
                return Diagnostic::error("this YAML is too large")
                    .at(&location)
                    .hint(format!("a file may have {limits}"));
            }
            Diagnostic::error(format!("invalid YAML: {cause}")).at(&location).hint(
                "check the indentation, and quote any value that holds `: ` or starts with `{{` or `*`",
            )
        })
}

impl Yaml {
    /// The value of a key, unless it is absent or null.
    pub fn get(&self, key: &str) -> Option<&Yaml> {
        let (_, value) = self.entries().iter().rfind(|(name, _)| name == key)?;
        (!value.is_null()).then_some(value)
    }

    /// dbt trims a file before reading it, so a block of text that ends one has no last line break.
    fn ending_as(mut self, text: &str) -> Self {
        let mut last = Some(&mut self.value);
        while let Some(shape) = last.take() {
            match shape {
                Shape::List(items) => last = items.last_mut().map(|item| &mut item.value),
                Shape::Map(entries) => last = entries.last_mut().map(|(_, item)| &mut item.value),
                Shape::Scalar(Json::String(block))
                    if block.split_whitespace().last().is_some_and(|word| text.ends_with(word)) =>
                {
                    block.truncate(block.trim_end_matches('\n').len());
                }
                Shape::Scalar(_) => {}
            }
        }
        self
    }

    pub fn is_null(&self) -> bool {
        matches!(self.value, Shape::Scalar(Json::Null))
    }

    /// A mapping's entries; anything else has none.
    pub fn entries(&self) -> &[(String, Yaml)] {
        if let Shape::Map(entries) = &self.value { entries } else { &[] }
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Shape::Scalar(scalar) = &self.value { scalar.as_str() } else { None }
    }

    /// The list under `key`, which may be absent but not something else.
    pub fn list(&self, file: &Arc<str>, key: &str) -> Result<&[Yaml]> {
        match self.get(key) {
            None => Ok(&[]),
            Some(Yaml { value: Shape::List(items), .. }) => Ok(items),
            Some(other) => Err(Diagnostic::error(format!("`{key}` must be a list"))
                .at(&other.location(file))
                .hint("start each entry with `- `")),
        }
    }

    pub fn location(&self, file: &Arc<str>) -> Location {
        Location::line(file.clone(), self.line.max(1))
    }

    pub fn to_json(&self) -> Json {
        match &self.value {
            Shape::Scalar(scalar) => scalar.clone(),
            Shape::List(items) => items.iter().map(Self::to_json).collect(),
            Shape::Map(entries) => {
                entries.iter().map(|(key, value)| (key.clone(), value.to_json())).collect()
            }
        }
    }
}

impl<'de> Deserialize<'de> for Yaml {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Spanned { mut value, referenced, defined } =
            Spanned::<Shape>::deserialize(deserializer)?;
        // dbt's YAML 1.1 reads these words as booleans, but not `y` and `n` as the library's does.
        // Quotes would make the span longer than the word.
        if let Shape::Scalar(Json::String(word)) = &value
            && defined.span().len() as usize == word.len()
        {
            match word.as_str() {
                "yes" | "Yes" | "YES" | "on" | "On" | "ON" => value = Shape::Scalar(true.into()),
                "no" | "No" | "NO" | "off" | "Off" | "OFF" => value = Shape::Scalar(false.into()),
                _ => value = Shape::Scalar(with_whole_offset(word).into()),
            }
        }
        Ok(Self { line: referenced.line() as u32, value })
    }
}

/// YAML lets a timestamp's offset have one digit, which nothing else reads.
fn with_whole_offset(word: &str) -> String {
    let padded = word.rfind(['+', '-']).filter(|at| at + 2 == word.len());
    let padded = padded.map(|at| format!("{}0{}:00", &word[..=at], &word[at + 1..]));
    padded.filter(|text| text.parse::<jiff::Timestamp>().is_ok()).unwrap_or_else(|| word.to_owned())
}

impl<'de> Deserialize<'de> for Shape {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ShapeVisitor)
    }
}

struct ShapeVisitor;

macro_rules! visit_scalars {
    ($($method:ident: $type:ty),*) => {$(
        fn $method<E>(self, value: $type) -> Result<Shape, E> {
            Ok(Shape::Scalar(value.into()))
        }
    )*};
}

impl<'de> Visitor<'de> for ShapeVisitor {
    type Value = Shape;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a scalar, a list or a mapping")
    }

    visit_scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E>(self) -> Result<Shape, E> {
        Ok(Shape::default())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Shape, A::Error> {
        std::iter::from_fn(|| access.next_element().transpose())
            .collect::<Result<_, _>>()
            .map(Shape::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Shape, A::Error> {
        let mut entries = Vec::new();
        while let Some((key, value)) = access.next_entry::<Spanned<Option<String>>, Yaml>()? {
            let line = key.referenced.line() as u32;
            entries.push((key.value.unwrap_or_default(), Yaml { line, ..value }));
        }
        Ok(Shape::Map(entries))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn scalars_anchors_and_merges_read_as_in_dbt() {
        let text =
            "base: &b {a: yes, b: 'yes', c: Y, d: 1.5, e: '1', f: True}\nuse:\n  <<: *b\n  d:\n";
        let yaml = parse(&"f.yml".into(), text).unwrap();
        let expected = json!({"a": true, "b": "yes", "c": "Y", "d": null, "e": "1", "f": true});
        assert_eq!(yaml.to_json()["use"], expected);
        assert_eq!(yaml.get("use").unwrap().line, 2);
    }

    #[test]
    fn one_anchor_may_have_many_aliases() {
        let text = format!("a: &a [unique]\nb: [{}]", "*a,".repeat(5000));
        assert_eq!(parse(&"f.yml".into(), &text).unwrap().to_json()["b"][4999], json!(["unique"]));
    }

    #[test]
    fn a_file_of_comments_is_null() {
        assert!(parse(&"f.yml".into(), "# nothing\n").unwrap().is_null());
    }

    #[test]
    fn an_error_names_its_line() {
        let error = parse(&"f.yml".into(), "a: 1\nb: 2\nc: [}\n").unwrap_err();
        assert_eq!(error.location.unwrap().line, Some(3));
    }
}
