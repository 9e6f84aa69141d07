//! A source file to its loads.

mod hints;
mod origin;
mod render;

use std::sync::Arc;

use serde_json::{Value as Json, json};

use self::origin::Origins;
use self::render::{Rendered, Renderer};
use super::{
    Disposition, FOLDER, Incremental, Load, OnMissing, Origin, Source, Traffic, convert_name,
};
use crate::diagnostic::Result;
use crate::formats::records::Value;
use crate::formats::yaml::{Shape, Yaml};
use crate::project::context::Context;
use crate::project::md5;
use crate::project::schema::source as keys;
use crate::project::section::Section;

const KINDS: &[&str] = &["client", "files", "database"];

const MAX_SERIES: usize = 100_000;

/// The folder may also hold dbt's own YAML.
pub fn is_source_file(path: &str, document: &Yaml) -> bool {
    let is_ours = |(key, _): &(String, Yaml)| key == "resources" || KINDS.contains(&key.as_str());
    path.strip_prefix(FOLDER).is_some_and(|rest| rest.starts_with('/'))
        && document.entries().iter().any(is_ours)
}

/// Gives the resources that are selected. The source is named `stem` unless it says otherwise.
pub fn parse(
    context: &Arc<Context>,
    file: &Arc<str>,
    stem: &str,
    written: &Yaml,
) -> Result<Vec<Arc<Load>>> {
    let renderer = Renderer { context, file };
    let Rendered { document, mut secrets, unquotable } = renderer.render(written)?;
    let top = Section { file, key: "the source", yaml: &document };
    top.keep_to(&keys::SOURCE)?;
    let origins = Origins::parse(top, &mut secrets)?;
    let name = top.text_or("name", stem)?;
    let schema = top.text_or("schema", &name)?;
    let source = Arc::new(Source { name, schema, secrets, unquotable, turn: Default::default() });

    let entries = resources(top)?;
    let mut digests = Vec::new();
    if context.globals.options.traffic != Traffic::Live {
        digests = request_digests(Section { yaml: &renderer.portable(written)?, ..top })?;
    }
    let sections: Vec<_> =
        entries.iter().map(|yaml| Section { file, key: "resource", yaml }).collect();
    let reader = Reader { source, origins, sections, digests };
    let mut loads = Vec::new();
    for (index, section) in reader.sections.iter().enumerate() {
        let load = reader.load(index, 0)?;
        if section.read("selected", Section::flag)? != Some(false) {
            loads.push(load);
        }
    }
    Ok(loads)
}

/// A resource's entries, complete.
fn resources(top: Section<'_>) -> Result<Vec<Yaml>> {
    top.read("resource_defaults", Section::entries)?;
    let (written, defaults) = (top.require("resources")?.items(), top.get("resource_defaults"));
    Ok(written.iter().map(|entry| complete(entry.yaml, defaults)).collect())
}

/// For each resource, a digest of the settings that decide what it asks a server for.
fn request_digests(top: Section<'_>) -> Result<Vec<String>> {
    const KEYS: [&str; 9] = [
        "base_url",
        "base_path",
        "path",
        "method",
        "params",
        "json",
        "data",
        "paginator",
        "cursor_path",
    ];
    let digest = |resource: &Yaml| {
        let section = Section { yaml: resource, ..top };
        let cursor = origin::find_incremental(section).map(|it| it.yaml);
        let places =
            [top.yaml.get("client"), top.yaml.get("files"), resource.get("endpoint"), cursor];
        let places = places.into_iter().flatten().chain([resource]);
        let settings =
            places.flat_map(|it| KEYS.iter().filter_map(|key| Some((key, it.get(key)?.to_json()))));
        md5(&json!(settings.collect::<Vec<_>>()).to_string())
    };
    Ok(resources(top)?.iter().map(digest).collect())
}

