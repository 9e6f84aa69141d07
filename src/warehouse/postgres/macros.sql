{# The SQL that PostgreSQL spells in its own way. Each macro is reached by dispatch. #}

{% macro postgres__create_table_as(temporary, relation, compiled_code, language='sql') -%}
{%- set name = relation.include(database=not temporary, schema=not temporary) -%}
{%- set enforced = config.get('contract', {}).get('enforced') -%}
{%- if enforced %}{% do get_assert_columns_equivalent(compiled_code) %}{% endif -%}
{{ config.get('sql_header') or '' }}
create {{ 'temporary' if temporary else 'unlogged' if config.get('unlogged') else '' }} table {{ name }}
{%- if enforced and not temporary %} {{ get_table_columns_and_constraints() }};
insert into {{ name }} {{ get_select_subquery(compiled_code) }}
{%- else %} as (
{{ compiled_code }}
)
{%- endif %};
{%- endmacro %}

{# Without them the planner takes a new table for a small one. #}
{% macro postgres__gather_statistics_sql(relation) %}analyze {{ relation }}{% endmacro %}

{% macro postgres__any_value(expression) -%} min({{ expression }}) {%- endmacro %}

{% macro postgres__dateadd(datepart, interval, from_date_or_timestamp) -%}
  {%- set from = from_date_or_timestamp | string | trim -%}
  ({{ 'cast(' ~ from ~ ' as timestamp)' if from.startswith("'") and from.endswith("'") else from }} + interval '{{ '3 months' if datepart | lower == 'quarter' else '1 ' ~ datepart }}' * ({{ interval }}))
{%- endmacro %}

{# Counts the boundaries between the two. To dbt a week starts on Sunday, a day before PostgreSQL's. #}
{% macro postgres__datediff(first_date, second_date, datepart) -%}
  {%- set part = datepart | lower -%}
  {%- set months = {'year': 12, 'quarter': 3, 'month': 1} -%}
  {%- set seconds = {'week': 604800, 'day': 86400, 'hour': 3600, 'minute': 60, 'second': 1, 'millisecond': '0.001', 'microsecond': '0.000001'} -%}
  {%- if part not in months and part not in seconds -%}
    {{ exceptions.raise_compiler_error('`datediff` has no part named `' ~ datepart ~ '`') }}
  {%- endif -%}
  cast((
  {%- for date in [second_date, first_date] -%}
    {%- set start = "date_trunc('" ~ part ~ "', cast(" ~ date ~ ' as timestamp)' ~ (" + interval '1 day')" if part == 'week' else ')') -%}
    {%- if part in months -%}
      (extract(year from {{ start }}) * 12 + extract(month from {{ start }}))
    {%- else -%}
      extract(epoch from {{ start }})
    {%- endif -%}
    {{ ' - ' if loop.first }}
  {%- endfor -%}
  ) / {{ months.get(part) or seconds[part] }} as {{ 'integer' if part in months or part in ('week', 'day') else 'bigint' }})
{%- endmacro %}

{% macro postgres__listagg(measure, delimiter_text, order_by_clause, limit_num) -%}
  {%- if limit_num -%}
    array_to_string((array_agg({{ measure }} {{ order_by_clause or '' }}))[1:{{ limit_num }}], {{ delimiter_text }})
  {%- else -%}
    string_agg({{ measure }}, {{ delimiter_text }} {{ order_by_clause or '' }})
  {%- endif -%}
{%- endmacro %}

{# `is not distinct from` cannot be hashed, so a join on it compares every pair of rows. Arrays can, and their NULLs are
   equal. The branches that are never taken give both sides one type. #}
{% macro postgres__same_key_sql(left, right) -%}
  array[case when true then {{ left }} else {{ right }} end] = array[case when false then {{ left }} else {{ right }} end]
{%- endmacro %}

{% macro postgres__list_schemas(database) %}{{ return(run_query('select nspname from pg_namespace')) }}{% endmacro %}

{% macro postgres__list_relations_without_caching(schema_relation) %}
  {{ return(run_query("select current_database() as database, relname as name, nspname as schema,
    case relkind when 'v' then 'view' when 'm' then 'materialized_view' else 'table' end as type
    from pg_class join pg_namespace n on n.oid = relnamespace
    where relkind in ('r', 'p', 'f', 'v', 'm') and lower(nspname) = lower('" ~ escape_single_quotes(schema_relation.schema) ~ "')")) }}
{% endmacro %}

{% macro postgres__alter_column_type(relation, column_name, new_column_type) %}
  {%- set column = get_quoted_csv([column_name]) -%}
  {%- do adapter.execute('alter table ' ~ relation.render() ~ ' alter column ' ~ column ~ ' type ' ~ new_column_type
    ~ ' using cast(' ~ column ~ ' as ' ~ ('text' if 'char' in new_column_type | lower else new_column_type) ~ ')', auto_begin=true) -%}
{% endmacro %}
