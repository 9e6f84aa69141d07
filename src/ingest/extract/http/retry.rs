//! Which responses are worth another try, and after how long.

use std::time::Duration;

use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;

use super::Response;

pub const MAX_BACKOFF: Duration = Duration::from_secs(300);

/// GitHub's limits are hourly. A server that asks for longer is not waited for.
const MAX_WAIT: Duration = Duration::from_secs(3700);

/// GitHub asks for a minute after a secondary limit, where the usual first wait is a second.
const SECONDARY_FACTOR: u32 = 60;

pub fn parse_date(text: &str) -> Option<Timestamp> {
    DateTimeParser::new().parse_timestamp(text).ok()
}

pub fn remaining(response: &Response) -> Option<u64> {
    let header =
        response.header("x-ratelimit-remaining").or(response.header("ratelimit-remaining"));
    header?.parse().ok()
}

fn names_secondary_limit(response: &Response) -> bool {
    let text = response.text().to_lowercase();
    text.contains("secondary rate limit") || text.contains("abuse detection")
}

pub fn is_rate_limit(response: &Response) -> bool {
    let has_sign = || {
        remaining(response) == Some(0)
            || response.header("retry-after").is_some()
            || names_secondary_limit(response)
    };
    response.status == 429 || response.status == 403 && has_sign()
}

/// The reason to wait, and for how long. `backoff` is the wait where the server names none.
pub fn wait(response: &Response, backoff: Duration) -> Option<(String, Duration)> {
    let is_limit = is_rate_limit(response);
    if !is_limit && !response.status.is_server_error() && response.status != 408 {
        return None;
    }
    // Its own clock is the one that the server goes by.
    let now = response.time().as_second();
    let until = |second: i64| Duration::from_secs(second.saturating_sub(now).max(1).unsigned_abs());
    let asked = response.header("retry-after").and_then(|text| {
        let seconds =
            text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        seconds.or_else(|| Some(until(parse_date(text)?.as_second())))
    });
    let reset =
        response.header("x-ratelimit-reset").filter(|_| is_limit && remaining(response) == Some(0));
    let factor = if is_limit && names_secondary_limit(response) { SECONDARY_FACTOR } else { 1 };
    let wait = asked
        .or_else(|| Some(until(reset?.parse().ok()?)))
        .unwrap_or(backoff.saturating_mul(factor).min(MAX_BACKOFF));
    let reason = match is_limit {
        true => "the rate limit was reached".to_owned(),
        false => format!("the server answered {}", response.status),
    };
    (wait <= MAX_WAIT).then_some((reason, wait))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_wait_is_the_one_that_the_server_asks_for() {
        let spent = [("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", "700")];
        for (status, headers, body, expected) in [
            (403, &spent[..], "", Some(600)),
            (429, &[("retry-after", "7"), spent[0], spent[1]], "", Some(7)),
            (503, &[("retry-after", "Thu, 01 Jan 1970 00:02:00 GMT")], "", Some(20)),
            (403, &[], "You have exceeded a secondary rate limit", Some(120)),
            (500, &[], "", Some(2)),
            (429, &[("retry-after", "86400")], "", None),
            (403, &[("x-ratelimit-remaining", "9")], "no access", None),
            (404, &spent, "", None),
        ] {
            let headers = headers.iter().chain(&[("date", "Thu, 01 Jan 1970 00:01:40 GMT")]);
            let response = Response {
                url: "http://localhost".parse().unwrap(),
                status: status.try_into().unwrap(),
                headers: headers
                    .map(|(name, it)| (name.parse().unwrap(), it.parse().unwrap()))
                    .collect(),
                body: body.into(),
                sent: None,
            };
            let found = wait(&response, Duration::from_secs(2));
            assert_eq!(found.map(|(_, wait)| wait.as_secs()), expected, "{status} {body}");
        }
    }
}
