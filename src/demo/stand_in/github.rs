//! A stand-in for two of GitHub's endpoints. Its data are synthetic, and depend only on the day.

use std::collections::HashMap;

use jiff::Timestamp;
use reqwest::{StatusCode, Url};
use serde_json::{Value as Json, json};
use xxhash_rust::xxh3::xxh3_64;

use crate::server::Answer;

const REPOSITORIES: [&str; 3] = ["dlt-hub/dlt", "dbt-labs/dbt-core", "duckdb/duckdb"];
/// Which repository the next item goes to, in turn, so that they differ in size.
const SHARES: [usize; 9] = [2, 1, 2, 0, 2, 1, 2, 0, 1];
const USERS: u32 = 50;
const FIRST_ISSUES: u32 = 450;
const FIRST_PULL_REQUESTS: u32 = 30;
const NEW_EACH_DAY: u32 = 6;
/// One in so many items is edited on any day.
const EDIT_ODDS: u32 = 30;

/// Items updated from these days on have a `priority`, and may have half points.
const NEW_FIELD_DAY: u32 = 3;
const NEW_TYPE_DAY: u32 = 5;

const DAY: u32 = 86_400;
/// The start of 2024, and the days from then to the end of day 0.
const EPOCH: i64 = 1_704_067_200;
const HISTORY_DAYS: u32 = 180;
const RATE_LIMIT: u32 = 5000;

const FAULTS: [&str; 5] = ["Crash", "Slowdown", "Wrong count", "Unclear error", "Timeout"];
const PLACES: [&str; 6] =
    ["merges", "the CSV reader", "snapshots", "paging", "the docs", "nested data"];
const LABELS: [&str; 5] = ["bug", "enhancement", "question", "documentation", "performance"];

pub struct GitHub {
    day: u32,
    items: Vec<Item>,
    requests: u32,
}

/// An issue or a pull request. Times are seconds from [`EPOCH`].
struct Item {
    index: u32,
    created: u32,
    updated: u32,
    closed: Option<u32>,
    comments: u32,
    has_user: bool,
}

/// A number below `bound` that is always the same for one item and one purpose.
fn draw(index: u32, purpose: &str, bound: u32) -> u32 {
    (xxh3_64(format!("{index} {purpose}").as_bytes()) % u64::from(bound)) as u32
}

fn start_of(day: u32) -> u32 {
    (HISTORY_DAYS + day - 1) * DAY
}

fn instant(seconds: u32) -> Timestamp {
    Timestamp::from_second(EPOCH + i64::from(seconds)).unwrap_or_default()
}

impl Item {
    fn on(index: u32, today: u32) -> Self {
        let first = FIRST_ISSUES + FIRST_PULL_REQUESTS;
        let born = index.checked_sub(first).map_or(0, |later| later / NEW_EACH_DAY + 1);
        let mut item = if born == 0 {
            let created = draw(index, "created", (HISTORY_DAYS - 20) * DAY);
            let updated = created + draw(index, "updated", 20 * DAY);
            let closed = (draw(index, "closed", 10) < 6).then_some(updated);
            Self {
                index,
                created,
                updated,
                closed,
                comments: draw(index, "comments", 12),
                has_user: true,
            }
        } else {
            let created = start_of(born) + draw(index, "created", DAY);
            Self { index, created, updated: created, closed: None, comments: 0, has_user: true }
        };
        for day in
            (born + 1..=today).filter(|day| draw(index, &format!("edit {day}"), EDIT_ODDS) == 0)
        {
            item.updated = start_of(day) + draw(index, &format!("time {day}"), DAY);
            item.comments += 1;
            item.closed = item.closed.or((day % 2 == index % 2).then_some(item.updated));
        }
        item
    }

    fn repository(&self) -> &'static str {
        REPOSITORIES[SHARES[self.index as usize % SHARES.len()]]
    }

    fn state(&self) -> &'static str {
        if self.closed.is_some() { "closed" } else { "open" }
    }

    fn to_json(&self) -> Json {
        let index = self.index;
        let pick = |purpose, words: &[&'static str]| {
            words[draw(index, purpose, words.len() as u32) as usize]
        };
        // Everyone opens one, and then a few open most.
        let user = 1 + if index < USERS {
            index
        } else {
            draw(index, "user", USERS).min(draw(index, "or", USERS))
        };
        let labels = LABELS.iter().zip(1..).filter(|(name, _)| draw(index, name, 10) < 3);
        let mut item = json!({
            "id": 9_000_000 + index,
            "number": index + 1,
            "title": format!("{} in {}", pick("fault", &FAULTS), pick("place", &PLACES)),
            "body": "Synthetic data from dabble's stand-in for GitHub.",
            "state": self.state(),
            "user": self.has_user.then(|| json!({"id": user, "login": format!("user_{user}")})),
            "labels": labels.map(|(name, id)| json!({"id": id, "name": name})).collect::<Vec<_>>(),
            "comments": self.comments,
            "reactions": {"heart": draw(index, "heart", 8), "eyes": draw(index, "eyes", 2)},
            "points": 1 + draw(index, "points", 8),
            "created_at": instant(self.created).to_string(),
            "updated_at": instant(self.updated).to_string(),
            "closed_at": self.closed.map(|closed| instant(closed).to_string()),
        });
        if (FIRST_ISSUES..FIRST_ISSUES + FIRST_PULL_REQUESTS).contains(&index) {
            let url = format!("demo://github/repos/{}/pulls/{}", self.repository(), index + 1);
            item["pull_request"] = json!({"url": url});
        }
        if self.updated >= start_of(NEW_FIELD_DAY) {
            item["priority"] = pick("priority", &["low", "medium", "high"]).into();
        }
        if self.updated >= start_of(NEW_TYPE_DAY) {
            item["points"] = (f64::from(draw(index, "points", 8)) + 0.5).into();
        }
        item
    }
}

