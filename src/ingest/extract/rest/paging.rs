//! From one page to the request for the next.

use super::circles::digest;
use super::detect;
use super::request::Draft;
use crate::diagnostic::{Diagnostic, Result};
use crate::formats::records::{JsonPath, Value};
use crate::ingest::extract::http::{Response, shown};
use crate::project::ingest::{Counter, Paginator};

pub struct Page<'a> {
    pub response: &'a Response,
    pub body: &'a Value<'a>,
    pub records: usize,
    /// The records lie within the body, which may then speak of other pages too.
    pub is_wrapped: bool,
}

pub struct Pager {
    /// Unset until the first page shows which it is.
    paginator: Option<Paginator>,
    /// How far a counter has moved from its first value.
    moved: i64,
    /// Digests of the last page's records, if it had fewer than an offset's `limit`.
    short_page: Vec<u128>,
    /// The server leaves records out of its pages, rather than making the pages shorter.
    hides_records: bool,
    is_detected: bool,
}

impl Page<'_> {
    /// The target of a `Link` header's entry.
    pub fn link(&self, relation: &str) -> Option<&str> {
        let headers = self.response.headers.get_all("link").into_iter();
        let mut entries =
            headers.filter_map(|it| it.to_str().ok()).flat_map(|it| it.split('<').skip(1));
        entries.find_map(|entry| {
            let (target, parameters) = entry.split_once('>')?;
            let mut relations = (parameters.split(';').filter_map(|it| it.split_once('=')))
                .filter(|(name, _)| name.trim().eq_ignore_ascii_case("rel"))
                .flat_map(|(_, names)| names.split(['"', '\'', ' ', ',']));
            relations.any(|name| name.eq_ignore_ascii_case(relation)).then_some(target)
        })
    }

    /// A value that leads on: not null, empty or false.
    fn token(&self, path: &JsonPath) -> Option<&Value<'_>> {
        path.first(self.body).filter(|it| it.as_str() != Some("") && **it != Value::Bool(false))
    }

    fn says_it_is_last(&self, has_more: Option<&JsonPath>) -> Result<bool> {
        let Some(path) = has_more else { return Ok(false) };
        match path.first(self.body).map(|it| it.to_string().to_lowercase()).as_deref() {
            Some("true" | "1") => Ok(false),
            Some("false" | "0") => Ok(true),
            _ => Err(Diagnostic::error(format!(
                "`{path}` is neither true nor false in {}",
                shown(&self.response.url)
            ))
            .hint("correct the paginator's `has_more_path`")),
        }
    }
}

impl Pager {
    pub fn start(paginator: Option<Paginator>, draft: &mut Draft<'_>) -> Self {
        if let Some(Paginator::Counter(counter)) = &paginator {
            draft.set(&counter.slot, counter.first.into());
            counter.limit.iter().for_each(|(slot, size)| draft.set(slot, (*size).into()));
        }
        Self {
            is_detected: paginator.is_none(),
            paginator,
            moved: 0,
            short_page: Vec::new(),
            hides_records: false,
        }
    }

