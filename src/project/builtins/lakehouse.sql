{# The built-in operations that are also of use in hooks. #}

{% macro optimize_table(relation, where=none) %}
  {%- if execute %}{% do adapter.optimize_table(relation, where) %}{% endif -%}
{% endmacro %}

{% macro use_vcluster(vcluster) %}
  {%- if execute %}{% do adapter.use_vcluster(vcluster) %}{% endif -%}
{% endmacro %}
