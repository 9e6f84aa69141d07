//! Files as people save them give the clean file's result, or a message with the key to set.

use std::fs;
use std::io::Write;
use std::process::Stdio;

use super::{assert_has, said};
use crate::support::{Project, Terminal};

const CLEAN: &str = "id,name,zip,amount,day\n\
    1,Jürgen Groß,01067,1200.5,2024-01-31\n\
    2,李明,10115,19.99,2024-02-03\n";
const ROWS: &str = "1,Jürgen Groß,01067,1200.5,2024-01-31 | 2,李明,10115,19.99,2024-02-03";
const SEED: &str = "\"my file\"";
const SOURCE: &str = "raw.t";

/// One file, in a folder with a space in its name, as both a seed and a source.
fn project(bytes: impl AsRef<[u8]>, seed_keys: &str, source_keys: &str) -> Project {
    let project = Project::new(&format!(
        "
        === dbt_project.yml
        name: p
        seed-paths: [my data]
        seeds: {{p: {{{seed_keys}}}}}
        === sources/s.yml
        schema: raw
        files: {{base_path: my data}}
        resources: [{{name: t, path: my file.csv, {source_keys}}}]"
    ));
    project.write("my data/my file.csv", bytes);
    project
}

fn rows(project: &Project, table: &str) -> String {
    // Arithmetic and `year` fail on text, so this checks the types too.
    let day = "make_date(year(day), month(day), day(day))";
    project.rows(&format!("select id + 0, name, zip, amount + 0, {day} from {table}"))
}

#[test]
fn untidy_files_give_the_clean_result() {
    let semicolons = CLEAN.replace(',', ";");
    let german = (semicolons.replace("1200.5", "1.200,5").replace("19.99", "19,99"))
        .replace("2024-01-31", "31.01.2024")
        .replace("2024-02-03", "03.02.2024");
    let utf16 = format!("\u{feff}{}", CLEAN.replace(',', "\t"));
    for bytes in [
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")).into_bytes(),
        format!("Orders of 2024\n\n{CLEAN}\n\n").into(),
        CLEAN.replace("id,name,zip", " ID , Name,ZIP ").replace("\n2", "\n\n2").into(),
        format!("Umsätze;;;;\r\n;;;;\r\n{german};;;;\r\n").into(),
        utf16.encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ] {
        let project = project(&bytes, "", "");
        project.ok("build");
        for table in [SEED, SOURCE] {
            assert_eq!(rows(&project, table), ROWS, "{}", String::from_utf8_lossy(&bytes));
        }
    }
}

#[test]
fn a_title_may_hold_a_separator() {
    let titles = [
        "Report, 2024\n",
        "Umsatz, Januar 2024\n",
        "Report\nExported:;31.01.2024\n",
        "Report;;;;\nExported:;31.01.2024;;;\nCompany;ACME;;;\n",
        "Sales; north; south; east; west; 2024\n",
    ];
    let two_columns = "id,name\n1,Al\n2,Bo\n";
    for (table, expected) in [(CLEAN, "1,Jürgen Groß | 2,李明"), (two_columns, "1,Al | 2,Bo")] {
        for separator in [",", ";"] {
            let project = Project::new(
                "=== sources/s.yml\nschema: raw\nfiles: {}\nresources: [{name: t, path: seeds/*.csv}]",
            );
            let mut queries = Vec::new();
            for (title, gap) in titles.iter().flat_map(|title| [(title, ""), (title, "\n")]) {
                let (name, title) = (format!("f{}", queries.len()), title.replace(';', separator));
                let text = format!("{title}{gap}{}", table.replace(',', separator));
                project.write(&format!("seeds/{name}.csv"), text);
                queries.push(format!("select id + 0, name from {name}"));
            }
            project.ok("build");
            let all = vec![expected; queries.len()].join(" | ");
            assert_eq!(project.rows(&queries.join(" union all ")), all);
            assert_eq!(project.rows("select id + 0, name from raw.t"), all);
        }
    }
}

