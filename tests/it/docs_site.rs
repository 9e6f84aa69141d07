//! The docs site: what the page holds, how it is served, and what a browser makes of it.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Command, Stdio};

use serde_json::{Value as Json, json};

use crate::support::Project;

const SHOP: &str = r#"
    === dbt_project.yml
    name: p
    asset-paths: [pictures]
    === pictures/dot.svg
    <svg xmlns="http://www.w3.org/2000/svg" width="3" height="3"/>
    === private.svg
    <svg/>
    === data/orders.csv
    id,item
    1,apple
    2,pear
    === sources/shop.yml
    files: {base_path: data}
    resources:
      - {name: orders, path: orders.csv, freshness: {warn_after: {count: 1, period: day}}}
    === dabble.yml
    assets:
      - name: publish
        deps: [totals]
        command: "true {{ env_var('TOKEN') }}"
        description: "Uses {{ env_var('DBT_ENV_SECRET_KEY') }}"
    === models/totals.sql
    {{ config(materialized='table', tags=['<img src=x onerror=harm()>']) }}
    -- </script><script>harm()</script> <!--
    select item, {{ env_var('TOKEN') | length }} as "<svg onload=harm()>"
    from {{ source('shop', 'orders') }} where item <> '{{ env_var("TOKEN") }}'
    === models/schema.yml
    models:
      - name: totals
        description: |
          **Bold** <img src=x onerror=harm()> [a](javascript:harm()) [b](JaVa&#9;Script:harm())
          [c](https://example.com/"onmouseover="harm()) ![d](pictures/dot.svg) ![e](pictures/../private.svg)
          ![f](https://example.com/f.png)

          </script><script>harm()</script>
        columns:
          - {name: ITEM, description: The *fruit* sold, data_tests: [unique]}
"#;

fn generated() -> Project {
    let project = Project::new(SHOP)
        .with_env("TOKEN", "plain-token")
        .with_env("DBT_ENV_SECRET_KEY", "se*cr*et");
    project.ok("build");
    project.ok("docs generate");
    project
}

fn between<'a>(text: &'a str, start: &str, end: &str) -> &'a str {
    text.split_once(start).unwrap_or_else(|| panic!("no {start}")).1.split_once(end).unwrap().0
}

#[test]
fn the_page_has_the_warehouse_s_figures_and_no_secret() {
    let page = generated().read("target/index.html");
    assert!(
        !page.contains("plain-token") && !page.contains("se*cr") && !page.contains("cr\\u003c/em")
    );
    let data: Json = between(&page, r#"type="application/json">"#, "</script>").parse().unwrap();
    let [orders, totals, publish] = &data["nodes"].as_array().unwrap()[..] else {
        panic!("{data}")
    };
    assert_eq!(json!([orders["rows"], orders["freshness"]["status"]]), json!([2, "pass"]));
    assert_eq!(
        json!([totals["rows"], totals["parents"], publish["parents"]]),
        json!([2, [0], [1]])
    );
    assert!(totals["bytes"].as_u64() > Some(0));
    assert!(
        orders["modified"].is_i64() && orders["modified"].as_i64() <= totals["modified"].as_i64()
    );
    assert_eq!(
        totals["columns"][0],
        json!({"name": "item", "type": "VARCHAR", "description": "<p>The <em>fruit</em> sold</p>\n"})
    );
    let last = json!({"status": "succeeded", "at": totals["tests"][0]["last"]["at"].as_i64()});
    let test = json!({"name": "unique", "column": "ITEM", "warns": false, "last": last});
    assert_eq!(totals["tests"], json!([test]));
}

#[test]
fn only_the_page_is_served_and_only_to_this_machine() {
    assert!(Project::new("").run("docs serve").expect(2).stderr.contains("docs generate"));
    let project = generated();
    project.run("docs serve --host 0.0.0.0").expect(2);
    let mut command = project.command(&["docs", "serve", "--port", "0"]);
    let mut server = command.stdout(Stdio::piped()).spawn().unwrap();
    let line = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let address = between(&line, "http://", " ");
    let get = |path: &str, host: &str| {
        let (mut stream, mut answer) = (TcpStream::connect(address).unwrap(), String::new());
        write!(stream, "GET {path} HTTP/1.1\r\nHost: {host}\r\n\r\n").unwrap();
        stream.read_to_string(&mut answer).unwrap();
        answer
    };
    let page = get("/", address);
    let refused = [("/manifest.json", address), ("/../dabble.yml", address), ("/", "other.test")];
    let statuses = refused.map(|(path, host)| between(&get(path, host), " ", " ").to_owned());
    server.kill().unwrap();
    server.wait().unwrap();
    assert!(address.starts_with("127.0.0.1:"));
    assert!(page.ends_with(&project.read("target/index.html")));
    assert_eq!(statuses, ["404", "404", "403"]);
}

/// The document once Chromium has run it.
fn browse(project: &Project, file: &str) -> String {
    let mut chromium = Command::new("chromium");
    chromium
        .args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"])
        .args(["--disable-background-networking", "--disable-component-update"])
        .args(["--host-resolver-rules=MAP * ~NOTFOUND", "--window-size=1400,900"])
        .args(["--virtual-time-budget=10000", "--dump-dom"])
        .args(rustix::process::geteuid().is_root().then_some("--no-sandbox"))
        .arg(format!("--user-data-dir={}", project.dir().join("browser").display()))
        .arg(format!("file://{}/target/{file}", project.dir().display()));
    String::from_utf8(chromium.output().expect("chromium is on the PATH").stdout).unwrap()
}

/// What `steps` returns. The page's own policy is taken off, to let them run and to show that
/// nothing rests on it alone.
fn drive(project: &Project, steps: &str) -> Json {
    let page = project.read("target/index.html").replace("Content-Security-Policy", "none");
    let watch = "<script>const faults = []; const harm = () => faults.push('harm'); \
        onerror = (message) => faults.push(message)</script><style>";
    let driver = format!(
        "<script>(async () => {{
            const all = (selector) => [...document.querySelectorAll(selector)];
            const texts = (selector) => all(selector).map((it) => it.textContent);
            const after = (action) => new Promise((done) => {{ action(); setTimeout(done, 100); }});
            const type = (text) => {{ search.value = text; search.dispatchEvent(new Event('input')); }};
            const drawn = () => byId('graph').getAttribute('aria-label');
            const seen = await (async () => {{ {steps} }})().catch(String);
            document.documentElement.dataset.seen = encodeURIComponent(JSON.stringify([faults, seen]));
        }})()</script>"
    );
    project.write("target/driven.html", page.replacen("<style>", watch, 1) + &driver);
    let document = browse(project, "driven.html");
    let seen = percent_encoding::percent_decode_str(between(&document, "data-seen=\"", "\""));
    let seen: Json = seen.decode_utf8().unwrap().parse().unwrap();
    assert_eq!(seen[0], json!([]));
    seen[1].clone()
}

