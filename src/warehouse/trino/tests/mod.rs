//! The protocol and its faults, against a scripted server.

mod mock;

use std::sync::Arc;
use std::thread;

use parking_lot::Mutex;
use serde_json::{Value as Json, json};

use self::mock::{Mock, Reply, output};
use crate::warehouse::arrow::array::{ArrayRef, RecordBatch, StringArray};
use crate::warehouse::{Cancel, Cell, Relation, configure};

const POST: &str = "POST /v1/statement";
const WRITE: &str = "insert into t values 1";

fn queued() -> Reply {
    Reply::page("/1", json!({}))
}

fn numbers(next: &str, data: Json) -> Reply {
    Reply::page(next, json!({"columns": [{"name": "n", "type": "bigint"}], "data": data}))
}

fn written(next: &str) -> Reply {
    Reply::page(next, json!({"updateType": "INSERT", "updateCount": 7}))
}

fn failed(message: &str, at: Json) -> Reply {
    Reply::page("", json!({"error": {"message": message, "errorName": "E", "errorLocation": at}}))
}

#[test]
fn a_page_is_asked_for_again_after_any_passing_fault() {
    let (busy, limited) = (Reply::status(502, ""), Reply::status(429, "").with("retry-after", "0"));
    let first = numbers("/2", json!([[1]]));
    let mock =
        Mock::start([queued(), busy, Reply::HangUp, first, limited, numbers("", json!([[2]]))]);
    let rows = mock.connect().query("select n from t", 9).unwrap().rows;
    assert_eq!(rows, [[Cell::Integer(1)], [Cell::Integer(2)]]);
    assert_eq!(mock.asked(), [POST, "GET /1", "GET /1", "GET /1", "GET /2", "GET /2"]);
}

#[test]
fn a_write_is_sent_again_only_if_the_server_cannot_have_taken_it() {
    let status = |status| Reply::status(status, "");
    for (sql, fault, posts) in [
        (WRITE, status(503), 2),
        (WRITE, status(429), 2),
        (WRITE, status(502), 1),
        (WRITE, status(504), 1),
        (WRITE, Reply::HangUp, 1),
        ("select 1", Reply::HangUp, 2),
        ("select 1", status(504), 2),
        ("select 1", status(500), 1),
        ("select 1", status(429).with("retry-after", "3600"), 1),
    ] {
        let mock = Mock::start([fault, Reply::done()]);
        assert_eq!(mock.connect().execute(sql).is_ok(), posts == 2, "{sql}");
        assert_eq!(mock.asked(), vec![POST; posts], "{sql}");
    }
}

#[test]
fn a_write_that_loses_its_server_is_stopped_and_said_to_be_in_doubt() {
    let mock = Mock::start([queued()]);
    let error = mock.connect().execute(WRITE).unwrap_err();
    assert!(error.message.starts_with("lost the connection to Trino"), "{error:?}");
    assert!(error.hint.unwrap().contains("may have taken effect"));
    let asked: Vec<_> = mock.requests.iter().take(5).map(|request| request.line).collect();
    assert_eq!(asked, [POST, "GET /1", "GET /1", "GET /1", "DELETE /1"]);
}

#[test]
fn a_limit_stops_a_query_on_the_server_but_lets_a_write_finish() {
    let mock =
        Mock::start([numbers("/1", json!([[1], [2]])), Reply::Silence, Reply::status(204, "")]);
    assert_eq!(mock.connect().query("select n from t", 1).unwrap().rows.len(), 1);
    assert!(mock.requests.iter().take(3).any(|request| request.line == "DELETE /1"));

    let mock = Mock::start([written("/1"), written("")]);
    assert_eq!(mock.connect().query(WRITE, 1).unwrap().written(), Some(7));
    let mock = Mock::start([written("/1"), failed("could not commit", Json::Null)]);
    assert_eq!(mock.connect().query(WRITE, 1).unwrap_err().message, "could not commit");
}

#[test]
fn cancelling_reaches_a_server_that_has_stopped_answering() {
    let mock = Mock::start([queued(), Reply::Silence, Reply::Silence]);
    let (mut connection, cancel) = (mock.connect(), Cancel::default());
    cancel.watch(&*connection);
    let running = thread::spawn(move || connection.execute(WRITE));
    assert_eq!(mock.requests.iter().nth(1).unwrap().line, "GET /1");
    cancel.cancel();
    assert_eq!(running.join().unwrap().unwrap_err().message, "cancelled");
    assert_eq!(mock.requests.recv().unwrap().line, "DELETE /1");
}