#[test]
fn ordinary_first_and_last_rows_raise_no_doubt() {
    for text in [
        "a,b\n2014-10-14T04:17:47Z,1 May 2024\n2015-10-20T04:17:47Z,2 May 2024\n",
        "a,b\nx,1\ny,\n",
        "Q1: pet,town\ncat,x\ndog,y\n",
        "Pet:,Town:\ncat,x\ndog,y\n",
        "a,b\nn/a,n/a\n1,2\n",
        "a,b,c\nBlade,Runner,Earth\nTotal,Recall,Mars\n",
        "a,b\n1,x\n\n2,\n",
        "a,b\n\"x\ny\",z\nBo Li,\n",
        "a,b\n\nAl,z\n\nBo Li,\n",
        "name,2024-01-31\nAl,n/a\nBo,4\n",
        "day,lat\n31.01.2024,52.520\n01.02.2024,48.137\n",
        "day\tlat\n2024-01-31\t52.520\n2024-02-01\t48.137\n",
    ] {
        assert_has(&project(text, "", "").ok("ingest"), &["2 new"]);
    }
}

#[test]
fn one_spelling_of_dates_says_nothing_of_another() {
    for text in ["a;b\n31.01.2024;03/04/2024\n", "b;a\n31.01.2024;x\n03/04/2024;y\n"] {
        let refused = project(text, "", "");
        for verb in ["seed", "ingest"] {
            assert_has(&said(refused.run(verb).expect(1)), &["03/04/2024 may", "`date_format`"]);
        }
    }
    let settled = project("a;b\n31.01.2024;03/04/2024\n", "", "date_format: '%m/%d/%Y'");
    settled.ok("ingest");
    assert_eq!(settled.rows("select a, b from raw.t"), "2024-01-31,2024-03-04");
}

#[test]
fn names_and_codes_keep_their_spelling() {
    let text = "name,phone,code,change,size\n\
        Null,+49123,12E3,+5,1e3\n\
        \"null\",+441,7,\u{2212}3,2.5\n\
        \"a,\"\"b\",null,NULL,\"null\",Null\n\
        null,,,,\n";
    let project = project(text, "", "");
    assert_has(&project.ok("build"), &["\"Null\" stays text", "+49123 may be a code", "as NULL"]);
    for table in [SEED, SOURCE] {
        let texts = format!("select name || phone || code from {table} limit 2");
        assert_eq!(project.rows(&texts), "Null+4912312E3 | null+4417");
        let totals =
            format!("select count(name), count(phone), sum(change), sum(size) from {table}");
        assert_eq!(project.rows(&totals), "3,2,2,1002.5");
    }
    let declared = self::project(
        "n\n+5\n12E3\n",
        "+column_types: {n: double}",
        "columns: {n: {data_type: double}}",
    );
    declared.ok("build");
    assert_eq!(
        declared.rows(&format!("from {SEED} union select n from raw.t order by 1")),
        "5.0 | 12000.0"
    );
}

#[test]
fn a_point_beside_decimal_commas_is_no_decimal_point_in_a_seed_either() {
    let refused = project("a,b\n1.500,\"19,99\"\n", "", "");
    for verb in ["seed", "ingest"] {
        assert_has(&said(refused.run(verb).expect(1)), &["1.500", "`decimal_separator`"]);
    }
    let settled = project("a;b\n1.500;19,99\n", "+delimiter: ';'", "");
    settled.ok("seed");
    assert_eq!(settled.rows(&format!("from {SEED}")), "1500,19.99");
}

#[test]
fn text_that_looks_like_dates_or_amounts_is_named() {
    let project = project("a;b;c;d;e\n31 marca 2024;31-Jan-24;1/31/24;12 €;7-\n", "", "");
    for verb in ["seed", "ingest"] {
        let notes =
            ["`a` stays text", "`b` stays text", "`c` stays text", "`d` is text", "`e` is text"];
        assert_has(&project.ok(verb), &notes);
    }
}

#[test]
fn dates_that_can_mean_only_one_day_are_dates() {
    for (first, second) in [
        ("1/31/2024", "2/3/2024"),
        ("2024/01/31", "2024-02-03"),
        ("31 Jan 2024", "3 February 2024"),
        ("31. Januar 2024", "3 févr. 2024"),
        ("2024年1月31日", "2024年2月3日"),
        ("31/01/2024 14:30", "03/02/2024 9:05"),
    ] {
        let text = CLEAN.replace("2024-01-31", first).replace("2024-02-03", second);
        let project = project(text, "+column_types: {day: timestamp}", "");
        project.ok("build");
        assert_eq!([rows(&project, SEED), rows(&project, SOURCE)], [ROWS; 2], "{first}");
    }
}

