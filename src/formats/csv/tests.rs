use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn load(text: &str) -> Result<String> {
    let stored = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&stored, text).unwrap();
    let file = DataFile { path: stored.path().into(), shown: "f.csv".into(), encoding: None };
    let csv =
        Csv::scan(&file, &Options { like_dbt: true, ..Options::default() }, &Cancel::default())?;
    let types = (0..csv.names.len()).map(|column| csv.infer(column)).collect::<Result<Vec<_>>>()?;
    let header = csv.names.iter().zip(&types).map(|(name, kind)| format!("{name} {}", kind.sql()));
    let mut lines: Vec<_> = header.collect();
    csv.read(&types, |_, row| {
        lines.push(row.map(|value| value.unwrap_or("NULL".into())).collect::<Vec<_>>().join("|"));
        Ok(())
    })?;
    Ok(lines.join(", "))
}

#[test]
fn untidy_files_read_as_the_clean_one() {
    for text in [
        "id,price\n1,1200.5\n2,\n",
        "id;price\r\n1;1.200,5\r\n2;\r\n",
        "sep=;\nid;price\n1;1200,5\n2;null\n",
        "Price list\n\n id \tprice\n1\t1200.5\n \n2\t\n",
        "id;price\n1;1\u{a0}200,5\n2;\n",
        "Price list,,\n,,\nid,price,\n1,\"1,200.5\",\n2,,\n",
    ] {
        assert_eq!(load(text).unwrap(), "id integer, price double, 1|1200.5, 2|NULL", "{text:?}");
    }
}

#[test]
fn one_column_is_not_taken_for_titles_above_a_table() {
    for text in [
        "tags\nplain\nother\na;b\nc;d\n",
        "name\nSmith|J\nx|y\n",
        "mail list\na@x.com;b@x.com\nc@x.com;d@x.com\n",
        "tag list\na;b\nc;d\ne\n",
    ] {
        assert_eq!(
            load(text).unwrap(),
            text.trim().replacen('\n', " text\n", 1).replace('\n', ", ")
        );
    }
    assert_eq!(load("Prices\nid;n\n1;2\n3;4\n").unwrap(), "id integer, n integer, 1|2, 3|4");
    assert_eq!(load("Our staff\n\nname|city\nAl|Rome\n").unwrap(), "name text, city text, Al|Rome");
    let doubt = load("Our staff\nname|city\nAl|Rome\n").unwrap_err().to_string();
    assert!(doubt.starts_with("f.csv:1: this may name") && doubt.contains("`delimiter`"));
}

#[test]
fn a_header_is_not_taken_for_a_title() {
    for (text, start) in [
        ("name,qty\n\nAl,n/a\nBo,4\n", "name text, qty text, Al"),
        ("name, qty\nAl,many\nBo,4\n", "name text, qty text, Al"),
        ("name,2023\nAl,many\nBo,4\n", "name text, 2023 text, Al"),
        ("a,b\n\nx,y\n\n1,2\n", "a text, b text, x|y"),
        ("a,b,\nx,y,n/a\nx,y,3\n", "a text, b text, c text, x"),
        ("Sales,,\n,,\nname,2023,2024\nAl,1,2\n", "name text, 2023 integer"),
    ] {
        assert!(load(text).unwrap().starts_with(start), "{text:?}: {:?}", load(text));
    }
    for text in ["a,b\nx,y,z\np,q,r\n", "a,b\nx,1\ny,2\n\nc,d,e\n1,2,3\n"] {
        assert!(load(text).unwrap_err().to_string().contains("3 fields"), "{text:?}");
    }
}

#[test]
fn an_empty_line_among_the_values_of_one_column_is_null() {
    for text in ["id\n1\n\n3\n", "id\r\n1\r\n\r\n3", "\nid\r\n1\n\n3\r\n\r\n"] {
        assert_eq!(load(text).unwrap(), "id integer, 1, NULL, 3", "{text:?}");
    }
    assert_eq!(load("s\n\"a\n\nb\"\nc\n").unwrap(), "s text, a\n\nb, c");
    assert!(!load(&"n1\r\n".repeat(9000)).unwrap().contains("NULL"));
}

