//! The parts of a source that describe HTTP requests.

use super::Key;
use super::Shape::{self, *};
use super::source::INCREMENTAL;

#[rustfmt::skip]
pub const CLIENT: Shape = Needs(&["base_url"], &Keys(&[HTTP, &[
    ("base_url", Text, "What each endpoint's path is added to."),
    ("paginator", PAGINATOR, "How to find the next page. By default, the first response decides."),
    ("data_selector", Text, "The path to the records in a response, such as data.items."),
    ("concurrency", Number, "How many series of requests may be under way."),
]]));

#[rustfmt::skip]
pub(super) const HTTP: &[Key] = &[
    ("headers", Named(&Text), "Sent with every request."),
    ("auth", AUTH, "The credentials. Use env_var() for their secrets."),
    ("max_attempts", Number, "How often a request is tried. By default, 5."),
    ("retry_delay", Number, "Seconds before the first retry. Each later wait is twice as long."),
    ("timeout", Number, "Seconds of silence to put up with. By default, 60."),
];

const AUTH: Shape = Shared("auth", &Either(&[BEARER, API_KEY, HTTP_BASIC, OAUTH2]));

#[rustfmt::skip]
pub const BEARER: Shape = Needs(&["token"], &Keys(&[&[
    ("type", Word(&["bearer"]), "A token in the Authorization header. This is the default."),
    ("token", Text, "An empty one sends nothing."),
]]));

#[rustfmt::skip]
pub const API_KEY: Shape = Needs(&["api_key"], &Keys(&[&[
    ("type", Word(&["api_key"]), "A key in a header or in the query."),
    ("api_key", Text, "The key."),
    ("name", Text, "The header or the parameter. By default, Authorization."),
    ("location", Word(&["header", "query", "param"]), "By default, header."),
]]));

#[rustfmt::skip]
pub const HTTP_BASIC: Shape = Needs(&["username"], &Keys(&[&[
    ("type", Word(&["http_basic"]), "A name and a password."),
    ("username", Text, "The name."),
    ("password", Text, "The password."),
]]));

#[rustfmt::skip]
pub const OAUTH2: Shape = Needs(&["access_token_url", "client_id", "client_secret"], &Keys(&[&[
    ("type", Word(&["oauth2_client_credentials"]), "A token that is fetched, and renewed."),
    ("access_token_url", Text, "Where tokens are given out."),
    ("client_id", Text, "The client's id."),
    ("client_secret", Text, "The client's secret."),
    ("access_token_request_data", Named(&Text), "More fields for that request, such as scope."),
    ("default_token_expiration", Number, "Seconds that a token lasts, if its response does not say."),
]]));

#[rustfmt::skip]
pub const ENDPOINT: Shape = Keys(&[&[
    ("path", Text, "It may hold {placeholders}. By default, the resource's name."),
    ("method", Word(&["GET", "POST", "get", "post"]), "By default, GET."),
    ("params", Named(&Either(&[PARENT_FIELD, Anything])), "The query. A value may be {incremental.start_value} or {resources.PARENT.FIELD}."),
    ("json", Anything, "A JSON body."),
    ("data", Anything, "A form's fields, or text to send as it is."),
    ("headers", Named(&Text), "Added to the client's."),
    ("auth", AUTH, "Instead of the client's."),
    ("paginator", PAGINATOR, "Instead of the client's."),
    ("data_selector", Text, "Instead of the client's."),
    ("response_actions", List(&RESPONSE_ACTION), "Responses that are no failure."),
    ("incremental", INCREMENTAL, "The resource's cursor may stand here, as in dlt."),
]]);

#[rustfmt::skip]
pub const PARENT_FIELD: Shape = Needs(&["resource", "field"], &Keys(&[&[
    ("type", Text, "resolve, dlt's older way to write {resources.PARENT.FIELD}."),
    ("resource", Text, "The parent."),
    ("field", Text, "The field of its records."),
]]));

#[rustfmt::skip]
pub const RESPONSE_ACTION: Shape = Needs(&["action"], &Keys(&[&[
    ("status_code", Number, "The status to match."),
    ("content", Text, "Text of the body to match."),
    ("action", Word(&["ignore"]), "A match ends that series quietly."),
]]));

#[rustfmt::skip]
const PAGINATOR: Shape = Shared("paginator", &Either(&[
    Word(&["auto", "single_page", "header_link", "json_link", "header_cursor", "cursor", "offset", "page_number"]),
    PLAIN_PAGINATOR, HEADER_LINK, JSON_LINK, HEADER_CURSOR, CURSOR, OFFSET, PAGE_NUMBER,
]));

#[rustfmt::skip]
pub const PLAIN_PAGINATOR: Shape = Needs(&["type"], &Keys(&[&[("type", Word(&["auto", "single_page"]), "Detect the paging, or take one page.")]]));

#[rustfmt::skip]
pub const HEADER_LINK: Shape = Needs(&["type"], &Keys(&[&[
    ("type", Word(&["header_link"]), "Follow the Link header."),
    ("links_next_key", Text, "The link's relation. By default, next."),
]]));

#[rustfmt::skip]
pub const JSON_LINK: Shape = Needs(&["type"], &Keys(&[&[
    ("type", Word(&["json_link"]), "Follow a URL in the body."),
    ("next_url_path", Text, "Where it is. By default, next."),
]]));

#[rustfmt::skip]
pub const HEADER_CURSOR: Shape = Needs(&["type"], &Keys(&[&[
    ("type", Word(&["header_cursor"]), "Send back a cursor from a header."),
    ("cursor_key", Text, "The header. By default, next."),
    ("cursor_param", Text, "The parameter. By default, cursor."),
]]));

#[rustfmt::skip]
pub const CURSOR: Shape = Needs(&["type"], &Keys(&[ENDING, &[
    ("type", Word(&["cursor"]), "Send back a cursor from the body."),
    ("cursor_path", Text, "Where it is. By default, cursors.next."),
    ("cursor_param", Text, "The parameter. By default, cursor."),
    ("cursor_body_path", Text, "Where it goes in the request's JSON instead."),
]]));

#[rustfmt::skip]
pub const OFFSET: Shape = Needs(&["type", "limit"], &Keys(&[ENDING, TOTAL, &[
    ("type", Word(&["offset"]), "Count records."),
    ("limit", Number, "The records in a page."),
    ("offset", Number, "The first record. By default, 0."),
    ("offset_param", Text, "By default, offset."),
    ("limit_param", Text, "By default, limit."),
    ("offset_body_path", Text, "Where the offset goes in the request's JSON instead."),
    ("limit_body_path", Text, "Where the limit goes in the request's JSON instead."),
    ("maximum_offset", Number, "Where to stop."),
]]));

#[rustfmt::skip]
pub const PAGE_NUMBER: Shape = Needs(&["type"], &Keys(&[ENDING, TOTAL, &[
    ("type", Word(&["page_number"]), "Count pages."),
    ("base_page", Number, "The number of the very first page. By default, 0."),
    ("page", Number, "The page to start at."),
    ("page_param", Text, "By default, page."),
    ("page_body_path", Text, "Where the number goes in the request's JSON instead."),
    ("maximum_page", Number, "Where to stop."),
]]));

const ENDING: &[Key] = &[
    ("has_more_path", Text, "Where a response says whether more follow."),
    ("stop_after_empty_page", Flag, "Whether a page with no records is the last."),
];

const TOTAL: &[Key] = &[("total_path", Text, "Where the total is. By default, total.")];
