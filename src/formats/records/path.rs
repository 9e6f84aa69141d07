//! The part of JSONPath that picks by key, by position and by wildcard.

use std::fmt;
use std::str::FromStr;

use super::Value;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JsonPath {
    written: String,
    steps: Vec<Step>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Step {
    Key(String),
    /// Negative counts from the end.
    Index(isize),
    Each,
}

impl JsonPath {
    pub fn of_keys<'k>(keys: impl IntoIterator<Item = &'k str>) -> Self {
        let keys: Vec<_> = keys.into_iter().collect();
        let steps = keys.iter().map(|key| Step::Key((*key).to_owned())).collect();
        Self { written: keys.join("."), steps }
    }

    /// The keys that it follows, if it takes no other kind of step.
    pub fn keys(&self) -> Option<Vec<&str>> {
        (self.steps.iter())
            .map(|step| if let Step::Key(key) = step { Some(key.as_str()) } else { None })
            .collect()
    }

    /// The path to what its first wildcard ranges over.
    pub fn before_wildcard(&self) -> Self {
        let steps = self.steps.iter().take_while(|step| **step != Step::Each).cloned().collect();
        Self { written: self.written.clone(), steps }
    }

    fn has_wildcard(&self) -> bool {
        self.steps.contains(&Step::Each)
    }

    pub fn all<'v, 'a>(&self, root: &'v Value<'a>) -> Vec<&'v Value<'a>> {
        self.steps.iter().fold(vec![root], |found, step| {
            let children = |value: &'v Value<'a>| match (step, value) {
                (Step::Each, Value::List(items)) => items.iter().collect(),
                (Step::Each, _) => value.entries().iter().map(|(_, value)| value).collect(),
                _ => Vec::from_iter(step.take(value)),
            };
            found.into_iter().flat_map(children).collect()
        })
    }

    /// The first match, unless it is null.
    pub fn first<'v, 'a>(&self, root: &'v Value<'a>) -> Option<&'v Value<'a>> {
        let found = match self.has_wildcard() {
            true => self.all(root).first().copied(),
            false => self.steps.iter().try_fold(root, |value, step| step.take(value)),
        };
        found.filter(|value| !value.is_null())
    }
}

impl Step {
    fn take<'v, 'a>(&self, value: &'v Value<'a>) -> Option<&'v Value<'a>> {
        match (self, value) {
            (Self::Key(key), _) => value.get(key),
            (Self::Index(index @ ..0), Value::List(items)) => {
                items.get(items.len().checked_add_signed(*index)?)
            }
            (Self::Index(index), Value::List(items)) => items.get(index.unsigned_abs()),
            _ => None,
        }
    }

    /// Reads one step from the start of `text`, and gives what follows it.
    fn read(text: &str) -> Option<(Self, &str)> {
        if let Some(inner) = text.strip_prefix('[') {
            if inner.starts_with(['\'', '"']) {
                let (step, rest) = Self::read(inner)?;
                return Some((step, rest.strip_prefix(']')?));
            }
            let (index, rest) = inner.split_once(']')?;
            let step = if index == "*" { Self::Each } else { Self::Index(index.parse().ok()?) };
            return Some((step, rest));
        }
        if let Some(quote) = text.chars().next().filter(|first| ['\'', '"'].contains(first)) {
            let (key, rest) = text[1..].split_once(quote)?;
            return Some((Self::Key(key.to_owned()), rest));
        }
        match text.split_at(text.find(['.', '[']).unwrap_or(text.len())) {
            ("", _) => None,
            ("*", rest) => Some((Self::Each, rest)),
            (key, rest) => Some((Self::Key(key.to_owned()), rest)),
        }
    }
}

impl FromStr for JsonPath {
    type Err = ();

    fn from_str(written: &str) -> Result<Self, ()> {
        let is_rooted = |rest: &&str| rest.is_empty() || rest.starts_with(['.', '[']);
        let mut rest = written.strip_prefix('$').filter(is_rooted).unwrap_or(written);
        let mut steps = Vec::new();
        while !rest.is_empty() {
            let (step, after) = Step::read(rest.strip_prefix('.').unwrap_or(rest)).ok_or(())?;
            steps.push(step);
            rest = after;
        }
        Ok(Self { written: written.to_owned(), steps })
    }
}

impl fmt::Display for JsonPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.written)
    }
}

#[cfg(test)]
mod tests {
    use super::super::json;
    use super::*;

    #[test]
    fn paths_pick_by_key_position_and_wildcard() {
        let value = json::parse(r#"{"a": [{"b": 1}, {"b": 2}], "@x.y": 3}"#).unwrap();
        for (path, expected) in
            [("a[*].b", "1 2"), ("$.a[-1].b", "2"), ("['@x.y']", "3"), ("'@x.y'", "3"), ("z", "")]
        {
            let found = path.parse::<JsonPath>().unwrap().all(&value);
            assert_eq!(found.iter().map(|v| v.to_string()).collect::<Vec<_>>().join(" "), expected);
        }
        assert!(["$..a", "a[?(@.b)]", "a["].iter().all(|path| path.parse::<JsonPath>().is_err()));
    }
}
