use dabble::inspect::plan::{self, Operator};
use dabble::inspect::steps::Steps;

use super::{built, node};
use crate::support::Project;

const JOINED: &str = "
    === models/joined.sql
    {% set keys = [1, 2, 2] %}
    with numbers as (
        select range as n from range(4)
    ),
    wanted as (
        {% for key in keys %}
        select {{ key }} as n {{ 'union all' if not loop.last }}
        {% endfor %}
    ),
    matched as (
        select n from numbers
        join wanted using (n)
    )
    select sum(matched.n) as total from matched, numbers where numbers.n < 2";

#[test]
fn each_step_is_counted_on_its_own_line_and_a_lossy_join_is_named() {
    let project = Project::new(JOINED);
    let reader = built(&project).reader().unwrap();
    let steps = Steps::of(
        &reader.context(&reader.project().nodes[node(&reader, "joined")]).compile().unwrap(),
    );
    let lines = steps.steps.iter().map(|step| {
        let measured = steps.measure(&reader.session, step).unwrap();
        let joins = measured.joins.iter().map(|it| {
            format!(
                ", line {} drops {} and adds {}",
                it.location.as_ref().unwrap().line.unwrap(),
                it.dropped,
                it.multiplied
            )
        });
        format!(
            "{:?} on line {}: {}{}\n",
            step.name,
            step.location.as_ref().unwrap().line.unwrap(),
            measured.rows,
            joins.collect::<String>()
        )
    });
    insta::assert_snapshot!(lines.collect::<String>(), @r#"
    Some("numbers") on line 2: 4
    Some("wanted") on line 5: 3
    Some("matched") on line 10: 3, line 12 drops 2 and adds 1
    None on line 14: 1, line 14 drops 0 and adds 3
    "#);
}

#[test]
fn a_plan_has_each_operators_rows() {
    fn flat(operator: &Operator) -> Vec<(&str, u64)> {
        [(&*operator.name, operator.rows)]
            .into_iter()
            .chain(operator.inputs.iter().flat_map(flat))
            .collect()
    }
    let project = Project::new(JOINED);
    let reader = built(&project).reader().unwrap();
    let plan = plan::explain(&reader.session, "from joined").unwrap();
    assert_eq!(plan.rows, 1);
    assert!(flat(&plan).contains(&("hash join", 3)), "{plan:#?}");
}
