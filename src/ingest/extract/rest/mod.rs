//! A REST endpoint: one series of pages for each `for_each` value and each parent record.

mod detect;
mod paging;
mod request;

use std::cell::RefCell;
use std::collections::HashSet;
use std::sync::Arc;

use futures_util::{TryStreamExt, stream};
use xxhash_rust::xxh3::xxh3_128;

pub use self::detect::{find_records, other_lists, select};
use self::paging::{Page, Pager};
use self::request::{Bindings, Draft};
use super::chunk::{Payload, Place};
use super::http::{Http, Response, shown};
use super::{Chunk, Context, Extracted, Series, Sink, series_key};
use crate::diagnostic::{Diagnostic, Result};
use crate::formats::records::{JsonPath, Value, json};
use crate::ingest::cursor::Sieve;
use crate::project::ingest::{Load, Origin, Rest};

const MAX_PAGES: usize = 1_000_000;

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
        let payload = Payload::Records((1..).zip(records.iter().map(|it| it.owned())).collect());
        sink.borrow_mut()(Chunk {
            series: Arc::clone(series),
            place: Place::RecordOf(page),
            payload,
        })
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
        let run = |call: Call| async move {
            let key = series_key(&call.bindings);
            // A parent is read from its start, since its old records may have new children.
            let series = match std::ptr::eq(load, self.context.load) {
                true => self.context.series(key, call.columns),
                false => Series::new(load, None, None, key, call.columns),
            }?;
            let draft = Draft::new(http, load, &rest.endpoint, call.bindings, &series)?;
            self.page_through(http, load, rest, draft, &series, receive).await
        };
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

    async fn page_through(
        &self,
        http: &Http<'_>,
        load: &Load,
        rest: &Rest,
        mut draft: Draft<'_>,
        series: &Arc<Series>,
        receive: Receiver<'_>,
    ) -> Result<()> {
        let endpoint = &rest.endpoint;
        let mut pager = Pager::start(endpoint.paginator.clone(), &mut draft);
        let mut selector = endpoint.data_selector.clone();
        let (mut requests, mut last_body) = (HashSet::new(), None);
        for number in 1..=MAX_PAGES {
            let request = draft.request();
            let name = format!("page {number} of {}", shown(&request.url));
            if !requests.insert(xxh3_128(format!("{} {:?}", request.url, request.body).as_bytes()))
            {
                return Err(repeats(&name, "would repeat an earlier request"));
            }
            let response = http.send(&request).await?;
            if endpoint.ignored.iter().any(|rule| {
                rule.status.is_none_or(|status| response.status == status)
                    && rule.content.as_ref().is_none_or(|part| response.text().contains(part))
            }) {
                self.extracted.borrow_mut().ignored += 1;
                return Ok(());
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
            let digest = Some(xxh3_128(&response.body));
            if std::mem::replace(&mut last_body, digest) == digest && !records.is_empty() {
                return Err(repeats(&name, "is the same as the page before"));
            }
            receive(series, name, &records[pager.overlap(&records)..])?;

            let rule = load.incremental.as_ref().zip(series.window.as_ref()).zip(records.last());
            let is_past = rule.is_some_and(|((rule, window), last)| rule.ends_series(window, last));
            let page =
                Page { response: &response, body: &body, records: records.len(), is_wrapped };
            if let Some(total) = pager.shortfall(&page)? {
                let url = shown(&response.url);
                let note = format!(
                    "{url} gave an empty page short of its total of {total}: `stop_after_empty_page: false` reads on"
                );
                self.extracted.borrow_mut().notes.push(note);
            }
            if is_past || !pager.advance(&page, &mut draft)? {
                return Ok(());
            }
        }
        Err(Diagnostic::error(format!("the paging has not ended after {MAX_PAGES} pages")))
    }
}

fn repeats(page: &str, how: &str) -> Diagnostic {
    Diagnostic::error(format!("the paging goes in a circle: {page} {how}"))
        .hint("check the `paginator` against the API's manual")
}

fn parse<'r>(http: &Http<'_>, response: &'r Response, name: &str) -> Result<Value<'r>> {
    if response.status == 204 {
        return Ok(Value::List(Vec::new()));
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
