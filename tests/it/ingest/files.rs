//! Each format, and finding files.

use std::io::{Cursor, Write};

use flate2::write::GzEncoder;

use super::server::{Reply, Server};
use super::{assert_has, source};

#[test]
fn a_replaced_csv_brings_its_own_columns_and_types() {
    let p = source("files: {}", "path: t.csv");
    p.write("t.csv", "id,code,gone,blank\n1,x,2,3\n");
    p.ok("ingest");
    p.write("t.csv", "code,id,blank\n7,a,\n");
    assert_has(&p.ok("ingest"), &["~ code VARCHAR -> BIGINT", "and dropped: gone"]);
    assert_eq!(p.columns("t"), "code BIGINT | id VARCHAR | blank BIGINT");
    p.write("t.csv", "code,id,blank\n8,b,\n");
    assert!(!p.ok("ingest").contains("no longer"));
    assert_eq!(p.rows("select code, id from raw.t"), "8,b");

    p.edit("sources/s.yml", "t.csv", "t.csv, schema_contract: {columns: freeze}");
    p.write("t.csv", "code,more\n7,8\n");
    assert_has(&p.run("ingest").expect(1).stderr, &["refuses the new column"]);
}

#[test]
fn csv_files_unite_by_name_with_types_that_hold_them_all() {
    let p = source(
        "files: {base_path: data, date_format: '%d.%m.%Y'}",
        "path: ['*.csv', '*.tsv.gz'], columns: {Price: {data_type: decimal, precision: 6, scale: 2}}",
    );
    p.write(
        "data/a.csv",
        "\u{feff}Orders\r\n\r\nID;Zip;Price;Day\r\n1;10115;1.200,50;31.01.2024\r\n;;;\r\n",
    );
    let mut packed = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packed.write_all(b"zip\tid\tpaid\n01234\t2\tTRUE\n").unwrap();
    p.write("data/b.tsv.gz", packed.finish().unwrap());
    p.ok("ingest");
    assert_eq!(
        p.columns("t"),
        "id BIGINT | zip VARCHAR | price DECIMAL(6;2) | day DATE | paid BOOLEAN"
    );
    assert_eq!(
        p.rows("select id, zip, price, day, paid from raw.t"),
        "1,10115,1200.50,2024-01-31, | 2,01234,,,true"
    );
}

