//! The macros and values that packages and users' materializations count on.

use crate::support::Project;

#[test]
fn expressions_give_what_dbts_do() {
    let project = Project::new("
        === profiles.yml
        p: {outputs: {default: {type: duckdb, path: p.duckdb, settings: {search_path: \"{{ env_var('DBT_ENV_SECRET_X') }}\"}}}}
        === models/a.sql
        {{ config(materialized='table') }} select 1 as id, 'x' as extra
        === models/b.sql
        select 1.5 as id
        === models/s.yml
        sources: [{name: s, quoting: {schema: false}, tables: [{name: t}]}]")
    .with_env("DBT_ENV_SECRET_X", "system.main");
    project.ok("run");
    let cases = [
        (
            "run_query('select count(*) > 0 from ' ~ this.information_schema('tables'))[0][0]",
            "True",
        ),
        ("check_schema_exists(this.information_schema(), 'main')[0][0]", "1"),
        (
            "list_relations_without_caching(this) | map(attribute='type') | sort",
            "['table', 'view']",
        ),
        ("api.Column.from_description('a', 'decimal(10,2)').numeric_scale", "2"),
        ("api.Column.from_description('a', 'STRUCT(b INT)').dtype", "STRUCT(b INT)"),
        ("sql_convert_columns_in_relation([('a', 'varchar', 8)])[0].char_size", "8"),
        ("adapter.quote_seed_column('a', none)", "\"a\""),
        ("adapter.execute('select 1')[0]", "OK"),
        ("adapter.convert_type(run_query('from (values (1.0), (2.5))'), 0)", "float8"),
        ("adapter.convert_type(run_query('select current_date'), 0)", "date"),
        ("'merge' in adapter.valid_incremental_strategies()", "True"),
        (
            "[this.can_be_renamed, flags.INDIRECT_SELECTION, graph.functions]",
            "[False, 'eager', {}]",
        ),
        ("[target.settings, target.attach]", "[{'search_path': '*****'}, None]"),
        ("graph.sources['source.p.s.t'].quoting.schema", "False"),
        ("ref('a').to_dict().path.identifier ~ ref('a').render_limited()", r#"a"p"."main"."a""#),
        (
            "diff_columns(get_columns_in_relation(ref('a')), get_columns_in_relation(ref('b')))",
            "[DuckDBColumn(column='extra', dtype='VARCHAR', char_size=None, numeric_precision=None, numeric_scale=None, fields=[])]",
        ),
        (
            "check_for_schema_changes(ref('a'), ref('b')).new_target_types",
            "[{'column_name': 'id', 'new_type': 'INTEGER'}]",
        ),
        (
            "get_empty_schema_sql({'a': {'name': 'a', 'data_type': 'int'}})",
            "select cast(null as int) as a",
        ),
        ("drop_view(ref('b'))", r#"drop view if exists "p"."main"."b" cascade"#),
        ("get_rename_sql(ref('a'), 'c')", r#"alter table "p"."main"."a" rename to "c""#),
        ("partition_range('20240228, 20240301')", "['20240228', '20240229', '20240301']"),
        ("partition_range(20240228)", "['20240228']"),
        ("[get_batch_size(), get_binding_char()]", "[10000, '?']"),
    ];
    let template: String = cases.iter().map(|(call, _)| format!("{{{{ {call} }}}}\n")).collect();
    let printed = project.run_args(&["compile", "--inline", &template]).expect(0).stdout;
    assert_eq!(printed.lines().collect::<Vec<_>>(), cases.map(|(_, expected)| expected));
    assert_eq!(project.ok("compile -s a --inline {{invocation_args_dict.select}}"), "['a']\n");
    for (call, complaint) in [
        ("{{ convert_datetime('soon', '%Y') }}", "`soon` is not a date"),
        (
            "{{ exceptions.relation_wrong_type(this.incorporate(type='view'), 'table') }}",
            "is a view, but must be a table",
        ),
    ] {
        assert!(
            project.run_args(&["compile", "--inline", call]).expect(2).stderr.contains(complaint)
        );
    }
}

#[test]
fn a_materialization_can_be_assembled_from_dbts_steps() {
    let project = Project::new("
        === macros/growing.sql
        {% materialization growing, default %}
          {% set table, existing = this.incorporate(type='table'), load_relation(this) %}
          {% if existing and not should_full_refresh() %}
            {% set staged = duckdb__dispatch_temporary_relation(table, adapter.batch_id_for_model(model)).relation %}
            {% do run_query(create_table_as(true, staged, sql, 'sql', partitioned_by=duckdb__get_partitioned_by(table, true))) %}
            {% set columns = process_schema_changes(incremental_validate_on_schema_change(config.get('on_schema_change')), staged, table) %}
            {% do drop_indexes_on_relation(table) %}
            {% set statement_sql = adapter.get_incremental_strategy_macro(context, 'append')(
              {'target_relation': table, 'temp_relation': staged, 'dest_columns': columns}) %}
          {% else %}
            {% if existing and not has_foreign_key_constraints(existing) and not adapter.use_ducklake_table_workarounds(table) %}
              {% do restore_foreign_key_dependents(drop_relation_for_rebuild(existing)) %}
            {% endif %}
            {% set statement_sql = create_table_as(false, table, sql) %}
          {% endif %}
          {% call statement('main') %}{{ statement_sql }}{% endcall %}
          {{ return({'relations': [table]}) }}
        {% endmaterialization %}
        {% materialization plain, default %}{{ return(create_or_replace_view()) }}{% endmaterialization %}
        === models/m.sql
        {{ config(materialized='growing', on_schema_change='append_new_columns') }} select 1 as a");
    project.ok("run");
    project.rows("create index by_a on m (a)");
    project.edit("models/m.sql", "1 as a", "2 as a, 3 as b");
    project.ok("run");
    assert_eq!(project.rows("from m order by a"), "1, | 2,3");
    assert_eq!(project.rows("select count(*) from duckdb_indexes()"), "0");
    project.ok("run --full-refresh");
    assert_eq!(project.rows("from m"), "2,3");
    project.edit("models/m.sql", "growing", "plain");
    project.ok("run");
    assert_eq!(project.rows("select view_name from duckdb_views() where not internal"), "m");
}

#[test]
fn a_snapshot_strategy_can_build_on_a_built_in_one() {
    let project = Project::new(
        "
        === macros/settled.sql
        {% macro snapshot_settled_strategy(node, old, new, config, exists) %}
          {% set strategy = strategy_dispatch('check')(node, old, new, config, exists) %}
          {% do strategy.update(row_changed=strategy.row_changed ~ ' and ' ~ new ~ '.v > 0') %}
          {{ return(strategy) }}
        {% endmacro %}
        === snapshots/s.sql
        {% snapshot s %}{{ config(strategy='settled', unique_key='id', check_cols='all') }}
        select 1 as id, {{ var('v') }} as v
        {% endsnapshot %}",
    );
    for value in [1, 1, -1, 2] {
        project.run_args(&["snapshot", "--vars", &format!("v: {value}")]).expect(0);
    }
    assert_eq!(project.rows("select v from s order by v"), "1 | 2");
}
