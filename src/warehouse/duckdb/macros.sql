{# The SQL that DuckDB spells in its own way. Each macro is reached by dispatch. #}

{% macro duckdb__create_table_as(temporary, relation, compiled_code, language='sql', partitioned_by=none, sorted_by=none, table_options=none) -%}
{%- set is_local = temporary and not (relation.schema and adapter.is_motherduck()) -%}
{%- set name = relation.include(database=not is_local, schema=not is_local) -%}
{%- set enforced = config.get('contract', {}).get('enforced') -%}
{%- if enforced %}{% do get_assert_columns_equivalent(compiled_code) %}{% endif -%}
{{ config.get('sql_header') or '' }}
create or replace {% if is_local %}temporary {% endif %}table {{ name }}
{%- if enforced and not temporary %} {{ get_table_columns_and_constraints() }};
insert into {{ name }} {{ get_select_subquery(compiled_code) }}
{%- else %} as (
{{ compiled_code }}
)
{%- endif %};
{%- endmacro %}

{% macro duckdb__list_schemas(database) %}
  {{ return(run_query("select distinct schema_name from duckdb_schemas() where lower(database_name) = lower("
    ~ string_literal(escape_single_quotes((database or target.database) | trim('"'))) ~ ")")) }}
{% endmacro %}

{% macro duckdb__safe_cast(field, type) -%} try_cast({{ field }} as {{ type }}) {%- endmacro %}
{% macro duckdb__any_value(expression) -%} arbitrary({{ expression }}) {%- endmacro %}

{% macro duckdb__split_part(string_text, delimiter_text, part_number) -%}
  string_split({{ string_text }}, {{ delimiter_text }})[{{ part_number }}]
{%- endmacro %}

{% macro duckdb__dateadd(datepart, interval, from_date_or_timestamp) -%}
  ({{ from_date_or_timestamp }} + interval 1 {{ datepart }} * cast({{ interval }} as bigint))
{%- endmacro %}

{# To dbt a week starts on Sunday, a day before DuckDB's. #}
{% macro duckdb__datediff(first_date, second_date, datepart) -%}
  {%- set first = 'cast(' ~ first_date ~ ' as timestamp)' -%}
  {%- set second = 'cast(' ~ second_date ~ ' as timestamp)' -%}
  {%- if datepart == 'week' -%}
    (date_diff('day', date_trunc('week', {{ first }} + interval 1 day), date_trunc('week', {{ second }} + interval 1 day)) // 7)
  {%- else -%}
    date_diff('{{ datepart }}', {{ first }}, {{ second }})
  {%- endif -%}
{%- endmacro %}

{% macro duckdb__listagg(measure, delimiter_text, order_by_clause, limit_num) -%}
  {%- if limit_num -%}
    list_aggregate(list_slice(list({{ measure }} {{ order_by_clause or '' }}), 1, {{ limit_num }}), 'string_agg', {{ delimiter_text }})
  {%- else -%}
    string_agg({{ measure }}, {{ delimiter_text }} {{ order_by_clause or '' }})
  {%- endif -%}
{%- endmacro %}

{% macro duckdb__list_relations_without_caching(schema_relation) %}
  {{ return(run_query("select table_catalog as database, table_name as name, table_schema as schema,
    if(table_type = 'VIEW', 'view', 'table') as type from system.information_schema.tables
    where " ~ names_match({'table_catalog': schema_relation.database or target.database, 'table_schema': schema_relation.schema}))) }}
{% endmacro %}

{% macro names_match(names) -%}
  {%- for column, name in names.items() -%}
    lower({{ column }}) = lower('{{ escape_single_quotes(name or '') }}'){{ ' and ' if not loop.last }}
  {%- endfor -%}
{%- endmacro %}

{# For materializations that were derived from dbt-duckdb's. #}

{% macro duckdb__get_partitioned_by(relation, temporary) %}{{ return(none) }}{% endmacro %}
{% macro duckdb__get_sorted_by(relation, temporary) %}{{ return(none) }}{% endmacro %}

{% macro duckdb__dispatch_temporary_relation(target_relation, batch_id='') %}
  {{ return({'relation': make_temp_relation(target_relation), 'temporary': true}) }}
{% endmacro %}

{% macro catalog_rows_of(relation, listing) -%}
  from {{ listing }}() where {{ names_match({'database_name': relation.database, 'schema_name': relation.schema, 'table_name': relation.identifier}) }}
{%- endmacro %}

{% macro drop_indexes_on_relation(relation) %}
  {%- if not run_query(catalog_rows_of(relation, 'duckdb_tables') ~ ' and index_count > 0') %}{{ return('') }}{% endif -%}
  {%- for index in run_query('select index_name ' ~ catalog_rows_of(relation, 'duckdb_indexes')) -%}
    {%- do run_query('drop index ' ~ relation.replace_path(identifier=index[0])) -%}
  {%- endfor -%}
{% endmacro %}

{% macro has_foreign_key_constraints(relation=none) %}
  {% set declared = model.columns.values() | sum(attribute='constraints', start=model.constraints or []) %}
  {% if model.contract.enforced and 'foreign_key' in declared | map(attribute='type') %}{{ return(true) }}{% endif %}
  {% if relation is none %}{{ return(false) }}{% endif %}
  {{ return(run_query(catalog_rows_of(relation, 'duckdb_constraints') ~ " and constraint_type = 'FOREIGN KEY'") | length > 0) }}
{% endmacro %}

{% macro may_be_foreign_key_target(relation=none) %}{{ return(relation is none or not relation.is_view) }}{% endmacro %}

{# The tables that pointed at it keep their rows, so there is nothing to restore. #}
{% macro drop_foreign_key_dependents(relation) %}{% do dbt.release_foreign_keys(relation) %}{{ return([]) }}{% endmacro %}
{% macro restore_foreign_key_dependents(dropped) %}{% endmacro %}

{% macro drop_relation_for_rebuild(relation) %}
  {% set dependents = drop_foreign_key_dependents(relation) %}
  {% do drop_relation(relation) %}
  {{ return(dependents) }}
{% endmacro %}

{% materialization table_function, adapter='duckdb' %}
  {% set parameters = config.get('parameters') or [] %}
  {% do run_hooks(pre_hooks, inside_transaction=false) %}
  {% do run_hooks(pre_hooks) %}
  {% call statement('main') %}
    create or replace function {{ this }}({{ parameters if parameters is string else parameters | join(', ') }})
    as table (
{{ sql }}
    )
  {% endcall %}
  {% do run_hooks(post_hooks) %}
  {% do adapter.commit() %}
  {% do run_hooks(post_hooks, inside_transaction=false) %}
  {{ return({'relations': []}) }}
{% endmaterialization %}