#[test]
fn json_parquet_and_worksheets_load_alike() {
    let p = source("files: {}", "path: 't.*'");
    p.write("t.json", r#"{"meta": {}, "results": [{"id": 1, "day": "2024-01-01"}]}"#);
    let rows =
        "select 2 as id, date '2024-01-02' as day, 1.25::decimal(30, 20) as exact, [{'k': 7}] as l";
    p.run_args(&["query", &format!("copy ({rows}) to 't.parquet'")]).expect(0);
    let mut book = rust_xlsxwriter::Workbook::new();
    let (day, style) = (
        rust_xlsxwriter::ExcelDateTime::from_ymd(2024, 1, 3).unwrap(),
        rust_xlsxwriter::Format::new(),
    );
    let sheet = book
        .add_worksheet()
        .write(0, 1, "A title")
        .unwrap()
        .write_row(2, 1, ["ID", "Day"])
        .unwrap();
    sheet
        .write(3, 1, 3)
        .unwrap()
        .write_with_format(3, 2, &day, &style.set_num_format("dd.mm.yyyy"))
        .unwrap();
    book.save(p.dir().join("t.xlsx")).unwrap();
    p.ok("ingest");
    assert_eq!(
        p.rows("select id, day, exact from raw.t"),
        "1,2024-01-01, | 2,2024-01-02,1.25000000000000000000 | 3,2024-01-03,"
    );
    assert_eq!(p.rows("select k from raw.t__l"), "7");
}

#[test]
fn an_unchanged_file_is_not_appended_twice() {
    let p = source("files: {}", "path: '*.csv', write_disposition: append");
    p.write("a.csv", "n\n1\n");
    p.ok("ingest");
    p.write("a.csv", "n\n1\n");
    p.write("b.csv", "n\n2\n");
    assert_has(&p.ok("ingest"), &["1 new", "files already appended: 1"]);
    assert_eq!(p.rows("select n from raw.t"), "1 | 2");
}

#[test]
fn a_file_that_grew_or_moved_neither_doubles_nor_loses_rows() {
    let spell = |ending: &str, rows: &[u8]| {
        let records: Vec<_> = rows.iter().map(|n| format!("{{\"n\":{n}}}")).collect();
        match ending {
            "csv" => rows.iter().fold("n".to_owned(), |text, n| format!("{text}\r\n{n}")),
            "jsonl" => records.join("\n\n"),
            _ => format!("[{}]", records.join(",")),
        }
    };
    for ending in ["csv", "jsonl", "json"] {
        let p = source("files: {}", &format!("path: 'f*.{ending}', write_disposition: append"));
        let save =
            |name: &str, rows: &[u8]| p.write(&format!("{name}.{ending}"), spell(ending, rows));
        save("f1", &[1, 1]);
        p.ok("ingest");
        save("f1", &[1, 1, 2]);
        let refusal = p.run("ingest").expect(1);
        assert_has(&(refusal.stdout + &refusal.stderr), &["starts with 2 rows", "`repeated_rows`"]);
        p.edit("sources/s.yml", "append", "append, repeated_rows: skip");
        p.ok("ingest");
        // A copy, a copy that has grown, and a new file under the old name.
        save("f2", &[1, 1, 2]);
        save("f3", &[1, 1, 2, 1]);
        save("f1", &[7, 8]);
        p.ok("ingest");
        assert_eq!(p.rows("select n from raw.t order by n"), "1 | 1 | 1 | 2 | 7 | 8", "{ending}");
        save("f1", &[7, 9]);
        let refusal = p.run("ingest").expect(1);
        assert_has(&(refusal.stdout + &refusal.stderr), &["its rows have changed"]);
        p.edit("sources/s.yml", "skip", "keep");
        p.ok("ingest");
        assert_eq!(p.rows("select n from raw.t where n > 2 order by n"), "7 | 7 | 8 | 9");
    }
}

#[test]
fn a_file_that_is_exported_anew_doubles_no_row() {
    for settings in
        ["write_disposition: append, repeated_rows: skip", "incremental: {cursor_path: ts}"]
    {
        for text in [
            "v,id,ts\n1.50,1,2024-01-30\n2.5,2,2024-01-31\n3,3,2024-02-01\n",
            "id,ts,more,v\n1,2024-01-30,,1.50\n2,2024-01-31,,2.5\n3,2024-02-01,,3\n",
            "id,ts,v\n1,2024-01-30,1.50\n2,2024-01-31,2.5\nx3,2024-02-01,3\n",
            "TS;ID;V\n30.01.2024;1;1,5\n31.01.2024;2;2,50\n01.02.2024;3;n/a\n",
            // Values that change places make a new row.
            "id,ts,v\n1,2024-01-30,1.50\n2,2024-01-31,2.5\n2.5,2024-01-31,2\n",
        ] {
            let p = source("files: {}", &format!("path: '*.csv', {settings}"));
            p.write("a.csv", "id,ts,v\n1,2024-01-30,1.50\n2,2024-01-31,2.5\n");
            p.ok("ingest");
            p.write("a.csv", text);
            p.ok("ingest");
            assert_eq!(p.rows("select count(*) from raw.t"), "3", "{settings}\n{text}");
        }
    }
}

#[test]
fn a_cursor_does_not_let_a_copy_in_beside_its_original() {
    let p = source("files: {}", "path: '*.csv', incremental: {cursor_path: n}");
    p.write("a.csv", "n\n1\n2\n");
    p.write("b.csv", "n\n1\n2\n");
    assert_has(&p.run("ingest").expect(1).stderr, &["starts with 2 rows", "`repeated_rows`"]);
    p.edit("sources/s.yml", "incremental", "repeated_rows: skip, incremental");
    p.ok("ingest");
    p.edit("sources/s.yml", "repeated_rows: skip, ", "");
    p.write("c.csv", "n\n1\n2\n3\n");
    p.write("d.csv", "n\n4\n");
    p.ok("ingest");
    assert_eq!(p.rows("select n from raw.t order by n"), "1 | 2 | 3 | 4");
}

#[test]
fn a_worksheet_loses_no_formula_and_no_zero_of_a_text() {
    let p = source("files: {}", "path: t.xlsx");
    let mut book = rust_xlsxwriter::Workbook::new();
    let sheet = book.add_worksheet();
    sheet.write_column(0, 0, ["version", "1.10", "1.1", "Total"]).unwrap();
    sheet.write(0, 1, "n").unwrap().write_column(1, 1, [1.5, 20.0]).unwrap();
    sheet.write_formula(3, 1, "=SUM(B2:B3)").unwrap();
    // This writer always saves a value, which openpyxl does not.
    let mut saved = zip::ZipArchive::new(Cursor::new(book.save_to_buffer().unwrap())).unwrap();
    let mut bare = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for index in 0..saved.len() {
        let part = saved.by_index(index).unwrap();
        bare.start_file(part.name().unwrap(), zip::write::SimpleFileOptions::default()).unwrap();
        let text = std::io::read_to_string(part).unwrap().replace("</f><v>0</v>", "</f><v/>");
        bare.write_all(text.as_bytes()).unwrap();
    }
    p.write("t.xlsx", bare.finish().unwrap().into_inner());
    assert_has(&p.run("ingest").expect(1).stderr, &["t.xlsx:4", "saved without its value"]);
    p.edit("sources/s.yml", "t.xlsx", "t.xlsx, skip_footer: 1");
    assert_has(&p.ok("ingest"), &["1.10 may be a code"]);
    assert_eq!(p.rows("select version, n from raw.t"), "1.10,1.5 | 1.1,20.0");
}

/// A cursor makes a load go row by row.
#[test]
fn a_flat_file_gives_the_same_table_by_columns_as_by_rows() {
    let rows = "select range as id, range::int as small, if(range = 30000, 1152921504606846977, range) as large,
        if(range % 7 > 0, 'n' || range, null) as name, range / 8 as part, range % 2 = 0 as flag,
        (range / 100)::decimal(9, 2) as price, date '1969-01-01' + range::int as day,
        timestamp '1969-12-31' + to_microseconds(range * 9999991) as seen,
        timestamptz '2024-01-01 00:00:00+05' + to_hours(range) as zoned,
        if(range = 35000, 'infinity'::date, null) as never
        from range(40000)";
    for name in ["t.csv", "t.parquet"] {
        let p = source(
            "files: {}",
            &format!(
                "path: {name}}}\n  - {{name: u, path: {name}, incremental: {{cursor_path: id}}"
            ),
        );
        p.run_args(&["query", &format!("copy ({rows}) to '{name}'")]).expect(0);
        p.ok("ingest");
        let [t, u] =
            ["t", "u"].map(|it| format!("select * exclude (_dlt_id, _dlt_load_id) from raw.{it}"));
        assert_eq!(p.columns("t"), p.columns("u"));
        assert_eq!(p.rows(&format!("select count(*) from ({t} intersect {u})")), "40000");
        assert_eq!(p.rows("select count(distinct _dlt_id) from raw.t"), "40000");
    }
}

#[test]
fn a_glob_that_matches_nothing_never_empties_a_table() {
    let p = source("files: {}", "path: '*.csv'");
    p.write("a.csv", "n\n1\n");
    p.ok("ingest");
    std::fs::remove_file(p.dir().join("a.csv")).unwrap();
    assert_has(&p.run("ingest").expect(1).stderr, &["no file matches *.csv"]);
    assert_eq!(p.rows("select n from raw.t"), "1");
}

#[test]
fn files_are_fetched_by_url_for_each_of_a_range() {
    let server = Server::start(|request| Reply::text(200, &format!("file\n{}\n", request.target)));
    let origin = format!("files: {{base_path: '{}/d'}}", server.url);
    let p = source(&origin, "path: 'm_{year}.csv', for_each: {year: {from: 2020, to: 2021}}");
    p.ok("ingest");
    assert_eq!(p.rows("select year, file from raw.t"), "2020,/d/m_2020.csv | 2021,/d/m_2021.csv");
}

#[test]
fn a_seed_value_that_does_not_fit_names_its_line() {
    let p = crate::support::Project::new("");
    p.write("dbt_project.yml", "name: p\nseeds: {+column_types: {n: integer}}\n");
    p.write("seeds/s.csv", format!("n\n{}x\n", "1\n".repeat(5000)));
    assert_has(&p.run("seed").expect(1).stderr, &["seeds/s.csv:5002"]);
}

#[test]
fn what_would_be_loaded_as_another_value_is_kept_or_refused() {
    let p = source("files: {}", "path: '*.csv'");
    p.write("a.csv", "z;phone;sum\n1,5;+4912345;12345678901234567.89\n1.500;;\n");
    p.ok("ingest");
    assert_eq!(p.columns("t"), "z DOUBLE | phone VARCHAR | sum VARCHAR");
    for (text, cause) in [
        ("id\tz\n3\t1.500\n", "may mark thousands"),
        ("name\nAsh, A\nElm, E\nOak, O\n", "quote the values"),
    ] {
        p.write("b.csv", text);
        let output = p.run("ingest").expect(1);
        assert_has(&(output.stdout + &output.stderr), &["b.csv:", cause]);
    }
}

#[test]
fn a_list_that_is_left_out_is_named() {
    let p = source("files: {}", "path: t.json");
    p.write("t.json", r#"{"users": [{"id": 1}], "orders": [{"id": 5}]}"#);
    assert_has(&p.ok("ingest"), &["but not `orders`"]);
}