impl GitHub {
    /// The first issue of each of the days in `deleted_users` has no user.
    pub fn on(day: u32, deleted_users: &[u32]) -> Self {
        let count_on = |day: u32| FIRST_ISSUES + FIRST_PULL_REQUESTS + day * NEW_EACH_DAY;
        let mut items: Vec<_> = (0..count_on(day)).map(|index| Item::on(index, day)).collect();
        for earlier in deleted_users.iter().filter(|earlier| (1..=day).contains(earlier)) {
            items[count_on(earlier - 1) as usize].has_user = false;
        }
        Self { day, items, requests: 0 }
    }

    /// It asks for no wait, so that a load uses up its own retries at once and its job's begin.
    pub fn unavailable() -> Answer {
        let (headers, body) = (vec![("retry-after", "0".into())], json!({"message": "an outage"}));
        Answer { status: StatusCode::SERVICE_UNAVAILABLE, headers, body }
    }

    pub fn news_since(&self, earlier: u32) -> String {
        let changed = self.items.iter().filter(|item| item.updated >= start_of(earlier + 1));
        let (new, edited): (Vec<_>, Vec<_>) =
            changed.partition(|it| it.created >= start_of(earlier + 1));
        let turns = [
            (NEW_FIELD_DAY, "; issues now have a `priority`"),
            (NEW_TYPE_DAY, "; `points` now has fractions"),
        ];
        let turns = turns.iter().filter(|(day, _)| (earlier + 1..=self.day).contains(day));
        let turns: String = turns.map(|(_, news)| *news).collect();
        format!("{} new issues, {} edited{turns}", new.len(), edited.len())
    }

    pub fn answer(&mut self, url: &Url) -> Answer {
        self.requests += 1;
        let remaining = RATE_LIMIT.saturating_sub(self.requests);
        let mut headers = vec![
            ("x-ratelimit-limit", RATE_LIMIT.to_string()),
            ("x-ratelimit-remaining", remaining.to_string()),
        ];
        let found = REPOSITORIES.iter().zip(1..).find_map(|(name, id)| {
            match url.path().strip_prefix("/repos/")?.strip_prefix(name)? {
                "" => Some(self.repository(name, id)),
                "/issues" => Some(self.issues(name, url, &mut headers)),
                _ => None,
            }
        });
        match found {
            Some(body) => Answer { status: StatusCode::OK, headers, body },
            None => {
                let message =
                    format!("the stand-in has only {} and their issues", REPOSITORIES.join(", "));
                Answer { status: StatusCode::NOT_FOUND, headers, body: json!({"message": message}) }
            }
        }
    }

    fn repository(&self, name: &str, id: u32) -> Json {
        let open = self.items.iter().filter(|it| it.repository() == name && it.closed.is_none());
        json!({
            "id": id,
            "full_name": name,
            "description": "Synthetic figures from dabble's stand-in for GitHub.",
            "topics": ["synthetic", "demo"],
            "stargazers_count": 1000 * id + draw(id, "stars", 1000) + 7 * self.day,
            "forks_count": 100 * id + draw(id, "forks", 100) + self.day,
            "open_issues_count": open.count(),
        })
    }

    fn issues(&self, repository: &str, url: &Url, headers: &mut Vec<(&str, String)>) -> Json {
        let query: HashMap<_, _> = url.query_pairs().collect();
        let text = |name: &str, usual| query.get(name).map_or(usual, |value| &**value);
        let number = |name, usual: usize| text(name, "").parse().unwrap_or(usual).max(1);
        let since = text("since", "").parse().unwrap_or(Timestamp::MIN);
        let mut items: Vec<_> = (self.items.iter())
            .filter(|item| item.repository() == repository && instant(item.updated) >= since)
            .filter(|item| ["all", item.state()].contains(&text("state", "open")))
            .collect();
        items.sort_by_key(
            |item| if text("sort", "") == "updated" { item.updated } else { item.created },
        );
        if text("direction", "desc") == "desc" {
            items.reverse();
        }
        let (page, size) = (number("page", 1), number("per_page", 30).min(100));
        if page < items.len().div_ceil(size) {
            let mut next = url.clone();
            let others = url.query_pairs().filter(|(name, _)| name != "page");
            next.query_pairs_mut()
                .clear()
                .extend_pairs(others)
                .append_pair("page", &(page + 1).to_string());
            headers.push(("link", format!("<{next}>; rel=\"next\"")));
        }
        items.chunks(size).nth(page - 1).into_iter().flatten().map(|item| item.to_json()).collect()
    }
}
