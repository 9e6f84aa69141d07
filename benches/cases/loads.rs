//! Ingestion from files and from a slow API.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

use crate::Case;
use crate::support::workloads::orders;
use crate::support::{Figures, Project, Result};

pub const CASES: &[Case] = &[
    Case { name: "Loads of JSON", unit: "records", sizes: &[200_000, 2_000_000], measure: nested },
    Case { name: "Loads of tables", unit: "rows", sizes: &[200_000, 2_000_000], measure: tables },
    Case { name: "Loads of xlsx", unit: "rows", sizes: &[20_000, 200_000], measure: workbook },
    Case { name: "Loads from an API", unit: "pages", sizes: &[10, 100], measure: api },
];

const LATENCY: Duration = Duration::from_millis(20);
const PAGE: usize = 100;

fn loading(origin: &str, resource: &str) -> Result<Project> {
    let project = Project::new()?;
    project
        .write("sources/raw.yml", format!("{origin}\nresources: [{{name: rows, {resource}}}]"))?;
    Ok(project)
}

fn loading_file(name: &str, keys: &str) -> Result<Project> {
    loading("files: {base_path: data}", &format!("path: {name}, {keys}"))
}

pub fn tickets(count: usize) -> String {
    format!(
        "select id, 'Ticket ' || id as title, repeat(md5(id::text) || ' ', id % 14) as body, status,
            replace(placed, ' ', 'T') || 'Z' as updated_at,
            {{id: customer, login: 'user_' || customer}} as author,
            [{{id: n, name: 'label ' || n}} for n in range(id % 4)] as labels
        from ({})",
        orders(count)
    )
}

fn nested(size: usize, figures: &mut Figures) -> Result<()> {
    let project = loading_file("rows.jsonl", "write_disposition: merge, primary_key: id")?;
    project.export(&tickets(size), "data/rows.jsonl")?;
    figures.usage("Merge into nothing", project.measure("ingest")?);
    figures.usage("Merge them all again", project.measure("ingest")?);
    project.export(&tickets(1000), "data/rows.jsonl")?;
    figures.usage("Merge 1,000 into them", project.measure("ingest")?);
    project.expect("select count(*) from raw.rows", size)
}

fn tables(size: usize, figures: &mut Figures) -> Result<()> {
    for (format, name) in [("CSV", "rows.csv"), ("Parquet", "rows.parquet")] {
        let project = loading_file(name, "write_disposition: replace")?;
        project.export(&orders(size), &format!("data/{name}"))?;
        figures.usage(format, project.measure("ingest")?);
        project.expect("select count(*) from raw.rows", size)?;
    }
    Ok(())
}

fn workbook(size: usize, figures: &mut Figures) -> Result<()> {
    let mut workbook = rust_xlsxwriter::Workbook::new();
    let sheet = workbook.add_worksheet().write_row(0, 0, ["id", "name", "net"])?;
    for row in 1..=u32::try_from(size)? {
        sheet.write(row, 0, row)?.write(row, 1, format!("Customer {row}"))?;
        sheet.write(row, 2, f64::from(row) / 8.0)?;
    }
    let project = loading_file("rows.xlsx", "write_disposition: replace")?;
    project.write("data/rows.xlsx", workbook.save_to_buffer()?)?;
    figures.usage("`ingest`", project.measure("ingest")?);
    project.expect("select count(*) from raw.rows", size)
}

/// Answers each request for `?page=N` late, as a distant server would.
fn serve(mut stream: &TcpStream, pages: usize) -> Option<()> {
    let mut lines = BufReader::new(stream).lines().map_while(std::result::Result::ok);
    loop {
        let page: usize = lines.next()?.split(['=', ' ']).nth(2)?.parse().ok()?;
        lines.find(String::is_empty)?;
        thread::sleep(LATENCY);
        let record = |n| json!({"id": page * PAGE + n, "author": {"login": "user"}, "tags": [n]});
        let rows: Value = (0..PAGE).filter(|_| page <= pages).map(record).collect();
        let body = json!({"rows": rows, "total": pages}).to_string();
        let reply = format!("HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{body}", body.len());
        stream.write_all(reply.as_bytes()).ok()?;
    }
}

fn api(pages: usize, figures: &mut Figures) -> Result<()> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let paginator = "{type: page_number, base_page: 1, total_path: total}";
    let address = listener.local_addr()?;
    let client = format!("client: {{base_url: 'http://{address}', paginator: {paginator}}}");
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            thread::spawn(move || serve(&stream, pages));
        }
    });
    let project = loading(&client, "endpoint: rows, primary_key: id")?;
    figures.time("The server's 20 ms a page", LATENCY * u32::try_from(pages)?);
    figures.usage("`ingest`", project.measure("ingest")?);
    project.expect("select count(*) from raw.rows", pages * PAGE)
}
