//! The shape of a file in `sources/`.

use super::Shape::{self, *};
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
const CLIENT: Shape = Needs(&["base_url"], &Keys(&[HTTP, &[
    ("base_url", Text, "What each endpoint's path is added to."),
    ("paginator", PAGINATOR, "How to find the next page. By default, the first response decides."),
    ("data_selector", Text, "The path to the records in a response, such as data.items."),
    ("concurrency", Number, "How many series of requests may be under way."),
]]));

#[rustfmt::skip]
const FILES: Shape = Keys(&[HTTP, READING, &[
    ("base_path", Text, "The folder or the URL that each resource's path is added to."),
]]);

#[rustfmt::skip]
const DATABASE: Shape = Either(&[Text, Keys(&[&[
    ("type", Word(&["postgres", "postgresql"]), "The kind of database."),
    ("url", Text, "postgresql://USER:PASSWORD@HOST:5432/NAME, instead of the parts."),
    ("host", Text, "The server."),
    ("port", Number, "By default, 5432."),
    ("user", Text, "The role to connect as."),
    ("password", Text, "Use env_var() rather than writing it here."),
    ("dbname", Text, "The database."),
    ("sslmode", Text, "TLS is required and verified, except to this machine. disable goes without."),
]])]);

#[rustfmt::skip]
const HTTP: &[Key] = &[
    ("headers", Named(&Text), "Sent with every request."),
    ("auth", AUTH, "The credentials. Use env_var() for their secrets."),
    ("max_attempts", Number, "How often a request is tried. By default, 5."),
    ("retry_delay", Number, "Seconds before the first retry. Each later wait is twice as long."),
    ("timeout", Number, "Seconds of silence to put up with. By default, 60."),
];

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
    ("data_selector", Text, "The path to the records in a JSON file."),
];

#[rustfmt::skip]
const AUTH: Shape = Shared("auth", &Either(&[
    Needs(&["token"], &Keys(&[&[
        ("type", Word(&["bearer"]), "A token in the Authorization header. This is the default."),
        ("token", Text, "An empty one sends nothing."),
    ]])),
    Needs(&["api_key"], &Keys(&[&[
        ("type", Word(&["api_key"]), "A key in a header or in the query."),
        ("api_key", Text, "The key."),
        ("name", Text, "The header or the parameter. By default, Authorization."),
        ("location", Word(&["header", "query", "param"]), "By default, header."),
    ]])),
    Needs(&["username"], &Keys(&[&[
        ("type", Word(&["http_basic"]), "A name and a password."),
        ("username", Text, "The name."),
        ("password", Text, "The password."),
    ]])),
    Needs(&["access_token_url", "client_id", "client_secret"], &Keys(&[&[
        ("type", Word(&["oauth2_client_credentials"]), "A token that is fetched, and renewed."),
        ("access_token_url", Text, "Where tokens are given out."),
        ("client_id", Text, "The client's id."),
        ("client_secret", Text, "The client's secret."),
        ("access_token_request_data", Named(&Text), "More fields for that request, such as scope."),
        ("default_token_expiration", Number, "Seconds that a token lasts, if its response does not say."),
    ]])),
]));

#[rustfmt::skip]
const PAGINATOR: Shape = Shared("paginator", &Either(&[
    Word(&["auto", "single_page", "header_link", "json_link", "header_cursor", "cursor", "offset", "page_number"]),
    Needs(&["type"], &Keys(&[&[("type", Word(&["auto", "single_page"]), "Detect the paging, or take one page.")]])),
    Needs(&["type"], &Keys(&[&[
        ("type", Word(&["header_link"]), "Follow the Link header."),
        ("links_next_key", Text, "The link's relation. By default, next."),
    ]])),
    Needs(&["type"], &Keys(&[&[
        ("type", Word(&["json_link"]), "Follow a URL in the body."),
        ("next_url_path", Text, "Where it is. By default, next."),
    ]])),
    Needs(&["type"], &Keys(&[&[
        ("type", Word(&["header_cursor"]), "Send back a cursor from a header."),
        ("cursor_key", Text, "The header. By default, next."),
        ("cursor_param", Text, "The parameter. By default, cursor."),
    ]])),
    Needs(&["type"], &Keys(&[ENDING, &[
        ("type", Word(&["cursor"]), "Send back a cursor from the body."),
        ("cursor_path", Text, "Where it is. By default, cursors.next."),
        ("cursor_param", Text, "The parameter. By default, cursor."),
        ("cursor_body_path", Text, "Where it goes in the request's JSON instead."),
    ]])),
    Needs(&["type", "limit"], &Keys(&[ENDING, TOTAL, &[
        ("type", Word(&["offset"]), "Count records."),
        ("limit", Number, "The records in a page."),
        ("offset", Number, "The first record. By default, 0."),
        ("offset_param", Text, "By default, offset."),
        ("limit_param", Text, "By default, limit."),
        ("offset_body_path", Text, "Where the offset goes in the request's JSON instead."),
        ("limit_body_path", Text, "Where the limit goes in the request's JSON instead."),
        ("maximum_offset", Number, "Where to stop."),
    ]])),
    Needs(&["type"], &Keys(&[ENDING, TOTAL, &[
        ("type", Word(&["page_number"]), "Count pages."),
        ("base_page", Number, "The number of the very first page. By default, 0."),
        ("page", Number, "The page to start at."),
        ("page_param", Text, "By default, page."),
        ("page_body_path", Text, "Where the number goes in the request's JSON instead."),
        ("maximum_page", Number, "Where to stop."),
    ]])),
]));

const ENDING: &[Key] = &[
    ("has_more_path", Text, "Where a response says whether more follow."),
    ("stop_after_empty_page", Flag, "Whether a page with no records is the last."),
];