/// Spells out a resource's short forms, and lays it over the defaults.
fn complete(resource: &Yaml, defaults: Option<Section<'_>>) -> Yaml {
    let under = |key: &str, yaml: &Yaml| match yaml.value {
        Shape::Scalar(_) => {
            Yaml { line: yaml.line, value: Shape::Map(vec![(key.to_owned(), yaml.clone())]) }
        }
        _ => yaml.clone(),
    };
    let mut resource = under("name", resource);
    if let Shape::Map(entries) = &mut resource.value {
        for (_, endpoint) in entries.iter_mut().filter(|(key, _)| key == "endpoint") {
            *endpoint = under("path", endpoint);
        }
    }
    defaults.inspect(|defaults| inherit(&mut resource, defaults.yaml));
    resource
}

fn inherit(own: &mut Yaml, defaults: &Yaml) {
    let Shape::Map(entries) = &mut own.value else { return };
    for (key, default) in defaults.entries() {
        match entries.iter_mut().find(|(name, _)| name == key) {
            None => entries.push((key.clone(), default.clone())),
            Some((_, own))
                if ["endpoint", "params", "json", "headers", "columns"].contains(&&**key) =>
            {
                inherit(own, default);
            }
            Some(_) => {}
        }
    }
}

struct Reader<'a> {
    source: Arc<Source>,
    origins: Origins<'a>,
    sections: Vec<Section<'a>>,
    /// Empty unless responses are recorded or replayed.
    digests: Vec<String>,
}

impl Reader<'_> {
    /// `depth` counts the resources that need this one as their parent.
    fn load(&self, index: usize, depth: usize) -> Result<Arc<Load>> {
        let section = self.sections[index];
        section.keep_to(self.origins.resource_shape())?;
        let name = section.require("name")?.text()?;
        let table = convert_name(&section.text_or("table_name", &name)?);
        let names = |key| -> Result<Vec<_>> {
            let written = section.read(key, Section::texts)?.unwrap_or_default();
            Ok(written.iter().map(|name| convert_name(name)).collect())
        };
        let (mut primary_key, mut merge_key) = (names("primary_key")?, names("merge_key")?);
        let hints = hints::parse(section, &table, &mut primary_key, &mut merge_key)?;
        let cursor = origin::find_incremental(section);
        let incremental = cursor.map(incremental).transpose()?;
        let for_each = section.read("for_each", for_each)?.unwrap_or_else(|| vec![Vec::new()]);

        let mut origin = self.origins.of(section, &name, cursor)?;
        if let Origin::Rest(rest) = &mut origin
            && let Some(parent) = origin::check_placeholders(section, rest, &for_each[0], cursor)?
        {
            rest.parent = Some(self.parent(section, &parent, depth)?);
        }
        let has_key = !(primary_key.is_empty() && merge_key.is_empty());
        let disposition = match section.read("write_disposition", disposition)? {
            Some(written) => written,
            None if incremental.is_none() => Disposition::Replace,
            None if has_key => Disposition::Merge,
            None => Disposition::Append,
        };
        let nesting = section.read("max_table_nesting", Section::number::<u16>)?;
        let settings = [section.yaml.to_json(), self.origins.section.yaml.to_json()];
        Ok(Arc::new(Load {
            source: Arc::clone(&self.source),
            location: section.location(),
            contract: section.read("schema_contract", hints::contract)?.unwrap_or_default(),
            max_nesting: nesting.unwrap_or(1000).into(),
            full_refresh: section.read("full_refresh", Section::flag)?,
            time_travel: section.read("time_travel", crate::project::lakehouse::read_retention)?,
            freshness: section.read("freshness", freshness)?.unwrap_or_default(),
            digest: md5(&Json::from(settings).to_string()),
            request_digest: self.digests.get(index).cloned().unwrap_or_default(),
            name,
            table,
            origin,
            for_each,
            disposition,
            primary_key,
            merge_key,
            hints,
            incremental,
        }))
    }

    fn parent(&self, child: Section<'_>, name: &str, depth: usize) -> Result<Arc<Load>> {
        let names = self.sections.iter().map(|other| other.yaml.get("name").and_then(Yaml::as_str));
        match names.clone().position(|other| other == Some(name)) {
            Some(_) if depth > self.sections.len() => {
                Err(child.error("these resources need each other's records in a cycle"))
            }
            Some(index) => self.load(index, depth + 1),
            None => Err(child
                .error(format!("there is no resource named `{name}`"))
                .suggest(name, names.flatten())),
        }
    }
}

