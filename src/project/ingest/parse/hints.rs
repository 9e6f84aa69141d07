//! What a resource says of its columns, and of changes to them.

use crate::diagnostic::Result;
use crate::formats::records::DataType;
use crate::project::ingest::{Contract, Hint, Mode, SEPARATOR, convert_name};
use crate::project::schema::source as keys;
use crate::project::section::Section;

/// Reads `columns` and `nested_hints`. Columns that are marked as keys are added to those lists.
pub fn parse(
    resource: Section<'_>,
    table: &str,
    primary_key: &mut Vec<String>,
    merge_key: &mut Vec<String>,
) -> Result<Vec<Hint>> {
    let mut hints = Vec::new();
    for (column, section) in columns(resource)? {
        for (word, key) in [("primary_key", &mut *primary_key), ("merge_key", &mut *merge_key)] {
            if section.read(word, Section::flag)? == Some(true) && !key.contains(&column) {
                key.push(column.clone());
            }
        }
        hints.push(hint(section, table, column)?);
    }
    for nested in resource.read("nested_hints", Section::entries)?.into_iter().flatten() {
        let path = convert_name(&nested.key.replace('.', SEPARATOR));
        for (column, section) in columns(nested.keep_to(&keys::NESTED_HINTS)?)? {
            if let Some(key) = section.get("primary_key").or(section.get("merge_key")) {
                return Err(key.error("a child table has no keys: it is merged with its parent"));
            }
            hints.push(hint(section, &format!("{table}{SEPARATOR}{path}"), column)?);
        }
    }
    Ok(hints)
}

/// `columns` is a mapping by name, or a list of entries that each have one.
fn columns(owner: Section<'_>) -> Result<Vec<(String, Section<'_>)>> {
    match owner.get("columns") {
        None => Ok(Vec::new()),
        Some(columns) if columns.is_mapping() => {
            Ok(columns.entries()?.map(|column| (convert_name(column.key), column)).collect())
        }
        Some(columns) => (columns.items().into_iter())
            .map(|column| Ok((convert_name(&column.require("name")?.text()?), column)))
            .collect(),
    }
}

fn hint(section: Section<'_>, table: &str, column: String) -> Result<Hint> {
    section.keep_to(&keys::COLUMN)?;
    let types = DataType::ALL.map(|kind| (kind.name(), kind));
    let mut data_type = section.read("data_type", |name| name.choice(&types))?;
    if let Some(DataType::Decimal { precision, scale }) = &mut data_type {
        if let Some(written) = section.read("precision", Section::number)? {
            (*precision, *scale) = (written, 0);
        }
        *scale = section.read("scale", Section::number)?.unwrap_or(*scale);
        if !(1..=38).contains(precision) || scale > precision {
            return Err(section.error("`precision` must be 1 to 38, and `scale` no greater"));
        }
    }
    let orders = [("asc", false), ("desc", true)];
    Ok(Hint {
        table: table.to_owned(),
        column,
        data_type,
        required: section.read("nullable", Section::flag)? == Some(false),
        hard_delete: section.read("hard_delete", Section::flag)? == Some(true),
        dedup_descending: section.read("dedup_sort", |order| order.choice(&orders))?,
    })
}

pub fn contract(section: Section<'_>) -> Result<Contract> {
    let mode = |word: Section<'_>| {
        word.choice(&[
            ("evolve", Mode::Evolve),
            ("freeze", Mode::Freeze),
            ("discard_row", Mode::DiscardRow),
            ("discard_value", Mode::DiscardValue),
        ])
    };
    if !section.is_mapping() {
        return mode(section).map(|mode| Contract { tables: mode, columns: mode, data_type: mode });
    }
    section.keep_to(&keys::CONTRACT)?;
    let of = |key| section.read(key, mode).map(Option::unwrap_or_default);
    Ok(Contract { tables: of("tables")?, columns: of("columns")?, data_type: of("data_type")? })
}