#[test]
fn nothing_is_sent_to_another_server() {
    let other = Mock::start([]);
    let elsewhere = format!("http://127.0.0.1:{}/1", other.port);
    for reply in [
        Reply::page("", json!({"nextUri": elsewhere})),
        Reply::status(307, "").with("location", &elsewhere),
    ] {
        let mock = Mock::start([reply]);
        let mut connection = mock.connect_with(json!({"method": "jwt", "jwt_token": "t0ken"}));
        let error = connection.execute("select 1").unwrap_err();
        assert!(format!("{error:?}").contains(&other.port.to_string()), "{error:?}");
        assert_eq!(mock.requests.recv().unwrap().header("authorization"), ["Bearer t0ken"]);
    }
    assert!(other.asked().is_empty());
}

#[test]
fn a_wrong_password_is_explained_and_not_repeated() {
    let mock = Mock::start([Reply::status(401, "no user ann with the password hunter2")]);
    let keys = json!({"method": "ldap", "password": "hunter2", "impersonation_user": "bo"});
    let error = mock.connect_with(keys).execute("select 1").unwrap_err();
    assert!(error.message.ends_with("401 Unauthorized: no user ann with the password *****"));
    let request = mock.requests.recv().unwrap();
    assert_eq!(request.header("authorization"), ["Basic YW5uOmh1bnRlcjI="]);
    assert_eq!(request.header("x-trino-user"), ["bo"]);
    assert!(mock.asked().is_empty());
}

#[test]
fn a_profile_is_checked_without_connecting() {
    let remote = |mut keys: Json| {
        (keys["host"], keys["http_scheme"]) = ("trino.invalid".into(), "http".into());
        keys
    };
    for (keys, expected) in [
        (remote(json!({"method": "ldap", "password": "p"})), "never sent over plain HTTP"),
        (remote(json!({"method": "jwt", "jwt_token": "t"})), "never sent over plain HTTP"),
        (remote(json!({"http_headers": {"X-Api-Key": "k"}})), "never sent over plain HTTP"),
        (json!({"host": "ann@trino.invalid"}), "`host` must be"),
        (json!({"host": "trino.invalid:8080"}), "`host` must be"),
        (json!({"method": "ldap"}), "needs `password`"),
        (json!({"method": "kerberos"}), "not supported"),
        (json!({"port": "https"}), "`port` must be"),
        (json!({"user": "a\nb"}), "HTTP does not allow"),
        (json!({"database": null}), "needs `database`"),
    ] {
        let error = configure(&output(keys)).err().unwrap();
        assert!(error.message.contains(expected), "{error}");
    }
    assert!(configure(&output(remote(json!({"port": "8080"})))).is_ok());
}

#[test]
fn another_kind_of_server_is_told_apart() {
    for reply in
        [Reply::status(200, "<html>"), Reply::status(200, "{}"), numbers("", json!([[1, 2]]))]
    {
        let error = Mock::start([reply]).connect().execute("select 1").unwrap_err();
        assert!(error.message.ends_with("does not speak Trino's protocol"), "{error:?}");
    }
}

#[test]
fn the_session_is_kept_between_statements() {
    let changes = Reply::done()
        .with("x-trino-set-session", "b=x%2Cy")
        .with("x-trino-clear-session", "a")
        .with("x-trino-set-schema", "other")
        .with("x-trino-added-prepare", "p=SELECT+1")
        .with("x-trino-started-transaction-id", "t1");
    let ended = Reply::done().with("x-trino-clear-transaction-id", "true");
    let mock = Mock::start([changes, ended, Reply::done()]);
    let keys = json!({"session_properties": {"a": "1 h"}, "roles": {"lake": "admin"}});
    mock.connect_with(keys).execute("begin; first; commit; commit; -- why\nlast;").unwrap();
    let sent: Vec<_> = mock.requests.try_iter().collect();
    let all = |name| sent.iter().map(|request| request.header(name).join(" ")).collect::<Vec<_>>();
    assert_eq!(sent.iter().map(|it| &it.body).collect::<Vec<_>>(), ["first", "commit", "last"]);
    assert_eq!(all("x-trino-session"), ["a=1+h", "b=x%2Cy", "b=x%2Cy"]);
    assert_eq!(all("x-trino-schema"), ["dev", "other", "other"]);
    assert_eq!(all("x-trino-prepared-statement"), ["", "p=SELECT+1", "p=SELECT+1"]);
    assert_eq!(all("x-trino-transaction-id"), ["NONE", "t1", "NONE"]);
    assert_eq!(all("x-trino-role"), ["lake=ROLE%7Badmin%7D"; 3]);
}

#[test]
fn a_read_only_transaction_sends_no_write() {
    let mock = Mock::start([Reply::done()]);
    let mut connection = mock.connect();
    connection.begin_read_only().unwrap();
    assert!(connection.execute("commit; drop table t").is_err());
    connection.execute("rollback; drop table u").unwrap();
    assert_eq!(mock.requests.try_iter().map(|it| it.body).collect::<Vec<_>>(), ["drop table u"]);
}