const TOTAL: &[Key] = &[("total_path", Text, "Where the total is. By default, total.")];

#[rustfmt::skip]
const RESOURCE: Shape = Shared("resource", &Either(&[
    Keys(&[LANDING, SERIES, &[
        ("endpoint", Either(&[Text, ENDPOINT]), "For an API: a path, or the whole request."),
        ("include_from_parent", TEXTS, "Fields of the parent record to add to each row."),
        ("parallelized", Flag, "Up to 8 series of requests at once."),
    ]]),
    Keys(&[LANDING, SERIES, READING, &[("path", TEXTS, "For files: a glob, a URL or a list of them.")]]),
    Keys(&[LANDING, &[
        ("table", Text, "For a database: the table to read. By default, the resource's name."),
        ("query", Text, "SQL to read instead of a table."),
    ]]),
]));

#[rustfmt::skip]
const SERIES: &[Key] = &[
    ("for_each", Named(&Either(&[TEXTS, Needs(&["from", "to"], &Keys(&[&[
        ("from", Number, "The first value."),
        ("to", Number, "The last value."),
    ]]))])), "Values for {placeholders}. Each combination has its own cursor, and becomes columns."),
];

#[rustfmt::skip]
const LANDING: &[Key] = &[
    ("name", Text, "The name that source() takes."),
    ("table_name", Text, "By default, the resource's name."),
    ("write_disposition", Either(&[DISPOSITION, Needs(&["disposition"], &Keys(&[&[
        ("disposition", DISPOSITION, "Only merge takes a strategy."),
        ("strategy", Word(&["delete-insert", "upsert", "insert-only", "scd2"]), "How to merge."),
    ]]))]), "By default, a resource with a cursor merges, or appends if it has no key, and any other replaces."),
    ("primary_key", TEXTS, "The columns that identify a record."),
    ("merge_key", TEXTS, "The columns by which a merge replaces whole groups of rows."),
    ("columns", COLUMNS, "Types and rules for columns. The others are inferred."),
    ("nested_hints", Named(&Keys(&[&[("columns", COLUMNS, "The child table's columns.")]])), "The same for child tables, by their path."),
    ("schema_contract", Either(&[MODE, Keys(&[&[
        ("tables", MODE, "For a new table."),
        ("columns", MODE, "For a new column."),
        ("data_type", MODE, "For a value of another type."),
    ]])]), "What to do when the data no longer fit the schema. By default, evolve."),
    ("max_table_nesting", Number, "Levels to unpack. The rest is kept as JSON."),
    ("incremental", INCREMENTAL, "The cursor by which each load takes only what is new."),
    ("selected", Flag, "If false it is not loaded, but can be a parent."),
    ("full_refresh", Flag, "Always, or never, start over."),
    ("time_travel", Text, "How long to keep earlier versions of its tables, such as 7d; or false to keep none."),
    ("freshness", Keys(&[&[
        ("warn_after", AGE, "The age of the last load at which it is late."),
        ("error_after", AGE, "The age at which it is overdue."),
    ]]), "As in dbt."),
];

const DISPOSITION: Shape = Word(&["append", "replace", "merge"]);
const MODE: Shape = Word(&["evolve", "freeze", "discard_row", "discard_value"]);

#[rustfmt::skip]
const AGE: Shape = Shared("age", &Needs(&["count", "period"], &Keys(&[&[
    ("count", Number, "How many periods."),
    ("period", Word(&["minute", "hour", "day"]), "The unit."),
]])));

const COLUMNS: Shape = Either(&[Named(&COLUMN), List(&Needs(&["name"], &COLUMN))]);

#[rustfmt::skip]
const COLUMN: Shape = Shared("column", &Keys(&[&[
    ("name", Text, "Only in a list of columns."),
    ("data_type", WordOf(|| DataType::ALL.map(|kind| kind.name()).into()), "By default, it is inferred."),
    ("precision", Number, "A decimal's digits in all."),
    ("scale", Number, "A decimal's digits after the point."),
    ("nullable", Flag, "If false, a record without it fails the load."),
    ("primary_key", Flag, "It is part of the primary key."),
    ("merge_key", Flag, "It is part of the merge key."),
    ("dedup_sort", Word(&["asc", "desc"]), "The first in this order wins among records with one key."),
    ("hard_delete", Flag, "A value in it deletes the record."),
    ("description", Text, "For readers."),
]]));

#[rustfmt::skip]
const INCREMENTAL: Shape = Shared("incremental", &Needs(&["cursor_path"], &Keys(&[&[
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

#[rustfmt::skip]
const ENDPOINT: Shape = Keys(&[&[
    ("path", Text, "It may hold {placeholders}. By default, the resource's name."),
    ("method", Word(&["GET", "POST", "get", "post"]), "By default, GET."),
    ("params", Named(&Anything), "The query. A value may be {incremental.start_value} or {resources.PARENT.FIELD}."),
    ("json", Anything, "A JSON body."),
    ("data", Anything, "A form's fields, or text to send as it is."),
    ("headers", Named(&Text), "Added to the client's."),
    ("auth", AUTH, "Instead of the client's."),
    ("paginator", PAGINATOR, "Instead of the client's."),
    ("data_selector", Text, "Instead of the client's."),
    ("response_actions", List(&Needs(&["action"], &Keys(&[&[
        ("status_code", Number, "The status to match."),
        ("content", Text, "Text of the body to match."),
        ("action", Word(&["ignore"]), "A match ends that series quietly."),
    ]]))), "Responses that are no failure."),
    ("incremental", INCREMENTAL, "The resource's cursor may stand here, as in dlt."),
]]);