fn disposition(section: Section<'_>) -> Result<Disposition> {
    use Disposition::{Append, InsertOnly, Merge, Replace, Scd2};
    let kinds = [("append", Append), ("replace", Replace), ("merge", Merge)];
    if !section.is_mapping() {
        return section.choice(&kinds);
    }
    section.keep_to(&keys::MERGING)?;
    let strategies =
        [("delete-insert", Merge), ("upsert", Merge), ("insert-only", InsertOnly), ("scd2", Scd2)];
    match (section.require("disposition")?.choice(&kinds)?, section.get("strategy")) {
        (Merge, Some(strategy)) => strategy.choice(&strategies),
        (_, Some(strategy)) => Err(strategy.error("only `merge` takes a `strategy`")),
        (kind, None) => Ok(kind),
    }
}

fn incremental(section: Section<'_>) -> Result<Incremental> {
    section.keep_to(&keys::INCREMENTAL)?;
    let value = |key| section.read(key, |written| written.scalar().map(Value::from));
    let either = |key, no, yes| section.read(key, |word| word.choice(&[(no, false), (yes, true)]));
    let missing = [
        ("raise", OnMissing::Raise),
        ("include", OnMissing::Include),
        ("exclude", OnMissing::Exclude),
    ];
    let on_missing = section.read("on_cursor_value_missing", |word| word.choice(&missing))?;
    Ok(Incremental {
        cursor_path: section.require("cursor_path")?.json_path()?,
        initial_value: value("initial_value")?,
        end_value: value("end_value")?,
        lag: section.read("lag", Section::number)?.filter(|lag| *lag != 0.0),
        on_missing: on_missing.unwrap_or(OnMissing::Raise),
        falls: either("last_value_func", "max", "min")?.unwrap_or(false),
        includes_start: either("range_start", "open", "closed")?.unwrap_or(true),
        includes_end: either("range_end", "open", "closed")?.unwrap_or(false),
        rows_rise: either("row_order", "desc", "asc")?,
        deduplicates: section.get("primary_key").is_none_or(|key| !key.items().is_empty()),
    })
}

/// Every combination of the listed values.
fn for_each(section: Section<'_>) -> Result<Vec<Vec<(String, Value<'static>)>>> {
    let mut series = vec![Vec::new()];
    for entry in section.entries()? {
        let values: Vec<_> = if entry.is_mapping() {
            entry.keep_to(&keys::RANGE)?;
            let range = entry.require("from")?.number()?..=entry.require("to")?.number()?;
            range.take(MAX_SERIES + 1).map(Value::Int).collect()
        } else {
            let items = entry.items().into_iter();
            items.map(|item| item.scalar().map(Value::from)).collect::<Result<_>>()?
        };
        if !(1..=MAX_SERIES).contains(&(values.len() * series.len())) {
            return Err(entry.error(format!("`for_each` must give 1 to {MAX_SERIES} combinations")));
        }
        let extend = |earlier: &Vec<_>| {
            let with = |value: &Value<'static>| {
                [earlier.as_slice(), &[(entry.key.to_owned(), value.clone())]].concat()
            };
            values.iter().map(with).collect::<Vec<_>>()
        };
        series = series.iter().flat_map(extend).collect();
    }
    Ok(series)
}

fn freshness(section: Section<'_>) -> Result<Json> {
    for threshold in section.keep_to(&keys::FRESHNESS)?.entries()? {
        threshold.keep_to(&keys::AGE)?.require("count")?.number::<f64>()?;
        threshold.require("period")?.choice(&[("minute", ()), ("hour", ()), ("day", ())])?;
    }
    Ok(section.yaml.to_json())
}
