{# dbt's cross-database macros, where standard SQL will do. The dialect has the rest. #}

{% macro default__type_string() %}{{ return('TEXT') }}{% endmacro %}
{% macro default__type_timestamp() %}{{ return('timestamp') }}{% endmacro %}
{% macro default__type_float() %}{{ return('float') }}{% endmacro %}
{% macro default__type_numeric() %}{{ return('numeric(28,6)') }}{% endmacro %}
{% macro default__type_bigint() %}{{ return('bigint') }}{% endmacro %}
{% macro default__type_int() %}{{ return('integer') }}{% endmacro %}
{% macro default__type_boolean() %}{{ return('boolean') }}{% endmacro %}

{% macro default__cast(field, type) %} cast({{ field }} as {{ type }}) {% endmacro %}
{% macro default__cast_bool_to_text(field) %} cast({{ field }} as TEXT) {% endmacro %}
{% macro default__hash(field) %}md5(cast({{ field }} as TEXT)){% endmacro %}

{% macro default__concat(fields) %}{{ fields | join(' || ') }}{% endmacro %}
{% macro default__length(expression) %} length({{ expression }}){% endmacro %}
{% macro default__position(substring_text, string_text) %} position({{ substring_text }} in {{ string_text }}){% endmacro %}
{% macro default__replace(field, old_chars, new_chars) %} replace({{ field }}, {{ old_chars }}, {{ new_chars }}) {% endmacro %}
{% macro default__right(string_text, length_expression) %} right({{ string_text }}, {{ length_expression }}){% endmacro %}
{% macro default__string_literal(value) %}'{{ value }}'{% endmacro %}
{% macro default__escape_single_quotes(expression) %}{{ expression | replace("'", "''") }}{% endmacro %}

{% macro default__except() %} except {% endmacro %}
{% macro default__intersect() %} intersect {% endmacro %}
{% macro default__any_value(expression) %}any_value({{ expression }}){% endmacro %}
{% macro default__bool_or(expression) %}bool_or({{ expression }}){% endmacro %}

{% macro listagg(measure, delimiter_text="','", order_by_clause=none, limit_num=none) %}
  {{ return(adapter.dispatch('listagg', 'dbt')(measure, delimiter_text, order_by_clause, limit_num)) }}
{% endmacro %}

{% macro default__equals(expr1, expr2) -%}
  ({{ expr1 }} {{ 'is not distinct from' if adapter.behavior.enable_truthy_nulls_equals_macro else '=' }} {{ expr2 }})
{%- endmacro %}

{% macro default__array_append(array, new_element) %}array_append({{ array }}, {{ new_element }}){% endmacro %}
{% macro default__array_concat(array_1, array_2) %}array_cat({{ array_1 }}, {{ array_2 }}){% endmacro %}
{% macro default__array_construct(inputs=[], data_type='integer') -%}
  array[{{ inputs | join(', ') }}]{{ '::' ~ data_type ~ '[]' if not inputs }}
{%- endmacro %}

{% macro default__split_part(string_text, delimiter_text, part_number) -%}
  split_part({{ string_text }}, {{ delimiter_text }}, {{ part_number }})
{%- endmacro %}

{% macro default__safe_cast(field, type) -%} cast({{ field }} as {{ type }}) {%- endmacro %}
{% macro default__current_timestamp_in_utc_backcompat() -%} timezone('utc', {{ current_timestamp() }}) {%- endmacro %}
{% macro default__current_timestamp() -%} now() {%- endmacro %}
{% macro default__snapshot_get_time() -%} cast({{ current_timestamp() }} as timestamp) {%- endmacro %}
{% macro default__date(year, month, day) -%} make_date({{ year }}, {{ month }}, {{ day }}) {%- endmacro %}
{% macro default__generate_series(upper_bound) -%}
  select generated_number from generate_series(1, {{ upper_bound }}) as series(generated_number)
{%- endmacro %}

{% macro default__current_timestamp_backcompat() %} cast(current_timestamp as timestamp) {% endmacro %}
{% macro default__date_trunc(datepart, date) %}date_trunc('{{ datepart }}', {{ date }}){% endmacro %}
{% macro default__last_day(date, datepart) %}{{ dbt.default_last_day(date, datepart) }}{% endmacro %}
{% macro default_last_day(date, datepart) -%}
  cast({{ dbt.dateadd('day', -1, dbt.dateadd(datepart, 1, dbt.date_trunc(datepart, date))) }} as date)
{%- endmacro %}

{% macro default__get_powers_of_two(upper_bound) %}
  {% if upper_bound <= 0 %}{{ exceptions.raise_compiler_error('the upper bound must be positive') }}{% endif %}
  {% for power in range(1, 100) if 2 ** power >= upper_bound %}{{ return(power) }}{% endfor %}
{% endmacro %}

{% macro default__get_intervals_between(start_date, end_date, datepart) %}
  {{ return(run_query('select ' ~ dbt.datediff(start_date, end_date, datepart))[0][0] if execute else 1) }}
{% endmacro %}

{% macro default__date_spine(datepart, start_date, end_date) %}
select *
from (
  select {{ dbt.dateadd(datepart, 'generated_number - 1', start_date) }} as date_{{ datepart }}
  from ({{ dbt.generate_series(dbt.get_intervals_between(start_date, end_date, datepart)) }}) as numbers
) as periods
where date_{{ datepart }} <= {{ end_date }}
{% endmacro %}

{% macro py_current_timestring() %}{{ return(modules.datetime.datetime.now().strftime('%Y%m%d%H%M%S%f')) }}{% endmacro %}
