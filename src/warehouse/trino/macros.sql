{# The SQL that Trino spells in its own way. Each macro is reached by dispatch. #}

{# There are no temporary tables: one is a table like any other, which its maker drops. #}
{% macro trino__create_table_as(temporary, relation, compiled_code, language='sql') -%}
{%- set enforced = config.get('contract', {}).get('enforced') -%}
{%- set properties = '' if temporary else table_properties(config.get('properties')) -%}
{%- set is_kept = config.get('on_table_exists') == 'skip' and config.get('materialized') == 'table' -%}
{%- if is_kept and enforced -%}
  {{ exceptions.raise_compiler_error('`on_table_exists: skip` cannot be used with an enforced contract') }}
{%- endif -%}
{%- if enforced %}{% do get_assert_columns_equivalent(compiled_code) %}{% endif -%}
{{ config.get('sql_header') or '' }}
create {{ 'table if not exists' if is_kept else 'or replace table' }} {{ relation }}
{%- if enforced and not temporary %} {{ get_table_columns_and_constraints() }}{{ properties }};
insert into {{ relation }} {{ get_select_subquery(compiled_code) }}
{%- else %}{{ properties }} as (
{{ compiled_code }}
)
{%- endif %};
{%- endmacro %}

{% macro table_properties(properties) -%}
  {%- if properties %} with (
    {%- for name, value in properties.items() %}{{ name }} = {{ value }}{{ ', ' if not loop.last }}{% endfor -%}
  ){% endif -%}
{%- endmacro %}

{% macro trino__create_view_as(relation, sql) -%}
{%- set security = config.get('view_security') or 'definer' -%}
{%- if security not in ('definer', 'invoker') -%}
  {{ exceptions.raise_compiler_error('`view_security` is `definer` or `invoker`, not `' ~ security ~ '`') }}
{%- endif -%}
{%- if config.get('contract', {}).get('enforced') %}{% do get_assert_columns_equivalent(sql) %}{% endif -%}
{{ config.get('sql_header') or '' }}
create or replace view {{ relation }} security {{ security }} as
{{ sql }}
;
{%- endmacro %}

{% macro trino__make_temp_relation(base_relation, suffix) %}
  {{ return(make_intermediate_relation(base_relation, suffix).incorporate(type='table')) }}
{% endmacro %}

{% macro trino__get_drop_sql(relation) %}drop {{ relation.type | replace('_', ' ') }} if exists {{ relation.render() }}{% endmacro %}

{% macro trino__alter_column_type(relation, column_name, new_column_type) %}
  {%- set column, copy = get_quoted_csv([column_name]), get_quoted_csv([column_name ~ '__dbt_alter']) -%}
  {#- Iceberg changes a type in place only to widen it. Until the drop, the old column is whole. -#}
  {%- set alter = 'alter table ' ~ relation.render() -%}
  {%- do run_query('select count(cast(' ~ column ~ ' as ' ~ new_column_type ~ ')) from ' ~ relation.render()) -%}
  {%- do run_query([
    alter ~ ' add column if not exists ' ~ copy ~ ' ' ~ new_column_type,
    'update ' ~ relation.render() ~ ' set ' ~ copy ~ ' = cast(' ~ column ~ ' as ' ~ new_column_type ~ ')',
    alter ~ ' drop column ' ~ column,
    alter ~ ' rename column ' ~ copy ~ ' to ' ~ column,
  ] | join(';\n')) -%}
{% endmacro %}

{% macro trino__information_schema_name(database) -%}
  {{ database ~ '.' if database }}information_schema
{%- endmacro %}

{% macro trino__list_schemas(database) %}
  {{ return(run_query('select schema_name from ' ~ information_schema_name(database) ~ '.schemata')) }}
{% endmacro %}

{% macro trino__list_relations_without_caching(schema_relation) %}
  {{ return(run_query("select table_catalog as database, table_name as name, table_schema as schema,
    if(table_type = 'VIEW', 'view', 'table') as type
    from " ~ information_schema_name(get_quoted_csv([schema_relation.database or target.database])) ~ ".tables
    where table_schema = '" ~ escape_single_quotes(schema_relation.schema | lower) ~ "'")) }}
{% endmacro %}

{# Incremental strategies. Each is one statement, since no two commit together. #}

{% macro trino__get_incremental_default_sql(arg_dict) -%}
  {{ get_incremental_merge_sql(arg_dict) if arg_dict.unique_key else get_incremental_append_sql(arg_dict) }}
{%- endmacro %}

{% macro trino__get_delete_insert_merge_sql(target, source, unique_key, dest_columns, incremental_predicates=none) -%}
  {%- if unique_key -%}
    {%- set keys = [unique_key] if unique_key is string else unique_key -%}
    {%- set doomed = 'select distinct ' ~ keys | join(', ') ~ ' from ' ~ source ~ ' where ' ~ any_part_sql(keys) -%}
    {{ replace_rows_sql(target, source, dest_columns, keys, doomed, incremental_predicates, has_partial_keys(source, keys)) }}
  {%- else -%}
    {{ get_insert_into_sql(target, source, dest_columns) }}
  {%- endif -%}
{%- endmacro %}

{% macro trino__get_incremental_insert_overwrite_sql(arg_dict) -%}
  {%- set keys = config.get('partition_by') -%}
  {%- set keys = keys.field if keys is mapping else keys -%}
  {%- if not keys -%}
    {{ exceptions.raise_compiler_error('insert_overwrite needs `partition_by`: the columns whose values it replaces') }}
  {%- endif -%}
  {#- As JSON, NULL equals NULL. -#}
  {%- set values = ([keys] if keys is string else keys) | join(' as varchar), cast(') -%}
  {%- set key = 'json_format(cast(array[cast(' ~ values ~ ' as varchar)] as json))' -%}
  {{ replace_rows_sql(arg_dict.target_relation, arg_dict.temp_relation, arg_dict.dest_columns, [key],
      'select distinct ' ~ key ~ ' from ' ~ arg_dict.temp_relation, arg_dict.incremental_predicates) }}
{%- endmacro %}

{% macro trino__get_incremental_microbatch_sql(arg_dict) -%}
  {%- set time = config.get('event_time') -%}
  {%- set in_batch = time ~ " >= timestamp '" ~ model.batch.event_time_start ~ "' and " ~ time ~ " < timestamp '" ~ model.batch.event_time_end ~ "'" -%}
  {{ replace_rows_sql(arg_dict.target_relation, arg_dict.temp_relation ~ ' where ' ~ in_batch, arg_dict.dest_columns,
      [time ~ ' is null'], 'values false', [in_batch] + (arg_dict.incremental_predicates or [])) }}
{%- endmacro %}

{# Deletes the rows whose `keys` are a row of the query `doomed`, and adds those of `source`, whose
   keys are given as NULL so that they match nothing. #}
{% macro replace_rows_sql(target, source, dest_columns, keys, doomed, predicates, null_matches=false) -%}
  {%- set names, matches, values = get_quoted_csv(dest_columns | map(attribute='name')), ['not dbt_is_new'] if null_matches else [], [] -%}
  {%- for key in keys -%}
    {%- set old, new = '(' ~ key ~ ')', 'dbt_key_' ~ loop.index -%}
    {%- do matches.append(same_key_sql(old, new) if null_matches else old ~ ' = ' ~ new) -%}
  {%- endfor -%}
  {%- for column in dest_columns %}{% do values.append('dbt_value_' ~ loop.index) %}{% endfor -%}
  merge into {{ target }} {{ 'as dbt_incremental_target' if 'dbt_incremental_target' in (predicates or []) | join | lower }}
  using (
    select true, {{ 'null, ' * keys | length }}{{ names }} from {{ source }}
    union all
    select false, *{{ ', null' * values | length }} from ({{ doomed }})
  ) as dbt_change (dbt_is_new, {% for key in keys %}dbt_key_{{ loop.index }}, {% endfor %}{{ values | join(', ') }})
  on {{ all_of(matches + (predicates or [])) }}
  when matched then delete
  when not matched and dbt_is_new then insert ({{ names }}) values ({{ values | join(', ') }})
{%- endmacro %}

{# dbt's cross-database macros. #}

{% macro trino__type_string() %}{{ return('varchar') }}{% endmacro %}
{% macro trino__type_timestamp() %}{{ return('timestamp(6)') }}{% endmacro %}
{% macro trino__type_float() %}{{ return('double') }}{% endmacro %}
{% macro trino__type_numeric() %}{{ return('decimal(28,6)') }}{% endmacro %}

{% macro trino__current_timestamp() -%} current_timestamp(6) {%- endmacro %}
{% macro trino__current_timestamp_backcompat() -%} localtimestamp(6) {%- endmacro %}
{% macro trino__current_timestamp_in_utc_backcompat() -%} cast({{ current_timestamp() }} at time zone 'UTC' as timestamp(6)) {%- endmacro %}
{% macro trino__snapshot_get_time() -%} cast({{ current_timestamp() }} as timestamp(6)) {%- endmacro %}
{% macro trino__date(year, month, day) -%} cast(format('%04d-%02d-%02d', {{ year }}, {{ month }}, {{ day }}) as date) {%- endmacro %}
{% macro trino__safe_cast(field, type) -%} try_cast({{ field }} as {{ type }}) {%- endmacro %}
{% macro trino__cast_bool_to_text(field) -%} cast({{ field }} as varchar) {%- endmacro %}
{% macro trino__any_value(expression) -%} arbitrary({{ expression }}) {%- endmacro %}
{% macro trino__hash(field) -%} lower(to_hex(md5(to_utf8(cast({{ field }} as varchar))))) {%- endmacro %}
{% macro trino__array_append(array, new_element) -%} ({{ array }} || array[{{ new_element }}]) {%- endmacro %}
{% macro trino__array_concat(array_1, array_2) -%} concat({{ array_1 }}, {{ array_2 }}) {%- endmacro %}

{% macro trino__array_construct(inputs=[], data_type='integer') -%}
  {{ 'array[' ~ inputs | join(', ') ~ ']' if inputs else 'cast(array[] as array(' ~ data_type ~ '))' }}
{%- endmacro %}

{% macro trino__snapshot_hash_arguments(args) -%}
  {{ dbt.hash('coalesce(cast(' ~ args | join(" as varchar), '') || '|' || coalesce(cast(") ~ " as varchar), '')") }}
{%- endmacro %}

{% macro trino__right(string_text, length_expression) -%}
  substr({{ string_text }}, greatest(length({{ string_text }}) - ({{ length_expression }}), 0) + 1)
{%- endmacro %}

{% macro trino__split_part(string_text, delimiter_text, part_number) -%}
  element_at(split({{ string_text }}, {{ delimiter_text }}), {{ part_number }})
{%- endmacro %}

{# One `sequence` gives 10,000 numbers at most. #}
{% macro trino__generate_series(upper_bound) -%}
  select earlier + place as generated_number
  from unnest(sequence(0, {{ upper_bound }}, 10000)) as blocks (earlier), unnest(sequence(1, 10000)) as places (place)
  where earlier + place <= {{ upper_bound }}
{%- endmacro %}

{# Trino takes neither text for a time, nor hours to add to a date. #}
{% macro trino__dateadd(datepart, interval, from_date_or_timestamp) -%}
  {%- set from = from_date_or_timestamp | string | trim -%}
  {%- set from = 'cast(' ~ from ~ ' as timestamp(6))' if from.startswith("'") else 'coalesce(' ~ from ~ ', cast(null as timestamp(6)))' -%}
  date_add('{{ datepart }}', cast({{ interval }} as bigint), {{ from }})
{%- endmacro %}

{# dbt counts the boundaries crossed, where Trino counts whole units. Its weeks start on Sunday. #}
{% macro trino__datediff(first_date, second_date, datepart) -%}
  {%- set unit = datepart | lower -%}
  {%- set shift = " + interval '1' day" if unit == 'week' else '' -%}
  date_diff('{{ unit }}'
  {%- for end in [first_date, second_date] -%}
    , date_trunc('{{ unit }}', cast({{ end }} as timestamp(6)){{ shift }})
  {%- endfor %})
{%- endmacro %}

{% macro trino__listagg(measure, delimiter_text, order_by_clause, limit_num) -%}
  {%- set all = 'array_agg(' ~ measure ~ ' ' ~ (order_by_clause or '') ~ ') filter (where (' ~ measure ~ ') is not null)' -%}
  array_join({{ 'slice(' ~ all ~ ', 1, ' ~ limit_num ~ ')' if limit_num else all }}, {{ delimiter_text }})
{%- endmacro %}

{% macro trino__get_truncate_sql(relation) %}delete from {{ relation.render() }}{% endmacro %}

{# The first half is what lets the join be hashed. #}
{% macro trino__same_key_sql(left, right) -%}
  coalesce(cast(if(true, {{ left }}, {{ right }}) as varchar), '') = coalesce(cast(if(false, {{ left }}, {{ right }}) as varchar), '')
  and {{ left }} is not distinct from {{ right }}
{%- endmacro %}
