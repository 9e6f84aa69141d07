{# What dabble itself never calls, but packages and users' materializations do. #}

{% macro incremental_validate_on_schema_change(on_schema_change, default='ignore') %}
  {{ return(on_schema_change if on_schema_change in adapter.valid_schema_changes() else default) }}
{% endmacro %}

{% macro default__check_for_schema_changes(source_relation, target_relation) %}
  {{ return(adapter.compare_columns(get_columns_in_relation(source_relation), get_columns_in_relation(target_relation))) }}
{% endmacro %}

{% macro diff_columns(source_columns, target_columns) %}
  {{ return(adapter.compare_columns(source_columns, target_columns).source_not_in_target) }}
{% endmacro %}

{% macro default__diff_column_data_types(source_columns, target_columns) %}
  {{ return(adapter.compare_columns(source_columns, target_columns).new_target_types) }}
{% endmacro %}

{% macro default__create_columns(relation, columns) %}{% do alter_relation_add_remove_columns(relation, columns) %}{% endmacro %}

{% macro sql_convert_columns_in_relation(table) %}
  {% set converted = [] %}
  {% for row in table %}{% do converted.append(api.Column(*row)) %}{% endfor %}
  {{ return(converted) }}
{% endmacro %}

{% macro assert_columns_equivalent(sql) %}{{ return(get_assert_columns_equivalent(sql) if execute else '') }}{% endmacro %}
{% macro default__get_empty_schema_sql(columns) %}{{ adapter.get_empty_schema_sql(columns) }}{% endmacro %}

{% macro default__drop_table(relation) %}{{ get_drop_sql(relation.incorporate(type='table')) }}{% endmacro %}
{% macro default__drop_view(relation) %}{{ get_drop_sql(relation.incorporate(type='view')) }}{% endmacro %}
{% macro default__get_rename_sql(relation, new_name) -%}
  alter {{ relation.type or 'table' }} {{ relation.render() }} rename to {{ get_quoted_csv([new_name]) }}
{%- endmacro %}

{% macro default__handle_existing_table(full_refresh, old_relation) %}{% do drop_relation(old_relation) %}{% endmacro %}

{% macro create_or_replace_view() %}
  {% set view = this.incorporate(type='view') %}
  {% set occupant = load_relation(view) %}
  {% do run_hooks(pre_hooks) %}
  {% if occupant and occupant.is_table %}{% do handle_existing_table(should_full_refresh(), occupant) %}{% endif %}
  {% call statement('main') %}{{ get_create_view_as_sql(view, sql) }}{% endcall %}
  {% do apply_grants(view, config.get('grants')) %}
  {% do run_hooks(post_hooks) %}
  {{ return({'relations': [view]}) }}
{% endmacro %}

{% macro default__check_schema_exists(information_schema, schema) %}
  {{ return(run_query('select ' ~ adapter.check_schema_exists(information_schema.database, schema) | int)) }}
{% endmacro %}

{% macro default__snapshot_string_as_time(timestamp) %}{{ return("cast('" ~ timestamp ~ "' as timestamp)") }}{% endmacro %}
{% macro default__get_batch_size() %}{{ return(10000) }}{% endmacro %}
{% macro default__get_binding_char() %}{{ return(adapter.get_binding_char()) }}{% endmacro %}

{% macro convert_datetime(date_str, date_fmt) %}
  {{ return(try_or_compiler_error('`' ~ date_str ~ '` is not a date of the form ' ~ date_fmt,
    modules.datetime.datetime.strptime, date_str | trim, date_fmt)) }}
{% endmacro %}

{% macro dates_in_range(start_date_str, end_date_str=none, in_fmt='%Y%m%d', out_fmt='%Y%m%d') %}
  {% set first, last = convert_datetime(start_date_str, in_fmt), convert_datetime(end_date_str or start_date_str, in_fmt) %}
  {% if last < first %}{{ exceptions.raise_compiler_error('the range ends on ' ~ last ~ ', before it starts') }}{% endif %}
  {% set days = [] %}
  {% for offset in range((last - first).days + 1) %}
    {% set day = first + modules.datetime.timedelta(offset) %}
    {% do days.append(day.strftime(out_fmt) if out_fmt else day) %}
  {% endfor %}
  {{ return(days) }}
{% endmacro %}

{% macro partition_range(raw_partition_date, date_fmt='%Y%m%d') %}
  {% set first, _, last = (raw_partition_date ~ '').partition(',') %}
  {{ return(dates_in_range(first, last, date_fmt)) }}
{% endmacro %}