#[test]
#[ignore = "needs Chromium"]
fn a_browser_shows_what_users_wrote_as_text() {
    let project = generated();
    let document = browse(&project, "index.html#model.p.totals");
    assert!(document.contains("<h1>totals</h1>") && document.contains("graph of 3 nodes"));
    let seen = drive(
        &project,
        "await after(() => { location.hash = '#model.p.totals'; });
        return [
            texts('.prose strong'),
            all('.prose a').map((it) => it.origin + it.attributes.length),
            all('img').map((it) => [it.alt, it.naturalWidth]),
            texts('.column > code:first-child'),
            all('body svg, article script').length,
        ];",
    );
    let links = ["https://example.com1"; 2];
    assert_eq!(seen, json!([["Bold"], links, [["d", 3]], ["item", "<svg onload=harm()>"], 0]));
}

#[test]
#[ignore = "needs Chromium"]
fn two_thousand_models_can_be_searched_zoomed_and_picked() {
    let project = Project::new("");
    for number in 0..2000 {
        let parent = format!("from {{{{ ref('m{}') }}}}", number / 3);
        project
            .write(&format!("models/m{number}.sql"), if number < 3 { "select 1" } else { &parent });
    }
    project.write("models/m.yml", "models: [{name: m1999, columns: [{name: needle}]}]");
    project.ok("docs generate --no-compile --empty-catalog");
    let seen = drive(
        &project,
        "const [canvas, seen] = [byId('graph'), [drawn()]];
        const boxes = [...graph.layout.boxes.values()].sort((a, b) => a.x - b.x || a.y - b.y);
        seen.push(boxes.some((it, at) => at && it.x == boxes[at - 1].x && it.y - boxes[at - 1].y < BOX.height));
        seen.push(graph.layout.edges.every((path) => path[0].x < path.at(-1).x));
        const before = graph.scale;
        canvas.dispatchEvent(new WheelEvent('wheel', { deltaY: -500 }));
        seen.push(graph.scale > 2 * before);
        type('needle');
        seen.push(texts('#list a'));
        await after(() => all('#list a')[0].click());
        seen.push(texts('article h1'), drawn());
        const box = [...graph.layout.boxes.values()].find((it) => it.node.name == 'm666');
        const { left, top } = canvas.getBoundingClientRect();
        const at = { clientX: left + graph.x + (box.x + 20) * graph.scale, clientY: top + graph.y + box.y * graph.scale };
        await after(() => canvas.dispatchEvent(new MouseEvent('click', at)));
        return [...seen, texts('article h1')];",
    );
    let [all, lineage] = [2000, 7].map(|count| format!("Lineage graph of {count} nodes"));
    let expected =
        json!([all, false, true, true, ["m1999column needle"], ["m1999"], lineage, ["m666"]]);
    assert_eq!(seen, expected);
}

#[test]
fn the_page_has_each_test_s_last_result() {
    let project = Project::new(
        "
        === models/a.sql
        select null as id
        === models/a.yml
        models: [{name: a, columns: [{name: id, tests: [not_null]}]}]
        ",
    );
    for (code, status) in [(1, "failed"), (0, "succeeded")] {
        project.run("build").expect(code);
        project.ok("docs generate");
        assert!(project.read("target/index.html").contains(&format!(r#""status":"{status}""#)));
        project.write("models/a.sql", "select 1 as id");
    }
}
