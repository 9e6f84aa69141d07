//! A REST endpoint: one series of pages for each `for_each` value and each parent record.

mod circles;
mod detect;
mod drift;
mod paging;
mod request;

use std::cell::RefCell;
use std::collections::HashSet;
use std::sync::Arc;

use futures_util::{TryStreamExt, stream};

use self::circles::Circles;
pub use self::detect::{find_records, other_lists, select};
use self::drift::Drift;
use self::paging::{Page, Pager};
use self::request::{Bindings, Draft};
use super::chunk::{Gatherer, Place};
use super::http::{Http, Response, Tape, shown};
use super::{Context, Extracted, Series, Sink, series_key};
use crate::diagnostic::{Diagnostic, Result};
use crate::formats::records::{JsonPath, Value, json};
use crate::ingest::cursor::Sieve;
use crate::project::ingest::{Disposition, Endpoint, Load, Origin, Rest};

const MAX_PAGES: usize = 1_000_000;

/// Parsed, a value takes many times the room of its text.
const MAX_VALUES: usize = 10_000_000;

/// One series: its placeholders' values, and the columns that its records get.
#[derive(Clone)]
struct Call {
    bindings: Bindings,
    columns: Bindings,
}

struct Api<'a> {
    context: &'a Context<'a>,
    extracted: RefCell<Extracted>,
}

/// Takes each page's records, and the words that name the page.
type Receiver<'r> = &'r dyn Fn(&Arc<Series>, String, &[&Value<'_>]) -> Result<()>;

pub async fn extract(context: &Context<'_>, rest: &Rest, sink: Sink<'_>) -> Result<Extracted> {
    let (api, sink) = (Api { context, extracted: RefCell::default() }, RefCell::new(sink));
    api.fetch(context.load, rest, &|series, page, records| {
        context.meter.update(|progress| progress.pages += 1);
        let mut sink = sink.borrow_mut();
        let mut chunks = Gatherer::new(series, Place::RecordOf(page), None, &mut **sink);
        (1..).zip(records).try_for_each(|(number, record)| chunks.push(number, record.owned()))?;
        chunks.finish()
    })
    .await?;
    Ok(api.extracted.take())
}

impl Api<'_> {
    async fn fetch(&self, load: &Load, rest: &Rest, receive: Receiver<'_>) -> Result<()> {
        let parents = Box::pin(self.parents(rest)).await?;
        let http = &Http::new(self.context, &rest.client, &rest.client.base_url)?;
        let calls = parents.iter().flat_map(|parent| {
            load.for_each.iter().map(|values| Call {
                bindings: [&values[..], &parent.bindings].concat(),
                columns: [&values[..], &parent.columns].concat(),
            })
        });
        let run = |call: Call| self.read_series(http, load, rest, call, receive);
        stream::iter(calls.map(Ok)).try_for_each_concurrent(rest.concurrency, run).await
    }

    /// A call for each distinct parent record, or one call if there is no parent.
    async fn parents(&self, rest: &Rest) -> Result<Vec<Call>> {
        let Some(parent @ Load { origin: Origin::Rest(above), .. }) = rest.parent.as_deref() else {
            return Ok(vec![Call { bindings: Vec::new(), columns: Vec::new() }]);
        };
        let prefix = format!("resources.{}.", parent.name);
        let used = rest.endpoint.placeholders();
        let used: Vec<_> = used.iter().filter_map(|name| name.strip_prefix(&prefix)).collect();
        let (calls, seen) = (RefCell::new(Vec::new()), RefCell::new(HashSet::new()));
        let add = |record: &Value<'_>| {
            let field = |path: &str| path.parse::<JsonPath>().ok()?.first(record).map(Value::owned);
            let bind = |path: &&str| {
                let missing =
                    || Diagnostic::error(format!("a record of `{}` has no `{path}`", parent.name));
                Ok((format!("{prefix}{path}"), field(path).ok_or_else(missing)?))
            };
            let bindings = used.iter().map(bind).collect::<Result<Bindings>>()?;
            let include = |path: &String| {
                (format!("_{}_{path}", parent.name), field(path).unwrap_or_default())
            };
            let columns: Bindings = rest.include_from_parent.iter().map(include).collect();
            if seen.borrow_mut().insert((series_key(&bindings), series_key(&columns))) {
                calls.borrow_mut().push(Call { bindings, columns });
            }
            Ok(())
        };
        self.fetch(parent, above, &|series, _, records| {
            let mut sieve = series.window.as_ref().and_then(|window| Sieve::new(parent, window));
            records.iter().map(|record| series.complete(record.borrowed())).try_for_each(|record| {
                match &mut sieve {
                    Some(sieve) => sieve.pass(record, add),
                    None => add(&record),
                }
            })
        })
        .await?;
        Ok(calls.take())
    }

    async fn read_series(
        &self,
        http: &Http<'_>,
        load: &Load,
        rest: &Rest,
        call: Call,
        receive: Receiver<'_>,
    ) -> Result<()> {
        let (context, key) = (self.context, series_key(&call.bindings));
        let is_own = std::ptr::eq(load, context.load);
        // A parent is read from its start, since its old records may have new children.
        let whole = Series::new(load, None, None, key.clone(), call.columns.clone())?;
        let series =
            if is_own { context.series(key.clone(), call.columns)? } else { Arc::clone(&whole) };
        let mut tape = Tape::new(context, load, &key)?;
        let starts_over = context.slice.is_none()
            && tape.leaves_gap(whole.window.as_ref(), series.window.as_ref());
        let asked = if starts_over { &whole } else { &series };
        tape.cue(asked.window.as_ref())?;

        let draft = Draft::new(http, load, &rest.endpoint, call.bindings, asked)?;
        let known = context.state.ahead.get(&key);
        let drift = Drift::new(load, asked.window.as_ref(), known).filter(|_| is_own);
        let mut reading = Reading { http, load, endpoint: &rest.endpoint, asked, tape, drift };
        let was_ignored =
            reading.page_through(draft, &|page, records| receive(&series, page, records)).await?;

        let (Reading { tape, drift, .. }, mut extracted) = (reading, self.extracted.borrow_mut());
        extracted.ignored += u64::from(was_ignored);
        extracted.holds.extend(drift.as_ref().and_then(Drift::hold).map(|hold| (key, hold)));
        extracted.note_once(tape.finish(drift.and_then(|it| it.furthest).as_ref())?);
        Ok(())
    }
}

