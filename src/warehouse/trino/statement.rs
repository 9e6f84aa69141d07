//! One statement, followed from page to page until it ends or is stopped.

use std::ops::ControlFlow;
use std::pin::{Pin, pin};
use std::time::Duration;

use reqwest::Url;
use tokio::sync::Notify;
use tokio::sync::futures::Notified;
use tokio::time::timeout;

use super::client::{Client, Response};
use super::page::Page;
use super::session::SessionState;
use super::values;
use crate::warehouse::{Column, ProgressWatcher, SqlError, Table};

/// How long a query that has given all that is wanted may take to end by itself. One that is
/// stopped instead counts as failed in the server's history.
const GRACE: Duration = Duration::from_millis(300);

pub struct Statement<'a> {
    pub client: &'a Client,
    pub session: &'a mut SessionState,
    pub interrupt: &'a Notify,
    pub watcher: Option<&'a ProgressWatcher>,
    pub sql: &'a str,
    pub writes: bool,
}

type Receiver<'a> = &'a mut dyn FnMut(Table) -> ControlFlow<()>;

impl Statement<'_> {
    pub fn run(mut self, receive: Receiver) -> Result<(), SqlError> {
        let mut unread = None;
        let outcome = self.follow(&mut unread, receive);
        self.watcher.inspect(|watcher| watcher(None));
        if outcome.is_ok() && unread.is_some() {
            let _ = self
                .client
                .runtime
                .block_on(async { timeout(GRACE, self.see_out(&mut unread)).await });
        }
        unread.into_iter().for_each(|page| self.client.abandon(page));
        outcome
    }

    /// Follows a query of which no more is wanted, for as long as it gives no more.
    async fn see_out(&self, next: &mut Option<Url>) -> Option<()> {
        loop {
            let response = self.client.fetch(next.as_ref()?).await.ok()?;
            let page: Page = serde_json::from_slice(&response.body).ok()?;
            *next = page.next_uri.map(|uri| self.client.own_url(&uri)).transpose().ok()?;
            if page.data.is_some() {
                return Some(());
            }
        }
    }

    /// `next` is left at the page that would have come next.
    fn follow(&mut self, next: &mut Option<Url>, receive: Receiver) -> Result<(), SqlError> {
        let (client, mut interrupted) = (self.client, pin!(self.interrupt.notified()));
        let headers = self.session.headers().map_err(|header| {
            SqlError::new(format!("the target gives `{header}` a value that HTTP does not allow"))
        })?;
        let first = client.submit(self.sql, headers, self.writes);
        let mut response = self.wait(interrupted.as_mut(), first)??;
        let (mut columns, mut flow) = (None::<Vec<Column>>, ControlFlow::Continue(()));
        loop {
            let mut page: Page =
                serde_json::from_slice(&response.body).map_err(|_| client.not_trino())?;
            self.session.absorb(&response.headers);
            *next = page.next_uri.as_deref().map(|uri| client.own_url(uri)).transpose()?;
            self.watcher.inspect(|watcher| watcher(Some(page.progress())));
            if let Some(error) = page.error.take() {
                return Err(error.translate(self.sql));
            }
            if page.update_type.is_none() && flow.is_continue() {
                let is_first = columns.is_none();
                columns = columns.or_else(|| page.columns());
                if let Some(columns) = columns.clone().filter(|_| is_first || page.data.is_some()) {
                    let rows = values::rows(&response.body, &columns);
                    flow =
                        receive(Table { rows: rows.ok_or_else(|| client.not_trino())?, columns });
                }
            }
            // A write commits only once its last page has been asked for.
            let Some(url) = next.as_ref().filter(|_| flow.is_continue() || self.writes) else {
                let _ = page.update_count.map(Table::of_written).map(receive);
                return Ok(());
            };
            response = self.wait(interrupted.as_mut(), client.fetch(url))?.map_err(|error| {
                let doubt = "the statement may have taken effect, wholly or not at all";
                if self.writes { error.hint(doubt) } else { error }
            })?;
        }
    }

    /// Fails as soon as the statement is interrupted, however slow the server is.
    fn wait(
        &self,
        interrupted: Pin<&mut Notified>,
        request: impl Future<Output = Result<Response, SqlError>>,
    ) -> Result<Result<Response, SqlError>, SqlError> {
        self.client.runtime.block_on(async {
            tokio::select! {
                biased;
                () = interrupted => Err(SqlError::new("cancelled")),
                response = request => Ok(response),
            }
        })
    }
}
