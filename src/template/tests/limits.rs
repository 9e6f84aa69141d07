//! Runaway and malformed templates end in an error, never in a crash.

use std::sync::atomic::{AtomicUsize, Ordering};

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::*;

#[test]
fn excess_is_refused() {
    let cycles = "{% set a, b = [], [] %}{% do a.append(a), b.append(b) %}{{ a == b }}";
    for (text, expected) in [
        ("{{ 'x' * 10 ** 12 }}".to_owned(), "longer than"),
        ("{{ [0] * 10 ** 12 }}".to_owned(), "more than"),
        ("{{ '%.70000f' % 1 }}".to_owned(), "precision"),
        ("{{ 'x'.ljust(10 ** 12) }}".to_owned(), "longer than"),
        ("{{ 9 ** (9 ** 9) }}".to_owned(), "128 bits"),
        (
            "{% set s = 'x' * 10 ** 6 %}{% for _ in s %}{{ s }}{% endfor %}".to_owned(),
            "longer than",
        ),
        (cycles.to_owned(), "too deeply"),
        (format!("{{{{ {}1 }}}}", "not ".repeat(100_000)), "operators"),
        (format!("{{{{ {}1 }}}}", "(".repeat(4_000)), "recursion"),
        (format!("{{% for {}", "(".repeat(100_000)), "operators"),
        (format!("{{% if a %}}{}{{% endif %}}", "{% elif a %}".repeat(6_000)), "`elif`s"),
    ] {
        let message = render(&text).unwrap_err().message;
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn the_stack_holds_what_is_allowed() {
    let nested = "{% set ns = namespace(x=0) %}{% for _ in range(50000) %}\
        {% set ns.x = [{'a': (ns.x,)}] %}{% endfor %}{{ (ns.x | string)[:6] }}";
    for (text, expected) in [
        (nested.to_owned(), "[{'a':"),
        (format!("{{{{ {}1 }}}}", "-".repeat(9_990)), "1"),
        (format!("{{{{ 0{} }}}}", "+1".repeat(4_990)), "4990"),
        (format!("{{% if a %}}{}{{% else %}}x{{% endif %}}", "{% elif a %}".repeat(5_000)), "x"),
    ] {
        assert_eq!(render(&text).unwrap(), expected);
    }
}

#[test]
fn an_endless_loop_can_be_cancelled() {
    struct Impatient(AtomicUsize);
    impl Scope for Impatient {
        fn lookup(self: Arc<Self>, _: &str) -> Option<Value> {
            None
        }

        fn cancelled(&self) -> bool {
            self.0.fetch_add(1, Ordering::Relaxed) > 100
        }
    }
    let scope: Arc<dyn Scope> = Arc::new(Impatient(AtomicUsize::new(0)));
    let endless = template("{% for _ in modules.itertools.count() %}{% endfor %}");
    assert_eq!(endless.render(&scope, Mode::Run).unwrap_err().message, "cancelled");
}

const FRAGMENTS: &str = "{{ }} {% %} {%- -%} {# #} ( ) [ ] { } , : . | + - * ** ~ = < ' \\ é \
    \r 1 x if else endif for in endfor set endset do call endcall macro endmacro test raw endraw break \
    self loop not is pair result";

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_text_panics(
        opener in select(&["", "{{ ", "{% "][..]),
        parts in prop::collection::vec(select(FRAGMENTS.split(' ').collect::<Vec<_>>()), 0..12),
        closer in select(&["", " }}", " %}"][..]),
    ) {
        let text = [opener, &parts.join(" "), closer].concat();
        _ = blocks(&"a.sql".into(), &text);
        _ = template(&text).render_mapped(&scope(), Mode::Parse);
    }
}
