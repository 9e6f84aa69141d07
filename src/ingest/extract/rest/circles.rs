//! Paging that leads nowhere, and records that come round again.

use std::collections::HashSet;

use xxhash_rust::xxh3::xxh3_128;

use crate::diagnostic::{Diagnostic, Result};
use crate::formats::records::Value;
use crate::ingest::extract::http::{Request, Response};

/// How many pages in a row may bring nothing new.
const MAX_IDLE_PAGES: usize = 1000;

/// Digests of what one series has asked for and got.
#[derive(Default)]
pub struct Circles {
    requests: HashSet<u128>,
    last_body: Option<u128>,
    /// Of each page's first and last records.
    pages: HashSet<u128>,
    idle: usize,
    records: HashSet<u128>,
}

pub fn digest(record: &Value<'_>) -> u128 {
    xxh3_128(record.to_string().as_bytes())
}

impl Circles {
    pub fn check_request(&mut self, request: &Request<'_>, page: &str) -> Result<()> {
        let digest = xxh3_128(format!("{} {:?}", request.url, request.body).as_bytes());
        match self.requests.insert(digest) {
            true => Ok(()),
            false => Err(repeats(page, "would repeat an earlier request")),
        }
    }

    pub fn check_page(
        &mut self,
        response: &Response,
        records: &[&Value<'_>],
        page: &str,
    ) -> Result<()> {
        let body = Some(xxh3_128(&response.body));
        if std::mem::replace(&mut self.last_body, body) == body && !records.is_empty() {
            return Err(repeats(page, "is the same as the page before"));
        }
        let ends = records.first().zip(records.last());
        let ends = ends.map(|(first, last)| digest(first) ^ digest(last).rotate_left(1));
        self.idle =
            if ends.is_some_and(|ends| self.pages.insert(ends)) { 0 } else { self.idle + 1 };
        if self.idle >= MAX_IDLE_PAGES {
            return Err(repeats(
                page,
                &format!("is the {MAX_IDLE_PAGES}th in a row with nothing new"),
            ));
        }
        Ok(())
    }

    /// Drops the records that were on the page before, and that newer ones have pushed onto this.
    pub fn drop_pushed(&mut self, records: &mut Vec<&Value<'_>>) {
        let earlier = std::mem::take(&mut self.records);
        records.retain(|record| {
            let digest = digest(record);
            self.records.insert(digest);
            !earlier.contains(&digest)
        });
    }
}

fn repeats(page: &str, how: &str) -> Diagnostic {
    Diagnostic::error(format!("the paging goes in a circle: {page} {how}"))
        .hint("check the `paginator` against the API's manual")
}
