//! The shape of a file in `sources/`.

use super::Shape::{self, *};
use super::rest::{CLIENT, ENDPOINT, HTTP};
use super::{Key, TEXTS};
use crate::formats::records::DataType;
use crate::project::ingest::Format;

#[rustfmt::skip]
pub const SOURCE: Shape = Needs(&["resources"], &Keys(&[&[
    ("name", Text, "The name that source() takes. By default, the file's."),
    ("schema", Text, "Where its tables go. By default, the source's name."),
    ("client", CLIENT, "An API. A source has exactly one of client, files and database."),
    ("files", FILES, "Local files, or files at URLs."),
    ("database", DATABASE, "A PostgreSQL database: its URL, or its parts."),
    ("resource_defaults", RESOURCE, "Keys that every resource inherits."),
    ("resources", List(&Either(&[Text, Needs(&["name"], &RESOURCE)])), "What to load. Each is a node of the graph."),
]]));

#[rustfmt::skip]
pub const FILES: Shape = Keys(&[HTTP, READING, &[
    ("base_path", Text, "The folder or the URL that each resource's path is added to."),
]]);

#[rustfmt::skip]
const READING: &[Key] = &[
    ("format", WordOf(|| Format::EXTENSIONS.map(|(name, _)| name).into()), "By default, each file's extension decides."),
    ("delimiter", Text, "The character between a CSV file's values."),
    ("decimal_separator", Word(&[".", ","]), "For numbers that could be read either way."),
    ("date_format", Text, "For dates that could be read either way, such as %d/%m/%Y."),
    ("skip_rows", Number, "Rows above the header."),
    ("header_rows", Number, "How many rows the header takes."),
    ("skip_footer", Number, "Rows at the end that are no data."),
    ("encoding", Text, "Such as windows-1252. By default, UTF-8."),
    ("sheet", Text, "The worksheet of an .xlsx file."),
    ("repeated_rows", Word(&["skip", "keep"]), "Under append, for rows that a file repeats from an earlier one."),
    ("data_selector", Text, "The path to the records in a JSON file."),
];

const DATABASE: Shape = Either(&[Text, CONNECTION]);

#[rustfmt::skip]
pub const CONNECTION: Shape = Keys(&[&[
    ("type", Word(&["postgres", "postgresql"]), "The kind of database."),
    ("url", Text, "postgresql://USER:PASSWORD@HOST:5432/NAME, instead of the parts."),
    ("host", Text, "The server."),
    ("port", Number, "By default, 5432."),
    ("user", Text, "The role to connect as."),
    ("password", Text, "Use env_var() rather than writing it here."),
    ("dbname", Text, "The database."),
    ("sslmode", Text, "TLS is required and verified, except to this machine. With disable, there is none."),
]]);

const RESOURCE: Shape =
    Shared("resource", &Either(&[API_RESOURCE, FILE_RESOURCE, DATABASE_RESOURCE]));

#[rustfmt::skip]
pub const API_RESOURCE: Shape = Keys(&[LANDING, SERIES, &[
    ("endpoint", Either(&[Text, ENDPOINT]), "For an API: a path, or the whole request."),
    ("include_from_parent", TEXTS, "Fields of the parent record to add to each row."),
    ("parallelized", Flag, "Up to 8 series of requests at once."),
]]);

#[rustfmt::skip]
pub const FILE_RESOURCE: Shape = Keys(&[LANDING, SERIES, READING, &[("path", TEXTS, "For files: a glob, a URL or a list of them.")]]);

#[rustfmt::skip]
pub const DATABASE_RESOURCE: Shape = Keys(&[LANDING, &[
    ("table", Text, "For a database: the table to read. By default, the resource's name."),
    ("query", Text, "SQL to read instead of a table."),
]]);

#[rustfmt::skip]
const SERIES: &[Key] = &[
    ("for_each", Named(&Either(&[TEXTS, RANGE])), "Values for {placeholders}. Each combination has its own cursor, and becomes columns."),
];

#[rustfmt::skip]
pub const RANGE: Shape = Needs(&["from", "to"], &Keys(&[&[
    ("from", Number, "The first value."),
    ("to", Number, "The last value."),
]]));

