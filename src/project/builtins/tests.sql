{# The built-in generic tests, and the SQL around any test. #}

{% macro default__test_not_null(model, column_name) -%}
select {{ '*' if should_store_failures() else column_name }} from {{ model }} where {{ column_name }} is null
{%- endmacro %}

{% macro default__test_unique(model, column_name) -%}
select {{ column_name }} as unique_field, count(*) as n_records
from {{ model }}
where {{ column_name }} is not null
group by 1
having count(*) > 1
{%- endmacro %}

{% macro default__test_accepted_values(model, column_name, values, quote=true) -%}
select {{ column_name }} as value_field, count(*) as n_records
from {{ model }}
where {{ accepted_values_violation(column_name, values, quote) }}
group by 1
{%- endmacro %}

{% macro accepted_values_violation(column_name, values, quote=true) -%}
({{ column_name }}) not in (
  {%- for value in values -%}
    {#- A quote that the user doubled, as dbt requires, still stands for one. -#}
    {{ "'" ~ (value | string | replace("''", "'") | replace("'", "''")) ~ "'" if quote else value }}{{ ', ' if not loop.last }}
  {%- endfor -%}
)
{%- endmacro %}

{% macro default__test_relationships(model, column_name, to, field) -%}
select from_field
from (select {{ column_name }} as from_field from {{ model }}) as child
where from_field is not null
  and not exists (
    select 1 from (select {{ field }} as to_field from {{ to }}) as parent where to_field = from_field
  )
{%- endmacro %}

{% macro default__get_where_subquery(relation) -%}
  {%- set where = config.get('where') -%}
  {{ return('(select * from ' ~ relation ~ ' where ' ~ where ~ ') dbt_subquery' if where else relation) }}
{%- endmacro %}

{% macro default__get_test_sql(main_sql, fail_calc, warn_if, error_if, limit) -%}
select {{ fail_calc }} as failures, {{ fail_calc }} {{ warn_if }} as should_warn, {{ fail_calc }} {{ error_if }} as should_error
from (
{{ get_limit_subquery_sql(main_sql, limit) }}
) as dbt_internal_test
{%- endmacro %}

{% macro run_main_statement(sql) %}{% call statement('main', fetch_result=true) %}{{ sql }}{% endcall %}{% endmacro %}

{% macro default__get_limit_subquery_sql(sql, limit) -%}
{{ sql }}{% if limit is not none %}
limit {{ limit }}{% endif %}
{%- endmacro %}
