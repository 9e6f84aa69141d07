{# Rounds half up, to the same digits on every engine. The first cast takes the noise out of a float. #}
{% macro rounded(number, digits) -%}
    cast(cast({{ number }} as decimal(18, 8)) as decimal(12, {{ digits }}))
{%- endmacro %}