#[test]
fn a_seeds_nameless_columns_get_dbts_letters() {
    assert_eq!(load("id,,\n1,x,y\n").unwrap(), "id integer, b text, c text, 1|x|y");
    assert_eq!(load("b,\nx,y\n").unwrap(), "b text, b_2 text, x|y");
}

#[test]
fn types_are_dbts_unless_that_would_lose_data() {
    let text = "a,b,c,d,e,f,g,h\n1.0,007,3000000000,,yes,TRUE,2024-01-31,2024-01-31T10:00:00\n";
    let types = "a integer, b text, c bigint, d integer, e text, f boolean, g date, h timestamp";
    assert!(load(text).unwrap().starts_with(types), "{}", load(text).unwrap());
}

#[test]
fn seeds_keep_dbts_null_rows_and_single_quotes() {
    assert_eq!(
        load("a,b\n'x',it's\n,\n'',y\n").unwrap(),
        "a text, b text, x|it's, NULL|NULL, NULL|y"
    );
    assert_eq!(load("a,b\n'x','tis\n").unwrap(), "a text, b text, 'x'|'tis");
}

#[test]
fn faults_name_their_line() {
    for (text, expected) in [
        ("a,b\r\n1,2\r\n\r\n3\r\n", "f.csv:4: this row has 1 fields"),
        ("a,b\n1,2\n3,4,5\n", "f.csv:3: this row has 3 fields"),
        ("a,b\n1,\"x\n2,y\n", "f.csv:2: a quote opened"),
        ("a;b\n1;1,234\n", "f.csv:2: in `b`, the comma of 1,234"),
        ("a,A\n1,2\n", "f.csv:1: two columns"),
    ] {
        let error = load(text).unwrap_err().to_string();
        assert!(error.starts_with(expected), "{error}");
    }
}

#[test]
fn a_clear_column_settles_the_others() {
    assert_eq!(load("a;b\n1.500;19,99\n").unwrap(), "a integer, b double, 1500|19.99");
    assert_eq!(load("a;b\n1.500;19.99\n").unwrap(), "a double, b double, 1.500|19.99");
    assert_eq!(
        load("a;b\n03/04/2024;1/31/2024\n").unwrap(),
        "a date, b date, 2024-03-04|2024-01-31"
    );
    for (text, cause) in [("a;b\n1.500;x\n", "the point of"), ("a;b\n03/04/2024;x\n", "%m/%d/%Y")] {
        assert!(load(text).unwrap_err().to_string().contains(cause), "{text}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn any_text_is_read_or_refused_with_its_line(
        text in "([,;\t|\"'\n\r ]|\r\n|sep=|1|0|1.500|3/4/2024|Total|null|:|é|a){0,24}"
    ) {
        if let Err(error) = load(&text) {
            prop_assert!(error.location.is_some(), "{error}");
        }
    }

    #[test]
    fn what_a_writer_writes_is_read_back(
        rows in prop::collection::vec(["x[a-z,;\t|\" \né北]{0,6}"; 3], 1..6),
        delimiter in prop::sample::select(&b",;\t|"[..]),
        crlf: bool,
    ) {
        let ending = if crlf { csv::Terminator::CRLF } else { csv::Terminator::Any(b'\n') };
        let mut builder = csv::WriterBuilder::new();
        let mut writer = builder.delimiter(delimiter).terminator(ending).from_writer(Vec::new());
        writer.write_record(["a", "b", "c"]).unwrap();
        rows.iter().for_each(|row| writer.write_record(row).unwrap());
        let text = String::from_utf8(writer.into_inner().unwrap()).unwrap();
        let rows: Vec<_> = rows.iter().map(|row| row.join("|")).collect();
        prop_assert_eq!(load(&text).unwrap(), format!("a text, b text, c text, {}", rows.join(", ")));
    }
}
