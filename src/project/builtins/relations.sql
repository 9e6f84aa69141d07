{# Running statements, and asking about or changing relations. #}

{% macro statement(name=none, fetch_result=false, auto_begin=true, language='sql') -%}
  {%- if execute -%}
    {%- set response, table = adapter.execute(caller(), auto_begin=auto_begin, fetch=fetch_result) -%}
    {%- if name is not none %}{% do store_result(name, response, table) %}{% endif -%}
  {%- endif -%}
{%- endmacro %}

{% macro noop_statement(name=none, message=none, code=none, rows_affected=none, res=none) -%}
  {%- do caller() -%}
  {%- if name is not none -%}
    {%- do store_result(name, {'_message': message, 'code': code, 'rows_affected': rows_affected}, res) -%}
  {%- endif -%}
{%- endmacro %}

{% macro run_query(sql) %}{{ return(adapter.execute(sql, fetch=true)[1] if execute else none) }}{% endmacro %}

{% macro load_cached_relation(relation) %}
  {{ return(adapter.get_relation(relation.database, relation.schema, relation.identifier)) }}
{% endmacro %}

{% macro load_relation(relation) %}{{ return(load_cached_relation(relation)) }}{% endmacro %}

{% macro default__get_or_create_relation(database, schema, identifier, type) %}
  {% set existing = adapter.get_relation(database, schema, identifier) %}
  {{ return((existing is not none, existing or api.Relation.create(database, schema, identifier, type))) }}
{% endmacro %}

{% macro default__make_intermediate_relation(base_relation, suffix='__dbt_tmp') %}
  {{ return(base_relation.replace_path(identifier=adapter.fit_name(base_relation.identifier ~ suffix))) }}
{% endmacro %}

{% macro default__make_temp_relation(base_relation, suffix) %}
  {{ return(api.Relation.create(identifier=adapter.fit_name(base_relation.identifier ~ suffix ~ py_current_timestring()), type='table')) }}
{% endmacro %}

{% macro default__make_backup_relation(base_relation, backup_relation_type, suffix='__dbt_backup') %}
  {{ return(make_intermediate_relation(base_relation, suffix).incorporate(type=backup_relation_type)) }}
{% endmacro %}

{% macro default__get_columns_in_relation(relation) %}{{ return(adapter.get_columns_in_relation(relation)) }}{% endmacro %}
{% macro get_column_schema_from_query(select_sql, select_sql_header=none) %}
  {% if select_sql_header %}{% do run_query(select_sql_header) %}{% endif %}
  {{ return(adapter.get_column_schema_from_query(select_sql)) }}
{% endmacro %}
{% macro default__get_columns_in_query(select_sql) %}
  {{ return(get_column_schema_from_query(select_sql) | map(attribute='name') | list) }}
{% endmacro %}
{% macro default__get_empty_subquery_sql(select_sql, select_sql_header=none) -%}
{{ select_sql_header or '' }}
select * from (
{{ select_sql }}
) as __dbt_sbq where false limit 0
{%- endmacro %}

{% macro get_quoted_csv(column_names) %}
  {% set quoted = [] %}
  {% for name in column_names %}{% do quoted.append(adapter.quote(name | replace('"', '""'))) %}{% endfor %}
  {{ return(quoted | join(', ')) }}
{% endmacro %}

{% macro default__information_schema_name(database) %}information_schema{% endmacro %}

{% macro default__create_schema(relation) %}{% do adapter.create_schema(relation) %}{% endmacro %}
{% macro default__drop_schema(relation) %}{% do adapter.drop_schema(relation) %}{% endmacro %}
{% macro default__drop_schema_named(schema_name) %}{% do drop_schema(api.Relation.create(schema=schema_name)) %}{% endmacro %}
{% macro default__drop_relation(relation) %}{% do adapter.drop_relation(relation) %}{% endmacro %}
{% macro drop_relation_if_exists(relation) %}{% if relation is not none %}{% do adapter.drop_relation(relation) %}{% endif %}{% endmacro %}
{% macro default__truncate_relation(relation) %}{% do adapter.truncate_relation(relation) %}{% endmacro %}
{% macro default__rename_relation(from_relation, to_relation) %}{% do adapter.rename_relation(from_relation, to_relation) %}{% endmacro %}
{% macro default__get_drop_sql(relation) %}drop {{ relation.type | replace('_', ' ') }} if exists {{ relation.render() }} cascade{% endmacro %}
{% macro default__get_truncate_sql(relation) %}truncate table {{ relation.render() }}{% endmacro %}

{% macro default__alter_column_type(relation, column_name, new_column_type) %}
  {%- do adapter.execute('alter table ' ~ relation.render() ~ ' alter column ' ~ get_quoted_csv([column_name])
    ~ ' type ' ~ new_column_type, auto_begin=true) -%}
{% endmacro %}

{% macro default__alter_relation_add_remove_columns(relation, add_columns=none, remove_columns=none) %}
  {%- for column in add_columns or [] -%}
    {%- do run_query('alter table ' ~ relation.render() ~ ' add column ' ~ column.quoted ~ ' ' ~ column.sized_type) -%}
  {%- endfor -%}
  {%- for column in remove_columns or [] -%}
    {%- do run_query('alter table ' ~ relation.render() ~ ' drop column ' ~ column.quoted) -%}
  {%- endfor -%}
{% endmacro %}

{% macro default__alter_relation_comment(relation, relation_comment) -%}
  comment on {{ (relation.type or 'table') | replace('_', ' ') }} {{ relation.render() }} is '{{ escape_single_quotes(relation_comment) }}';
{%- endmacro %}

{% macro default__alter_column_comment(relation, column_dict) -%}
  {%- for column in adapter.get_columns_in_relation(relation) -%}
    {%- for name, documented in column_dict.items()
        if name == column.name or (not documented.quote and name | lower == column.name | lower) %}
      comment on column {{ relation.render() }}.{{ column.quoted }} is '{{ escape_single_quotes(documented.description) }}';
    {%- endfor -%}
  {%- endfor -%}
{%- endmacro %}

{% macro default__collect_freshness(source, loaded_at_field, filter) %}
  {% call statement('collect_freshness', fetch_result=true, auto_begin=false) %}
    select max({{ loaded_at_field }}) as max_loaded_at, {{ current_timestamp() }} as snapshotted_at
    from {{ source }} {{ 'where ' ~ filter if filter }}
  {% endcall %}
  {{ return(load_result('collect_freshness')) }}
{% endmacro %}

{% macro generate_schema_name_for_env(custom_schema_name, node) -%}
  {{ custom_schema_name | trim if target.name == 'prod' and custom_schema_name is not none else target.schema }}
{%- endmacro %}

{# Overrides of these rely on being given every argument. #}

{% macro generate_database_name(custom_database_name=none, node=none) %}
  {{ return(adapter.dispatch('generate_database_name', 'dbt')(custom_database_name, node)) }}
{% endmacro %}

{% macro generate_schema_name(custom_schema_name=none, node=none) %}
  {{ return(adapter.dispatch('generate_schema_name', 'dbt')(custom_schema_name, node)) }}
{% endmacro %}

{% macro generate_alias_name(custom_alias_name=none, node=none) %}
  {{ return(adapter.dispatch('generate_alias_name', 'dbt')(custom_alias_name, node)) }}
{% endmacro %}

{% macro make_temp_relation(base_relation, suffix='__dbt_tmp') %}
  {{ return(adapter.dispatch('make_temp_relation', 'dbt')(base_relation, suffix)) }}
{% endmacro %}
