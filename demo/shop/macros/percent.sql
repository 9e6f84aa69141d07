{# A share in per cent. It is null when there is no whole. #}
{% macro percent(part, whole) -%}
    {% set share -%}
        100.0 * {{ part }} / nullif({{ whole }}, 0)
    {%- endset -%}
    {{ rounded(share, 1) }}
{%- endmacro %}