#[test]
fn a_comment_ends_where_trino_ends_it() {
    let mock = Mock::start([Reply::done(), Reply::done()]);
    mock.connect().execute("delete from t /* a/*.csv */ where p = '/*/*'; /*/*/ last").unwrap();
    let sent: Vec<_> = mock.requests.try_iter().map(|request| request.body).collect();
    assert_eq!(sent, ["delete from t /* a *.csv */ where p = '/*/*'", "last"]);
}

#[test]
fn an_error_is_placed_by_bytes_in_all_the_sql() {
    let fault = failed("line 2:7: no such column", json!({"lineNumber": 2, "columnNumber": 7}));
    let sql = "select 'é';\n select\n'é😀', nope";
    let error = Mock::start([Reply::done(), fault]).connect().execute(sql).unwrap_err();
    assert_eq!((&*error.message, error.position), ("no such column", sql.find("nope")));
}

#[test]
fn progress_is_told_once_the_splits_are_known() {
    let stats = |scheduled| {
        let counts = json!({"scheduled": scheduled, "totalSplits": 4, "completedSplits": 1});
        json!({"stats": counts})
    };
    let mock = Mock::start([Reply::page("/1", stats(false)), Reply::page("", stats(true))]);
    let (mut connection, shares) = (mock.connect(), Arc::new(Mutex::new(Vec::new())));
    let told = Arc::clone(&shares);
    connection.watch(Arc::new(move |progress| told.lock().push(progress.map(|it| it.share))));
    connection.execute("select 1").unwrap();
    assert_eq!(*shares.lock(), [Some(None), Some(Some(0.25)), None]);
}

#[test]
fn every_type_is_read_exactly() {
    for (of, value, expected) in [
        ("bigint", json!(i64::MIN), "-9223372036854775808"),
        ("double", json!(2.638344616030823e-256), "2.638344616030823e-256"),
        ("double", json!("-Infinity"), "-inf"),
        ("decimal(20, 2)", json!("123456789012345678.90"), "123456789012345678.90"),
        ("varbinary", json!("AP9B"), r"\x00\xFFA"),
        ("date", json!("+12020-01-01"), "+12020-01-01"),
        ("timestamp(6)", json!("2020-01-01 00:00:00.500000"), "2020-01-01 00:00:00.5"),
        (
            "timestamp(12)",
            json!("2020-01-01 00:00:00.123456789012"),
            "2020-01-01 00:00:00.123456789012",
        ),
        (
            "timestamp(0) with time zone",
            json!("2020-07-01 12:00:00 Europe/Paris"),
            "2020-07-01 12:00:00+02",
        ),
        (
            "timestamp(0) with time zone",
            json!("2020-07-01 12:00:00 +05:30"),
            "2020-07-01 12:00:00+05:30",
        ),
        ("time(0) with time zone", json!("01:02:03+01:00"), "01:02:03+01:00"),
        ("INTERVAL YEAR TO MONTH", json!("-1-3"), "-1 year -3 months"),
        ("INTERVAL DAY TO SECOND", json!("1 02:03:04.500"), "1 day 02:03:04.5"),
        (
            "row(a double, \"b c\" array(varbinary))",
            json!(["NaN", ["QQ==", null]]),
            "{'a': nan, 'b c': [A, NULL]}",
        ),
        ("map(date, decimal(2, 1))", json!({"2020-01-01": "1.5"}), "{'2020-01-01': 1.5}"),
    ] {
        let page = json!({"columns": [{"name": "v", "type": of}], "data": [[value]]});
        let table = Mock::start([Reply::page("", page)]).connect().query("select v", 9).unwrap();
        assert_eq!(table.rows[0][0].to_string(), expected, "{of}");
    }
}

#[test]
fn rows_are_sent_in_statements_that_fit_and_a_bad_one_is_found() {
    let append = |values: Vec<String>, last: Reply| {
        let mock = Mock::start([numbers("", json!([])), written(""), last]);
        let array: ArrayRef = Arc::new(StringArray::from(values));
        let batches = vec![RecordBatch::try_from_iter([("N", array)]).unwrap()];
        let outcome = mock.connect().append_batches(&Relation::new("lake", "dev", "t"), batches);
        (outcome, mock.requests.try_iter().skip(1).map(|it| it.body.len()).collect::<Vec<_>>())
    };
    let mut values = vec!["'".repeat(500); 1500];
    values[1200] = "it's".to_owned();
    let (outcome, lengths) = append(values, failed("Cannot cast 'it's' to BIGINT", Json::Null));
    assert!(matches!(lengths[..], [998_000..=1_000_000, _]), "{lengths:?}");
    assert_eq!(outcome.unwrap_err().position, Some(1200));

    let (outcome, lengths) = append(vec!["1".into(), "1".repeat(1_000_000)], Reply::done());
    assert_eq!((outcome.unwrap_err().position, lengths), (Some(1), Vec::new()));
}
