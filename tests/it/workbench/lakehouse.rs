use super::{Bench, ENTER};
use crate::support::Project;

impl Bench {
    fn command(&mut self, words: &str) -> &mut Self {
        self.press(":").press(words).press(ENTER)
    }
}

#[test]
fn a_version_is_viewed_compared_and_restored_and_a_drop_undone() {
    let project = Project::new(
        "
        === models/fruit.sql
        {{ config(materialized='table', time_travel='1d') }} select 1 as id, 'app' || 'le' as name",
    );
    project.ok("build");
    project.edit("models/fruit.sql", "'app' || 'le'", "'pe' || 'ar'");
    project.ok("build");
    let mut bench = Bench::open(project);
    let with_first_version = |bench: &mut Bench, action: &str| {
        bench
            .command("versions of the table")
            .sees("Versions of main.fruit")
            .press("\x1b[B")
            .press(ENTER);
        bench.sees("Version 1 of main.fruit").press(action).press(ENTER);
    };
    with_first_version(bench.sees("pear"), "view");
    with_first_version(bench.sees("apple").sees_no("pear"), "diff");
    with_first_version(bench.sees("pear").sees("apple"), "restore");
    bench.sees("Restore it?").press("y").sees("restored version 1");

    bench.command("drop_object").sees("Drop it?").press("y").sees("brings it back");
    bench
        .command("undrop a table")
        .sees("1 row")
        .sees("Undrop")
        .press(ENTER)
        .sees("restored version");
    assert_eq!(bench.close().rows("select name from fruit"), "apple");
}

#[test]
fn a_save_refreshes_dynamic_tables_but_consumes_no_stream_and_takes_no_clone() {
    let mut bench = Bench::built(
        "
        === seeds/raw.csv
        id
        1
        === models/sources.yml
        sources: [{name: s, tables: [{name: changes, meta: {stream: {table: raw, key: id}}}]}]
        === models/latest.sql
        {{ config(materialized='table') }} select id from {{ source('s', 'changes') }}
        === models/copied.sql
        {{ config(materialized='clone', source='main.raw') }}
        === models/counted.sql
        {{ config(materialized='dynamic_table') }} select count(*) as n from {{ ref('raw') }}
        === models/summed.sql
        {{ config(materialized='materialized_view') }} select sum(id) as n from {{ ref('raw') }}",
    );
    bench.sees("lag ");
    assert_eq!(
        bench.rebuilt_by(|it| it.write("seeds/raw.csv", "id\n1\n2\n")),
        "counted raw summed"
    );
    bench.sees("incremental, from 1 new row");
    // Their rows cannot be had again, whatever the files now say.
    let plain = "{{ config(materialized='table') }} select 7 as id";
    let turn_plain = |it: &Project| {
        ["latest", "copied"].iter().for_each(|name| it.write(&format!("models/{name}.sql"), plain))
    };
    assert_eq!(bench.rebuilt_by(turn_plain), "");

    let project = bench.close();
    assert_eq!(project.rows("from latest union all from copied"), "1 | 1");
    project.write(
        "models/latest.sql",
        "{{ config(materialized='table') }} select id from {{ source('s', 'changes') }}",
    );
    project.ok("run --select latest");
    assert_eq!(project.rows("from latest"), "2");
}
