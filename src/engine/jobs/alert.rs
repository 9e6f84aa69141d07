//! `on_failure`: tells a webhook that a run has failed or crashed.

use std::time::Duration;

use reqwest::blocking::Client;
use reqwest::header::CONTENT_TYPE;
use serde_json::json;

use super::limit;
use crate::diagnostic::{Diagnostic, Result};
use crate::engine::history::{Ending, Head};
use crate::project::dabble_yml::Job;
use crate::warehouse::{Cancel, install_tls};

const PATIENCE: Duration = Duration::from_secs(10);
/// The waits between tries.
const DELAYS: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(4)];

/// The warning that a job's webhook has no address on this machine.
pub fn unaddressed(job: &Job) -> Option<Diagnostic> {
    let error = job.webhook.clone()?.err()?;
    let message = format!("no failure of `{}` will be reported: {}", job.name, error.message);
    Some(Diagnostic { message, ..error.into_warning() })
}

/// No error names the address, which is often all the secret that a webhook has.
pub fn send(url: &str, project: &str, head: &Head, ending: &Ending, cancel: &Cancel) -> Result<()> {
    let (status, error) = (ending.status.name(), ending.error.as_deref().unwrap_or_default());
    let text = format!("{project}: run {} of the job {} {status}: {error}", head.id, head.title);
    let body = json!({
        // Slack reads this key, and takes these three characters for markup.
        "text": text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"),
        "project": project,
        "target": head.target,
        "job": head.job,
        "run_id": head.id,
        "trigger": head.trigger,
        "status": status,
        "error": error,
        "started_at": head.started_at,
        "ended_at": ending.ended_at,
    });
    let failed = |cause: String| {
        Diagnostic::warning(format!("the failure could not be reported to the webhook: {cause}"))
    };
    install_tls();
    let client = Client::builder().timeout(PATIENCE).redirect(reqwest::redirect::Policy::none());
    let client = client.build().map_err(|error| failed(error.to_string()))?;
    let mut delays = DELAYS.into_iter();
    loop {
        let request = client.post(url).header(CONTENT_TYPE, "application/json");
        let (cause, may_pass) = match request.body(body.to_string()).send().map(|it| it.status()) {
            Ok(status) if status.is_success() => return Ok(()),
            Ok(status) => {
                (format!("it answered {status}"), status.is_server_error() || status == 429)
            }
            Err(error) if error.is_timeout() => ("it did not answer in time".to_owned(), true),
            Err(error) if error.is_builder() => ("its URL is not valid".to_owned(), false),
            Err(_) => ("it could not be reached".to_owned(), true),
        };
        if !delays.next().is_some_and(|delay| may_pass && limit::pause(cancel, delay)) {
            return Err(failed(cause));
        }
    }
}