#[test]
fn a_seed_keeps_the_text_that_a_dbt_model_parses() {
    let project =
        project(CLEAN.replace("2024-01-31", "1/31/2024").replace("2024-02-03", "2/3/2024"), "", "");
    assert_has(
        &project.ok("seed"),
        &["`day` stays text until `date_format` is set to \"%m/%d/%Y\""],
    );
    let parsed = format!("select strptime(day, '%m/%d/%Y')::date from {SEED}");
    assert_eq!(project.rows(&parsed), "2024-01-31 | 2024-02-03");
}

#[test]
fn what_is_ambiguous_is_refused_until_its_key_is_set() {
    let text = CLEAN.replace(',', ";");
    let (header, body) = text.split_once('\n').unwrap();
    let gbk = encoding_rs::GB18030.encode(&text).0.into_owned();
    for (bytes, line, key, value) in [
        (gbk, 2, "encoding", "gb18030"),
        (format!("{text}Total;;;1220.49;\n").into(), 4, "skip_footer", "1"),
        (format!("{text}Made by ReportWriter\n").into(), 4, "skip_footer", "1"),
        (format!("{header}\n;;;EUR;\n{body}").into(), 2, "header_rows", "2"),
        (format!("{text};Summe (EUR);;1220.49;\n").into(), 4, "skip_footer", "1"),
        (format!("{text}Total;;;1220.49;\nMade by us;;;;\n").into(), 4, "skip_footer", "2"),
        (format!("{text}Made by ReportWriter;;;;\n").into(), 4, "skip_footer", "1"),
        (format!("{header}\nNr.;Name;PLZ;Betrag;Tag\n{body}").into(), 2, "header_rows", "2"),
        (format!("a;b;c;d;e\n\n{text}").into(), 3, "skip_rows", "1"),
        (format!("Who;;;What;\n{text}").into(), 2, "skip_rows", "1"),
    ] {
        let refused = project(&bytes, "", "");
        for verb in ["seed", "ingest"] {
            let said = said(refused.run(verb).expect(1));
            assert_has(&said, &[&format!("my file.csv:{line}"), &format!("`{key}`")]);
        }
        let settled = project(&bytes, &format!("+{key}: {value}"), &format!("{key}: {value}"));
        settled.ok("build");
        assert_eq!([rows(&settled, SEED), rows(&settled, SOURCE)], [ROWS; 2], "{key}");
    }
    for (text, key, value, expected) in [
        ("n;x\n03/04/2024;a\n", "date_format", "'%m/%d/%Y'", "2024-03-04,a"),
        ("n;x\n1.500;a\n", "decimal_separator", "','", "1500,a"),
        ("1;a\n2;b\n", "header_rows", "0", "1,a | 2,b"),
    ] {
        assert_has(&said(project(text, "", "").run("ingest").expect(1)), &[&format!("`{key}`")]);
        let settled = project(text, "", &format!("{key}: {value}"));
        settled.ok("ingest");
        assert_eq!(settled.rows("select * exclude (_dlt_id, _dlt_load_id) from raw.t"), expected);
    }
}

#[test]
fn a_locale_a_title_or_a_footer_is_named_by_its_key() {
    for (text, setting, expected) in [
        ("d\tn\n31.01.2024\t1.500\n01.02.2024\t900\n", "decimal_separator: ','", "1500 | 900"),
        ("d|n\n12,50 €|1.500\n", "decimal_separator: ','", "1500"),
        ("d\tn\n1.234.567\t1.500\n", "decimal_separator: ','", "1500"),
        ("d,n\nAl,a\nBo,b\n\nGenerated by SAP on 2024-01-01,\n", "skip_footer: 1", "a | b"),
        ("d,n\r\nAl,a\r\nBo,b\r\n,\r\nExported:,today\r\n", "skip_footer: 1", "a | b"),
        ("d,n\n1,a\n2,b\n\nExported by Ann\n", "skip_footer: 1", "a | b"),
        ("Report,2024-01-31\nd,n\na,1\nb,2\n", "skip_rows: 1", "1 | 2"),
    ] {
        let refusal = said(project(text, "", "").run("ingest").expect(1));
        assert_has(&refusal, &[setting.split(':').next().unwrap()]);
        assert!(!refusal.contains("`delimiter`"), "{refusal}");
        let settled = project(text, "", setting);
        settled.ok("ingest");
        assert_eq!(settled.rows("select n from raw.t"), expected, "{text}");
    }
    let seed = project("d,n\nAl,a\nBo,b\n\nMade by us,\n", "", "");
    assert_has(&seed.ok("seed"), &["footer, but is read as dbt reads it"]);
    assert_eq!(seed.rows(&format!("select count(*) from {SEED}")), "3");
}