/// One series, being paged.
struct Reading<'a> {
    http: &'a Http<'a>,
    load: &'a Load,
    endpoint: &'a Endpoint,
    asked: &'a Series,
    tape: Tape<'a>,
    drift: Option<Drift<'a>>,
}

impl Reading<'_> {
    /// Says whether it ended at a response that is to be ignored.
    async fn page_through(
        &mut self,
        mut draft: Draft<'_>,
        receive: &dyn Fn(String, &[&Value<'_>]) -> Result<()>,
    ) -> Result<bool> {
        let Self { http, load, endpoint, asked, .. } = *self;
        let mut pager = Pager::start(endpoint.paginator.clone(), &mut draft);
        let (mut selector, mut circles) = (endpoint.data_selector.clone(), Circles::default());
        for number in 1..=MAX_PAGES {
            let request = draft.request();
            let name = format!("page {number} of {}", shown(&request.url));
            circles.check_request(&request, &name)?;
            let response = self.tape.send(http, &request).await?;
            if endpoint.ignored.iter().any(|rule| {
                rule.status.is_none_or(|status| response.status == status)
                    && rule.content.as_ref().is_none_or(|part| response.text().contains(part))
            }) {
                return Ok(true);
            }
            http.check(&response)?;
            let body = parse(http, &response, &name)?;
            let is_entity = endpoint.path.trim_end_matches('/').ends_with('}');
            let path = selector.get_or_insert_with(|| detect::selector(&body, is_entity));
            let records = select(path, &body, number == 1);
            let is_wrapped = path.keys().is_none_or(|keys| !keys.is_empty());
            // `data_selector: $` asks for the body itself, whatever it says.
            let is_complaint = (is_wrapped || endpoint.data_selector.is_none())
                && detect::is_complaint(&body, records.as_deref().unwrap_or_default());
            let complaint = || Diagnostic::error("the API reported a failure instead of records");
            let records = if is_complaint { Err(complaint()) } else { records };
            let records = records.map_err(|error| {
                http.quote(&response)
                    .into_iter()
                    .fold(error.note(format!("in {name}")), Diagnostic::note)
            })?;
            circles.check_page(&response, &records, &name)?;
            let mut fresh = records[pager.overlap(&records)..].to_vec();
            // A merge sees to this itself, and without a key two records may well be alike.
            let keeps_repeats = load.appends() || load.disposition == Disposition::Replace;
            if keeps_repeats && !load.primary_key.is_empty() {
                circles.drop_pushed(&mut fresh);
            }
            receive(name, &fresh)?;
            self.drift.iter_mut().try_for_each(|drift| drift.see(&response, &fresh))?;

            let rule = load.incremental.as_ref().zip(asked.window.as_ref()).zip(records.last());
            let is_past = rule.is_some_and(|((rule, window), last)| rule.ends_series(window, last));
            let page =
                Page { response: &response, body: &body, records: records.len(), is_wrapped };
            pager.check_total(&page)?;
            if is_past || !pager.advance(&page, &mut draft)? {
                let is_alone = number == 1 && !is_past;
                return if is_alone { response.check_whole() } else { Ok(()) }.map(|()| false);
            }
        }
        Err(Diagnostic::error(format!("the paging has not ended after {MAX_PAGES} pages")))
    }
}

fn parse<'r>(http: &Http<'_>, response: &'r Response, name: &str) -> Result<Value<'r>> {
    if response.status == 204 {
        return Ok(Value::List(Vec::new()));
    }
    let commas = || memchr::memchr_iter(b',', &response.body).count();
    if response.body.len() > MAX_VALUES && commas() >= MAX_VALUES {
        return Err(Diagnostic::error(format!("{name} has more than {MAX_VALUES} values"))
            .hint("ask for smaller pages, or load it under `files`"));
    }
    let text = str::from_utf8(&response.body)
        .map_err(|_| Diagnostic::error(format!("{name} is not UTF-8")))?;
    let text = text.trim_start_matches('\u{feff}');
    json::parse(text).map_err(|error| {
        if response.is_html() {
            return Diagnostic::error(format!("{name} is an HTML page, not JSON")).hint(
                "check `base_url` and the path, and whether a login page or a proxy is in the way",
            );
        }
        let found = error.locate(&name.into(), text, 1);
        let line = found.location.and_then(|location| location.line).unwrap_or(1);
        let error = Diagnostic::error(format!("{}, on line {line} of {name}", found.message));
        http.quote(response).into_iter().fold(error, Diagnostic::note)
    })
}
