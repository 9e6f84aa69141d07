{# The pieces that dabble's own materializations share with those that users write. #}

{% macro should_full_refresh() %}
  {{ return(flags.FULL_REFRESH if config.get('full_refresh') is none else config.get('full_refresh')) }}
{% endmacro %}

{% macro should_store_failures() %}
  {{ return(flags.STORE_FAILURES if config.get('store_failures') is none else config.get('store_failures')) }}
{% endmacro %}

{% macro is_incremental() %}
  {% if not execute or config.get('materialized') != 'incremental' or should_full_refresh() %}{{ return(false) }}{% endif %}
  {% set existing = load_cached_relation(this) %}
  {{ return(existing is not none and existing.is_table) }}
{% endmacro %}

{% macro set_sql_header(config) %}{% do config.set('sql_header', caller()) %}{% endmacro %}

{% macro make_hook_config(sql, inside_transaction) %}{{ tojson({'sql': sql, 'transaction': inside_transaction}) }}{% endmacro %}
{% macro before_begin(sql) %}{{ make_hook_config(sql, false) }}{% endmacro %}
{% macro in_transaction(sql) %}{{ make_hook_config(sql, true) }}{% endmacro %}
{% macro after_commit(sql) %}{{ make_hook_config(sql, false) }}{% endmacro %}

{% macro default__create_view_as(relation, sql) -%}
{%- if config.get('contract', {}).get('enforced') %}{% do get_assert_columns_equivalent(sql) %}{% endif -%}
{{ config.get('sql_header') or '' }}
create or replace view {{ relation }} as (
{{ sql }}
);
{%- endmacro %}

{# What to run once rows have been staged, if anything. #}
{% macro default__gather_statistics_sql(relation) %}{% endmacro %}

{% macro default__get_create_table_as_sql(temporary, relation, sql) %}{{ create_table_as(temporary, relation, sql) }}{% endmacro %}
{% macro default__get_create_view_as_sql(relation, sql) %}{{ create_view_as(relation, sql) }}{% endmacro %}
{% macro default__get_create_sql(relation, sql) -%}
  {{ create_view_as(relation, sql) if relation.is_view else create_table_as(false, relation, sql) }}
{%- endmacro %}

{% macro default__get_select_subquery(sql) -%}
select {% for column in model.columns.values() %}{{ adapter.quote(column.name) if column.quote else column.name }}{{ ', ' if not loop.last }}{% endfor %}
from (
{{ sql }}
) as model_subq
{%- endmacro %}

{% macro default__persist_docs(relation, model, for_relation=true, for_columns=true) %}
  {%- if for_relation and config.persist_relation_docs() and model.description -%}
    {%- do run_query(alter_relation_comment(relation, model.description)) -%}
  {%- endif -%}
  {%- if for_columns and config.persist_column_docs() and model.columns -%}
    {%- set stored = adapter.get_columns_in_relation(relation) | map(attribute='name') | list -%}
    {%- set absent = [] -%}
    {%- for name, column in model.columns.items()
        if name not in stored and (column.quote or name | lower not in stored | map('lower') | list) -%}
      {%- do absent.append(name) -%}
    {%- endfor -%}
    {%- if absent -%}
      {%- do exceptions.warn(relation ~ ' lacks these documented columns: ' ~ absent | join(', ')) -%}
    {%- endif -%}
    {%- do run_query(alter_column_comment(relation, model.columns)) -%}
  {%- endif -%}
{% endmacro %}

{% macro default__create_indexes(relation) %}
  {%- for index in config.get('indexes') or [] %}{% do run_query(get_create_index_sql(relation, index)) %}{% endfor -%}
{% endmacro %}

{% macro should_revoke(existing_relation, full_refresh_mode=true) %}{{ return(existing_relation is not none) }}{% endmacro %}
{% macro default__apply_grants(relation, grant_config, should_revoke=true) %}{% endmacro %}

{% macro default__process_schema_changes(on_schema_change, source_relation, target_relation) %}
  {{ return(adapter.process_schema_changes(on_schema_change, source_relation, target_relation)) }}
{% endmacro %}

{% macro default__sync_column_schemas(on_schema_change, target_relation, schema_changes_dict) %}
  {% set changes = schema_changes_dict %}
  {% set in_full = on_schema_change == 'sync_all_columns' %}
  {% do alter_relation_add_remove_columns(target_relation, changes.source_not_in_target, changes.target_not_in_source if in_full else []) %}
  {% for change in changes.new_target_types if in_full %}
    {% do alter_column_type(target_relation, change.column_name, change.new_type) %}
  {% endfor %}
{% endmacro %}

{# Incremental strategies. Each gives the SQL that moves the staged rows into the table. #}

{% macro default__get_incremental_default_sql(arg_dict) %}{{ get_incremental_delete_insert_sql(arg_dict) }}{% endmacro %}

{% macro default__get_incremental_append_sql(arg_dict) -%}
  {{ get_insert_into_sql(arg_dict.target_relation, arg_dict.temp_relation, arg_dict.dest_columns) }}
{%- endmacro %}

{% macro default__get_incremental_delete_insert_sql(arg_dict) -%}
  {{ get_delete_insert_merge_sql(arg_dict.target_relation, arg_dict.temp_relation, arg_dict.unique_key,
      arg_dict.dest_columns, arg_dict.incremental_predicates) }}
{%- endmacro %}

{% macro default__get_incremental_merge_sql(arg_dict) -%}
  {{ get_merge_sql(arg_dict.target_relation, arg_dict.temp_relation, arg_dict.unique_key,
      arg_dict.dest_columns, arg_dict.incremental_predicates) }}
{%- endmacro %}

{% macro default__get_incremental_insert_overwrite_sql(arg_dict) -%}
  {%- set keys = config.get('partition_by') -%}
  {%- set keys = keys.field if keys is mapping else keys -%}
  {%- if not keys -%}
    {{ exceptions.raise_compiler_error('insert_overwrite needs `partition_by`: the columns whose values it replaces') }}
  {%- endif -%}
  {{ delete_matching_sql(arg_dict.target_relation, arg_dict.temp_relation, keys, arg_dict.incremental_predicates, null_matches=true) }}
  {{ get_incremental_append_sql(arg_dict) }}
{%- endmacro %}

{% macro default__get_incremental_microbatch_sql(arg_dict) -%}
  {%- set time = config.get('event_time') -%}
  {%- set in_batch = time ~ " >= '" ~ model.batch.event_time_start ~ "' and " ~ time ~ " < '" ~ model.batch.event_time_end ~ "'" -%}
  delete from {{ arg_dict.target_relation }} where {{ all_of([in_batch] + (arg_dict.incremental_predicates or [])) }};
  {{ get_incremental_append_sql(arg_dict) }} where {{ in_batch }}
{%- endmacro %}

{% macro get_insert_into_sql(target_relation, temp_relation, dest_columns) -%}
  {%- set names = get_quoted_csv(dest_columns | map(attribute='name')) -%}
  insert into {{ target_relation }} ({{ names }}) select {{ names }} from {{ temp_relation }}
{%- endmacro %}

{% macro default__get_delete_insert_merge_sql(target, source, unique_key, dest_columns, incremental_predicates=none) -%}
  {%- if has_partial_keys(source, unique_key) -%}
    {%- set keyed = '(select * from ' ~ source ~ ' where ' ~ any_part_sql(unique_key) ~ ') as dbt_keyed' -%}
    {{ delete_matching_sql(target, keyed, unique_key, incremental_predicates, null_matches=true) }}
  {%- elif unique_key -%}
    {{ delete_matching_sql(target, source, unique_key, incremental_predicates) }}
  {%- endif %}
  {{ get_insert_into_sql(target, source, dest_columns) }}
{%- endmacro %}

{% macro all_of(conditions) %}({{ conditions | join(') and (') }}){% endmacro %}

{% macro any_part_sql(keys, prefix='') -%}
  ({{ prefix }}{{ keys | join(' is not null or ' ~ prefix) }} is not null)
{%- endmacro %}

{# Whether a key of several columns is NULL in only some. Such a key must match itself, or its row would be added again by
   every run. A row with no key at all matches none. Asking first spares the others a slower join. #}
{% macro has_partial_keys(source, keys) -%}
  {%- if keys is string or (keys or []) | length < 2 %}{{ return(false) }}{% endif -%}
  {%- set is_partial = any_part_sql(keys) ~ ' and (' ~ keys | join(' is null or ') ~ ' is null)' -%}
  {{ return(run_query('select 1 from ' ~ source ~ ' where ' ~ is_partial ~ ' limit 1').rows | length > 0) }}
{%- endmacro %}

{% macro delete_matching_sql(target, source, keys, predicates, null_matches=false) -%}
  {%- set listed = [keys] if keys is string else keys -%}
  {%- set named, same = [], [] -%}
  {%- for key in listed if null_matches -%}
    {%- do named.append(key ~ ' as dbt_key_' ~ loop.index) -%}
    {%- do same.append(same_key_sql('(' ~ key ~ ')', 'dbt_key_' ~ loop.index)) -%}
  {%- endfor -%}
  {%- set matches = 'exists (select 1 from (select distinct ' ~ named | join(', ') ~ ' from ' ~ source ~ ') as dbt_keys where ' ~ all_of(same) ~ ')'
    if null_matches else '(' ~ listed | join(', ') ~ ') in (select ' ~ listed | join(', ') ~ ' from ' ~ source ~ ')' -%}
  delete from {{ target }} {{ 'as dbt_incremental_target' if keys is not string }}
  where {{ all_of([matches] + (predicates or [])) }};
{%- endmacro %}

{# A condition to join on, under which NULL equals NULL. #}
{% macro default__same_key_sql(left, right) %}{{ left }} is not distinct from {{ right }}{% endmacro %}

{% macro default__get_merge_update_columns(merge_update_columns, merge_exclude_columns, dest_columns) %}
  {% if merge_update_columns and merge_exclude_columns %}
    {{ exceptions.raise_compiler_error('set only one of `merge_update_columns` and `merge_exclude_columns`') }}
  {% endif %}
  {% set excluded = (merge_exclude_columns or []) | map('lower') | list %}
  {% set kept = [] %}
  {% for column in dest_columns if column.name | lower not in excluded %}{% do kept.append(column.quoted) %}{% endfor %}
  {{ return(merge_update_columns or kept) }}
{% endmacro %}

{% macro default__get_merge_sql(target, source, unique_key, dest_columns, incremental_predicates=none) -%}
  {%- set keys = config.get('merge_on_using_columns') or ([unique_key] if unique_key is string else unique_key or []) -%}
  {%- set null_matches = has_partial_keys(source, keys) -%}
  {%- set matches = [any_part_sql(keys, 'dbt_internal_source.')] if null_matches else [] if keys else ['false'] -%}
  {%- for key in keys -%}
    {%- set new, old = 'dbt_internal_source.' ~ key, 'dbt_internal_dest.' ~ key -%}
    {%- do matches.append(same_key_sql(new, old) if null_matches else new ~ ' = ' ~ old) -%}
  {%- endfor -%}
  {%- set clauses = config.get('merge_clauses') or {} -%}
  {%- set update = {'action': 'update', 'condition': config.get('merge_update_condition'), 'update': {
      'include': config.get('merge_update_columns'),
      'exclude': config.get('merge_exclude_columns'),
      'set_expressions': config.get('merge_update_set_expressions')}} -%}
  {%- set insert = {'action': 'insert', 'condition': config.get('merge_insert_condition')} -%}
  merge into {{ target }} as dbt_internal_dest using {{ source }} as dbt_internal_source
  on {{ all_of(matches + (incremental_predicates or [])) }}
  {%- for clause in clauses.get('when_matched', [update]) %}
  when matched {{ merge_clause_sql(clause, dest_columns) }}
  {%- endfor -%}
  {%- for clause in clauses.get('when_not_matched', [insert]) %}
  when not matched {{ 'by ' ~ clause.by if clause.by }} {{ merge_clause_sql(clause, dest_columns) }}
  {%- endfor -%}
{%- endmacro %}

{% macro merge_clause_sql(clause, dest_columns) -%}
  {%- if clause.condition %}and {{ all_of([clause.condition] if clause.condition is string else clause.condition) }} {% endif -%}
  then
  {%- if clause.mode == 'by_position' %} {{ clause.action }} by position
  {%- elif clause.action == 'update' -%}
    {%- set update = clause.get('update') or {} -%}
    {%- set assigned = {} -%}
    {%- if not clause.by -%}
      {%- for column in get_merge_update_columns(update.include, update.exclude, dest_columns) -%}
        {%- do assigned.update({column | trim('"') | lower: column ~ ' = dbt_internal_source.' ~ column}) -%}
      {%- endfor -%}
    {%- endif -%}
    {%- for column, expression in (update.set_expressions or clause.set_expressions or {}).items() -%}
      {%- do assigned.update({column | trim('"') | lower: column ~ ' = ' ~ expression}) -%}
    {%- endfor %} update set {{ assigned.values() | join(', ') }}
  {%- elif clause.action == 'insert' and clause.mode == 'explicit' %} insert ({{ clause['insert']['columns'] | join(', ') }}) values ({{ clause['insert']['values'] | join(', ') }})
  {%- elif clause.action == 'insert' -%}
    {%- set names = dest_columns | map(attribute='quoted') | list %} insert ({{ names | join(', ') }}) values (dbt_internal_source.{{ names | join(', dbt_internal_source.') }})
  {%- elif clause.action == 'error' %} error {{ string_literal(escape_single_quotes(clause.error_message)) if clause.error_message }}
  {%- elif clause.action in ('delete', 'do_nothing') %} {{ clause.action | replace('_', ' ') }}
  {%- else %}{{ exceptions.raise_compiler_error('`merge_clauses` has the unknown action `' ~ clause.action ~ '`') }}
  {%- endif -%}
{%- endmacro %}

{% macro default__snapshot_hash_arguments(args) -%}
  md5({% for arg in args %}coalesce(cast({{ arg }} as varchar), ''){{ " || '|' || " if not loop.last }}{% endfor %})
{%- endmacro %}
