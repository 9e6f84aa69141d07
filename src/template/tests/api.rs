//! What the rest of the program relies on: places, modes, blocks and conversions.

use serde_json::json;

use super::*;

#[test]
fn text_without_jinja_is_untouched() {
    assert_eq!(render("a { b\r\n").unwrap(), "a { b\r\n");
    assert_eq!(render("a\r\n{{ 'b\\\nc' }}\r\n").unwrap(), "a\nbc");
}

#[test]
fn a_host_object_prints_its_own_way() {
    let text = "{{ relation }} {{ relation ~ '' }} {{ [relation] | join }} {{ relation | lower }} \
        {{ '%s' % relation }} {{ '{}'.format(relation) }} {{ relation | trim | replace('o', '') }} \
        {{ relation is mapping }} {{ relation.get('schema') }} {{ tojson([relation]) }}";
    let expected = "Main.orders Main.orders Main.orders main.orders Main.orders Main.orders \
        Main.rders True Main [\"Main.orders\"]";
    assert_eq!(render(text).unwrap(), expected);
}

#[test]
fn parsing_forgives_only_what_the_template_left_undefined() {
    let parse = |text| template(text).render(&scope(), Mode::Parse);
    let text = "{{ a.b[0](1).c[1:] }}{{ none.x() }}{% call wrap() %}{{ a.b }}{% endcall %}";
    assert_eq!(parse(text).unwrap(), "()");
    assert_eq!(parse("{{ shout([][0]) }}").unwrap(), "");
    assert_eq!(parse("{{ inner() }}").unwrap_err().message, "`missing` is undefined");
}

#[test]
fn errors_have_places() {
    for (text, expected) in [
        ("a\n  {{ result.nothing.deeper }}", "model.sql:2:6: `result.nothing` is undefined"),
        ("{% do 1 %}é {{ fail('no') }}", "model.sql:1:16: no (retry)"),
        ("{% call wrap() %}\n{{ a.b }}{% endcall %}", "model.sql:2:4: `a` is undefined"),
        ("{{ 1 | trm }}", "model.sql:1:8: there is no filter `trm` (did you mean `trim`?)"),
        ("\n{{ a b }}", "model.sql:2:6: invalid Jinja: unexpected name, expected `}}`"),
        ("{{ ref('a' }}\nit's", "model.sql:1:12: invalid Jinja: unexpected `}`, expected `,`"),
        ("{% fi %}", "model.sql:1:4: invalid Jinja: unknown tag fi"),
        (
            "{% if a %}\nb",
            "model.sql:1:4: invalid Jinja: this `if` is never closed (end it with `{% endif %}`)",
        ),
        (
            "{% for a in b %}\n{% endif %}",
            "model.sql:2:4: invalid Jinja: unexpected `endif`: the `for` on line 1 is still open",
        ),
    ] {
        assert_eq!(render(text).unwrap_err().to_string(), expected);
    }
}

#[test]
fn an_error_in_a_macro_lists_the_frames() {
    let notes = ["in macro `inner` (prelude.sql:16)", "in macro `outer` (prelude.sql:17)"];
    let called = call(&scope().lookup("outer").unwrap(), &[], &[]);
    for (problem, place) in [
        (render("\n{{ outer() }}").unwrap_err(), "model.sql:2:4"),
        (render("{{ invoke(outer) }}").unwrap_err(), "model.sql:1:4"),
        (called.unwrap_err(), "prelude.sql:16:4"),
    ] {
        assert_eq!(problem.location.unwrap().to_string(), place);
        assert_eq!(problem.notes, notes);
    }
}

#[test]
fn output_maps_back_to_its_source() {
    let text = "{% do 1 %}{% set s %}hidden{% endset -%}\r\nselect {{ pair('x') }},\n  é b";
    let (output, map) = template(text).render_mapped(&scope(), Mode::Run).unwrap();
    let place = |part| map.locate(output.find(part).unwrap()).unwrap().to_string();
    assert_eq!(["lect", "x!", "b"].map(place), ["model.sql:2:3", "model.sql:2:8", "model.sql:3:5"]);
}

#[test]
fn native_rendering_follows_dbt() {
    let native = |text| template(text).render_native(&scope(), Mode::Run).map(|it| to_json(&it));
    for (text, expected) in [
        ("1\n", json!("1")),
        ("{{ 1 }}", json!("1")),
        ("{{ same('1') }}", json!("1")),
        ("{{ same([1]) }}", json!([1])),
        ("{{ same(1) == 1 }}", json!(true)),
        ("{{ same(1) }} ", json!("1 ")),
        ("{{ same(1) | as_text }}", json!("1")),
        ("{{ 'True' | as_bool }}", json!(true)),
        ("{{ true if missing else false | as_bool }}", json!(false)),
        ("{% if true %}{{ '-1.5' | as_number }}{% endif %}", json!(-1.5)),
        ("{{ \"{'a': [None]}\" | as_native }}", json!({"a": [null]})),
        ("{{ '007' | as_native }}", json!("007")),
    ] {
        assert_eq!(native(text).unwrap(), expected, "{text}");
    }
    assert!(native("{{ 'true' | as_bool }}").is_err());
    assert!(native("{{ 'True' | as_number }}").is_err());
}

#[test]
fn expressions_evaluate_to_values() {
    let evaluate = |text| Template::evaluate("a.yml".into(), 7, text, &scope(), Mode::Run);
    assert_eq!(to_json(&evaluate("{'a': {'b': 1}}").unwrap()), json!({"a": {"b": 1}}));
    assert_eq!(evaluate("a.b").unwrap_err().to_string(), "a.yml:7: `a` is undefined");
    assert!(evaluate("1 }}{{ 2").is_err());
}

#[test]
fn blocks_are_found_amid_anything() {
    let found = |file: &str, text: &str| -> Result<Vec<_>> {
        let describe = |it: &Block| format!("{} {} {}:{}", it.name, it.line, it.body_line, it.body);
        Ok(blocks(&file.into(), text)?.iter().map(describe).collect())
    };
    let code = "it's {# {% macro no() %} #} {% raw %}{% macro no() %}{% endraw %}\n\
        {%- macro a(x='%}') -%}\n {{ '{% endmacro %}' }}\n{%- endmacro %}\n\
        {% materialization m, default %}b{% endmaterialization %}\
        {% snapshot s %}{{ ' {% endsnapshot %}";
    let expected =
        ["a 2 3:{{ '{% endmacro %}' }}", "materialization_m_default 5 5:b", "s 5 5:{{ ' "];
    assert_eq!(found("a.sql", code).unwrap(), expected);
    let prose = "{% macro example() %} {{ it's\n{% docs d %}{{ won't parse{% enddocs %} {%";
    assert_eq!(found("a.md", prose).unwrap(), ["d 2 2:{{ won't parse"]);
    let unclosed = found("a.sql", "\n{% macro a() %}{% macro b() %}{% endmacro %}").unwrap_err();
    assert_eq!(
        unclosed.to_string(),
        "a.sql:2: macro `a` is never closed (end it with `{% endmacro %}`)"
    );
}

#[test]
fn a_table_prints_through_the_host() {
    let printed = render("{{ result.print_table(max_rows=2) }}").unwrap_err().message;
    let expected = [
        "|  id | name | price |",
        "| --- | ---- | ----- |",
        "|   1 | a    |  1.50 |",
        "|   2 | b    |       |",
        "| ... | ...  |   ... |",
    ];
    assert_eq!(printed, expected.join("\n"));
}