#[test]
fn a_type_that_changes_on_row_100_000_loses_nothing_and_is_named() {
    let project = project(format!("n,x\n{}n/a,1.5\n", "7,1\n".repeat(99_999)), "", "");
    assert_has(&project.ok("build"), &["my file.csv:100001: `n` is text, as \"n/a\" is not"]);
    for table in [SEED, SOURCE] {
        let totals = format!("select count(n), max(n), sum(x) from {table}");
        assert_eq!(project.rows(&totals), "100000,n/a,100000.5");
    }
}

#[test]
fn yaml_sql_and_dot_env_may_have_a_bom_and_crlf() {
    let project = Project::empty();
    for (path, text) in [
        ("dbt_project.yml", "name: p\nvars:\n  greeting: Grüße\n"),
        (
            "profiles.yml",
            "p:\n  outputs:\n    default:\n      type: duckdb\n      path: p.duckdb\n",
        ),
        (".env", "WHO=李明\nOTHER='x'\n"),
        (
            "macros/m.sql",
            "{% macro both() -%}\n{{ var('greeting') }} {{ env_var('WHO') }}\n{%- endmacro %}\n",
        ),
        ("models/m.sql", "-- a note\nselect '{{ both() }}' as s\n"),
        ("models/plain.sql", "-- a note\nselect 1 as n\n"),
        (
            "models/m.yml",
            "models:\n  - name: m\n    columns:\n      - name: s\n        data_tests: [unique]\n",
        ),
    ] {
        project.write(path, format!("\u{feff}{}", text.replace('\n', "\r\n")));
    }
    project.ok("build");
    assert_eq!(project.statuses(), "m:success plain:success unique_m_s:pass");
    assert_eq!(project.rows("select s = 'Grüße 李明' from m"), "true");
}

#[test]
fn a_workbooks_other_sheets_are_named_and_hidden_ones_passed_over() {
    let project = Project::new(
        "=== sources/s.yml\nschema: raw\nfiles: {}\nresources: [{name: t, path: t.xlsx}]",
    );
    let mut book = rust_xlsxwriter::Workbook::new();
    for name in ["Lookups", "January", "February"] {
        let sheet = book.add_worksheet().set_name(name).unwrap();
        sheet.write_column(0, 0, ["month", name]).unwrap();
        sheet.set_hidden(name == "Lookups").set_active(name == "January");
    }
    book.save(project.dir().join("t.xlsx")).unwrap();
    assert_has(&project.ok("ingest"), &["`January` was loaded, but not `February`"]);
    assert_eq!(project.rows("select month from raw.t"), "January");
}

/// The new file has the size and the date of the old, as after `cp -p`.
#[test]
fn a_file_rewritten_while_it_is_read_is_not_half_loaded() {
    for (verb, table) in [("seed", SEED), ("ingest", SOURCE)] {
        let project = project("n,x\n0,0\n", "", "");
        project.ok(verb);
        let path = project.dir().join("my data/my file.csv");
        let version = |digit| format!("n,x\n{}", format!("{digit},{digit}\n").repeat(300_000));
        fs::write(&path, version(1)).unwrap();
        let (modified, second) = (fs::metadata(&path).unwrap().modified().unwrap(), version(2));
        let mut command = project.command(&[verb]);
        let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let descriptors = format!("/proc/{}/fdinfo", child.id());
        let is_partway = |entry: fs::DirEntry| {
            let link = entry.path().to_string_lossy().replace("fdinfo", "fd");
            let info = fs::read_to_string(entry.path()).unwrap_or_default();
            let position = info.split_whitespace().nth(1).and_then(|it| it.parse::<u64>().ok());
            fs::read_link(link).is_ok_and(|it| it == path) && position > Some(300_000)
        };
        Terminal::eventually("the file is being read", || {
            fs::read_dir(&descriptors).unwrap().flatten().any(is_partway)
        });
        let mut file = fs::OpenOptions::new().write(true).open(&path).unwrap();
        file.write_all(second.as_bytes()).unwrap();
        file.set_modified(modified).unwrap();
        let output = child.wait_with_output().unwrap();
        assert_has(&String::from_utf8_lossy(&output.stderr), &["changed while it was being read"]);
        assert_eq!(project.rows(&format!("select n from {table}")), "0");
    }
}