#[rustfmt::skip]
const LANDING: &[Key] = &[
    ("name", Text, "The name that source() takes."),
    ("table_name", Text, "By default, the resource's name."),
    ("write_disposition", Either(&[DISPOSITION, MERGING]), "By default, a resource with a cursor merges, or appends if it has no key, and any other replaces."),
    ("primary_key", TEXTS, "The columns that identify a record."),
    ("merge_key", TEXTS, "The columns by which a merge replaces whole groups of rows."),
    ("columns", COLUMNS, "Types and rules for columns. The others are inferred."),
    ("nested_hints", Named(&NESTED_HINTS), "The same for child tables, by their path."),
    ("schema_contract", Either(&[MODE, CONTRACT]), "What to do when the data no longer fit the schema. By default, evolve."),
    ("max_table_nesting", Number, "Levels to unpack. The rest is kept as JSON."),
    ("incremental", INCREMENTAL, "The cursor by which each load takes only what is new."),
    ("selected", Flag, "If false it is not loaded, but can be a parent."),
    ("full_refresh", Flag, "Always, or never, start over."),
    ("time_travel", Text, "How long to keep earlier versions of its tables, such as 7d; or false to keep none."),
    ("freshness", FRESHNESS, "As in dbt."),
];

const DISPOSITION: Shape = Word(&["append", "replace", "merge"]);
const MODE: Shape = Word(&["evolve", "freeze", "discard_row", "discard_value"]);

#[rustfmt::skip]
pub const MERGING: Shape = Needs(&["disposition"], &Keys(&[&[
    ("disposition", DISPOSITION, "Only merge takes a strategy."),
    ("strategy", Word(&["delete-insert", "upsert", "insert-only", "scd2"]), "How to merge."),
]]));

#[rustfmt::skip]
pub const CONTRACT: Shape = Keys(&[&[
    ("tables", MODE, "For a new table."),
    ("columns", MODE, "For a new column."),
    ("data_type", MODE, "For a value of another type."),
]]);

#[rustfmt::skip]
pub const FRESHNESS: Shape = Keys(&[&[
    ("warn_after", AGE, "The age of the last load at which it is late."),
    ("error_after", AGE, "The age at which it is overdue."),
]]);

#[rustfmt::skip]
pub const AGE: Shape = Shared("age", &Needs(&["count", "period"], &Keys(&[&[
    ("count", Number, "How many periods."),
    ("period", Word(&["minute", "hour", "day"]), "The unit."),
]])));

const COLUMNS: Shape = Either(&[Named(&COLUMN), List(&Needs(&["name"], &COLUMN))]);

#[rustfmt::skip]
pub const COLUMN: Shape = Shared("column", &Keys(&[&[
    ("name", Text, "Only in a list of columns."),
    ("data_type", WordOf(|| DataType::ALL.map(|kind| kind.name()).into()), "By default, it is inferred."),
    ("precision", Number, "A decimal's digits in all."),
    ("scale", Number, "A decimal's digits after the point."),
    ("nullable", Flag, "If false, a record without it fails the load."),
    ("primary_key", Flag, "It is part of the primary key. Not in a child table."),
    ("merge_key", Flag, "It is part of the merge key. Not in a child table."),
    ("dedup_sort", Word(&["asc", "desc"]), "The first in this order wins among records with one key."),
    ("hard_delete", Flag, "A value in it deletes the record."),
    ("description", Text, "For readers."),
]]));

#[rustfmt::skip]
pub const NESTED_HINTS: Shape = Keys(&[&[("columns", COLUMNS, "The child table's columns.")]]);

#[rustfmt::skip]
pub const INCREMENTAL: Shape = Shared("incremental", &Needs(&["cursor_path"], &Keys(&[&[
    ("cursor_path", Text, "The field that grows, such as updated_at."),
    ("initial_value", Text, "Where the first load starts."),
    ("end_value", Text, "Where every load ends."),
    ("lag", Number, "How far to read back behind the cursor."),
    ("on_cursor_value_missing", Word(&["raise", "include", "exclude"]), "By default, raise."),
    ("last_value_func", Word(&["max", "min"]), "Which value the cursor follows. By default, max."),
    ("range_start", Word(&["open", "closed"]), "By default, closed."),
    ("range_end", Word(&["open", "closed"]), "By default, open."),
    ("row_order", Word(&["asc", "desc"]), "The order in which records arrive, so that paging can stop early."),
    ("primary_key", TEXTS, "An empty list turns off the check for repeats."),
    ("start_param", Text, "A parameter that gets the cursor's value."),
    ("end_param", Text, "A parameter that gets end_value."),
    ("type", Text, "Only where it stands as a parameter: incremental."),
]])));
