{# Indexes and grants. What an engine lacks is left out here; loading the project has said so. #}

{% macro duckdb__get_create_index_sql(relation, index_dict) -%}
  {%- if index_dict.get('type', '') | lower not in ['bloomfilter', 'inverted', 'vector'] -%}
    {{ index_statement(relation, index_dict, '', index_columns(index_dict) | join(', ')) }}
  {%- endif -%}
{%- endmacro %}

{% macro trino__get_create_index_sql(relation, index_dict) %}{% endmacro %}

{% macro postgres__get_create_index_sql(relation, index_dict) -%}
  {%- set method, columns = index_dict.get('type', 'btree') | lower, index_columns(index_dict) -%}
  {%- if method in ['bloomfilter', 'inverted'] -%}
    {%- for column in columns -%}
      {%- set type_name = run_query('select typname from pg_type where oid = pg_typeof((select ' ~ column ~ ' from ' ~ relation ~ ' limit 0))')[0][0] -%}
      {%- if method == 'bloomfilter' -%}
        {%- set operators = 'text' if type_name == 'varchar' else type_name -%}
        {{ index_statement(relation, {}, 'using brin', column ~ ' ' ~ operators ~ '_bloom_ops') }};
      {%- elif type_name in ['text', 'varchar', 'bpchar'] -%}
        {{ index_statement(relation, {}, 'using gin', "to_tsvector('simple', " ~ column ~ ')') }};
      {%- else -%}
        {{ index_statement(relation, {}, 'using gin', column) }};
      {%- endif -%}
    {%- endfor -%}
  {%- elif method != 'vector' -%}
    {{ index_statement(relation, index_dict, 'using ' ~ method, columns | join(', ')) }}
  {%- endif -%}
{%- endmacro %}

{% macro index_columns(index_dict) %}
  {{ return([index_dict['columns']] if index_dict['columns'] is string else index_dict['columns']) }}
{% endmacro %}

{# The name is new each time, as the old table's indexes stand while the new one is filled. #}
{% macro index_statement(relation, index_dict, method, keys) -%}
  create {{ 'unique' if index_dict.get('unique') }} index
  "{{ local_md5(relation ~ index_dict ~ method ~ keys ~ py_current_timestring()) }}"
  on {{ relation }} {{ method }} ({{ keys }})
{%- endmacro %}

{# Leaves others exactly the privileges that are configured. #}
{% macro postgres__apply_grants(relation, grant_config, should_revoke=true) %}
  {%- if not grant_config %}{{ return('') }}{% endif -%}
  {%- set wanted = [] -%}
  {%- for privilege, grantees in grant_config.items() -%}
    {%- for grantee in ([grantees] if grantees is string else grantees or []) -%}
      {%- set name = grantee[1:-1] if grantee.startswith('"') else grantee | lower -%}
      {%- do wanted.append([privilege | trim('+') | lower, name]) -%}
    {%- endfor -%}
  {%- endfor -%}
  {%- set held = [] -%}
  {%- for privilege, grantee in run_query(
    "select lower(privilege_type), case grantee when 0 then 'public' else pg_get_userbyid(grantee) end
    from pg_class, aclexplode(relacl) where grantee <> relowner
      and oid = " ~ string_literal(escape_single_quotes(relation.render())) ~ "::regclass") -%}
    {%- do held.append([privilege, grantee]) -%}
  {%- endfor -%}
  {%- for privilege, grantee in held if [privilege, grantee] not in wanted -%}
    {%- do run_query('revoke ' ~ privilege ~ ' on ' ~ relation.render() ~ ' from ' ~ get_quoted_csv([grantee])) -%}
  {%- endfor -%}
  {%- for privilege, grantee in wanted if [privilege, grantee] not in held -%}
    {%- do run_query('grant ' ~ privilege ~ ' on ' ~ relation.render() ~ ' to ' ~ get_quoted_csv([grantee])) -%}
  {%- endfor -%}
{% endmacro %}
