{% macro pair(a, b=a ~ '!') %}{{ a }}/{{ b }}{% endmacro %}
{% macro rest(a) %}{{ a }} {{ varargs }} {{ kwargs }}{% endmacro %}
{% macro popped() %}{{ kwargs.pop('x', 0) }}{{ kwargs }}{% endmacro %}
{% macro typed(a: int, b: Dict[str, int] = {'k': 1}) %}{{ a }}{{ b }}{% endmacro %}
{% macro same(x) %}ignored{{ return(x) }}{% endmacro %}
{% macro first_odd(xs) %}{% for x in xs %}{% set s %}{% if x is odd: %}{% do return(x) %}{% endif %}{% endset %}{% endfor %}{% endmacro %}
{% macro grow(xs) %}{% do xs.append(xs | length) %}{% endmacro %}
{% macro fresh(xs=[]) %}{% do xs.append(1) %}{{ xs }}{% endmacro %}
{% macro factorial(n) %}{{ return(1 if n < 2 else n * factorial(n - 1)) }}{% endmacro %}
{% macro endless() %}{{ endless() }}{% endmacro %}
{% macro wrap(open='(') %}{{ open }}{{ caller() if caller else '-' }}){% endmacro %}
{% macro each(xs) %}{% for x in xs %}{{ caller(x) }}{% endfor %}{% endmacro %}
{% macro sees_local() %}{{ local is defined }}{% endmacro %}
{% macro shout(match) %}{{ return(match.group(0) | upper) }}{% endmacro %}
{% macro inner() %}
{{ missing.name }}{% endmacro %}
{% macro outer() %}{{ inner() }}{% endmacro %}
{% test positive(model, column_name) %}{{ model }}.{{ column_name }} > 0{% endtest %}
{% materialization thing, adapter='duckdb', supported_languages=['sql'] %}built{% endmaterialization %}