    /// How many records at the start of a page were at the end of the one before. That happens
    /// after an offset has moved by the records that arrived, though the server had hidden others.
    pub fn overlap(&mut self, records: &[&Value<'_>]) -> usize {
        let Some(Paginator::Counter(Counter { limit: Some((_, size)), .. })) = &self.paginator
        else {
            return 0;
        };
        let is_short = (records.len() as i64) < *size && !self.hides_records;
        let digests = records.iter().filter(|_| is_short || !self.short_page.is_empty());
        let digests: Vec<_> = digests.map(|record| digest(record)).collect();
        let repeated =
            (1..=digests.len()).rfind(|count| self.short_page.ends_with(&digests[..*count]));
        self.hides_records |= repeated.is_some();
        self.short_page = if is_short && !self.hides_records { digests } else { Vec::new() };
        repeated.unwrap_or(0)
    }

    /// Fails at an empty page that, by the total which it states, should have had records.
    pub fn check_total(&self, page: &Page<'_>) -> Result<()> {
        let Some(Paginator::Counter(counter)) = &self.paginator else { return Ok(()) };
        let passed = counter.first.saturating_add(self.moved).saturating_sub(counter.base);
        let ends_early = page.records == 0 && self.moved > 0 && counter.stops_when_empty;
        let url = || shown(&page.response.url);
        match total(counter, page).filter(|total| ends_early && passed < *total) {
            None => Ok(()),
            Some(_) if self.is_detected => {
                Err(Diagnostic::error(format!("{} is empty, so its pages may count from 0", url()))
                    .hint("name its `paginator`, as in {type: page_number, base_page: 0}"))
            }
            Some(total) => {
                Err(Diagnostic::error(format!("{} is empty, short of its total of {total}", url()))
                    .hint("if that is this API's way, set `stop_after_empty_page: false`"))
            }
        }
    }

    /// Turns `draft` into the request for the next page, and says whether there is one.
    pub fn advance(&mut self, page: &Page<'_>, draft: &mut Draft<'_>) -> Result<bool> {
        let paginator = match &mut self.paginator {
            Some(known) => known,
            unknown => unknown.insert(detect::paginator(page)?),
        };
        let (slot, value) = match &*paginator {
            Paginator::SinglePage => return Ok(false),
            Paginator::HeaderLink { relation } => return follow(page, page.link(relation), draft),
            Paginator::JsonLink { path } => {
                return follow(page, page.token(path).map(ToString::to_string).as_deref(), draft);
            }
            Paginator::HeaderCursor { header, slot } => {
                (slot, page.response.header(header).filter(|it| !it.is_empty()).map(Into::into))
            }
            Paginator::Cursor { path, slot, has_more, stops_when_empty } => {
                let is_last = page.says_it_is_last(has_more.as_ref())?
                    || *stops_when_empty && page.records == 0;
                let is_promised = || has_more.is_some() || detect::says_there_is_more(page);
                if !is_last && page.token(path).is_none() && is_promised() {
                    return Err(Diagnostic::error(format!(
                        "the API has more pages, but gave no `{path}`"
                    ))
                    .hint("correct the paginator's `cursor_path`"));
                }
                (slot, page.token(path).filter(|_| !is_last).map(Into::into))
            }
            Paginator::Counter(counter) => {
                // An offset moves by what arrived, since a server may give less than was asked for.
                self.moved += match (&counter.limit, page.records) {
                    (None, _) => 1,
                    (Some((_, size)), records) if records == 0 || self.hides_records => *size,
                    (Some(_), records) => records as i64,
                };
                let next = counter.first.saturating_add(self.moved);
                (&counter.slot, goes_on(counter, next, page)?.then(|| next.into()))
            }
        };
        Ok(value.map(|value| draft.set(slot, value)).is_some())
    }
}

fn follow(page: &Page<'_>, link: Option<&str>, draft: &mut Draft<'_>) -> Result<bool> {
    let Some(link) = link else { return Ok(false) };
    draft.url = page.response.url.join(link).map_err(|error| {
        Diagnostic::error(format!("the link to the next page is invalid: {error}"))
    })?;
    Ok(true)
}

fn total(counter: &Counter, page: &Page<'_>) -> Option<i64> {
    counter.total.as_ref()?.first(page.body)?.to_string().parse().ok()
}

fn goes_on(counter: &Counter, next: i64, page: &Page<'_>) -> Result<bool> {
    if counter.stops_when_empty && page.records == 0 {
        return Ok(false);
    }
    let end = total(counter, page).map(|total| total.saturating_add(counter.base));
    Ok(end.iter().chain(&counter.maximum).all(|end| next < *end)
        && !page.says_it_is_last(counter.has_more.as_ref())?)
}
