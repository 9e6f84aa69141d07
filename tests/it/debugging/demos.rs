//! Every way of looking, on every model of each demo.

use dabble::inspect::chart::{Chart, Wish};
use dabble::inspect::diff::Diff;
use dabble::inspect::lineage::Lineage;
use dabble::inspect::profile::Profile;
use dabble::inspect::steps::Steps;
use dabble::inspect::trace::Tracer;
use dabble::inspect::{Arrangement, Reader, diff, plan};
use dabble::project::{NodeIndex, Resource};

use super::opened;
use crate::support::Project;

fn examine(reader: &Reader, index: NodeIndex) {
    let (nodes, session) = (&reader.project().nodes, &reader.session);
    let (node, name) = (&nodes[index], &nodes[index].name);
    let stored = diff::stored(reader, index).unwrap();
    let total = stored.count(session, &Arrangement::default()).unwrap();
    assert!(Diff::pending(reader, index, &[]).unwrap().is_empty(), "{name}");

    let steps = Steps::of(&reader.context(node).compile().unwrap());
    let counts: Vec<_> =
        steps.steps.iter().map(|it| steps.measure(session, it).unwrap().rows).collect();
    assert_eq!(counts.last(), Some(&total), "{name}");
    assert_eq!(
        plan::explain(session, reader.rows_of(node).unwrap().sql()).unwrap().rows,
        total,
        "{name}"
    );
    let chart = Chart::of(session, stored.sql(), &stored.columns, Wish::default()).unwrap();
    assert!(!chart.series.is_empty(), "{name}");

    let mut lineage = Lineage::new(reader);
    for column in &stored.columns {
        assert_eq!(Profile::of(session, stored.sql(), column).unwrap().rows, total);
        let start = lineage.column(index, &column.name).unwrap();
        assert!(
            lineage.upstream(&start).unwrap().iter().all(|link| !link.is_unknown),
            "{name}.{}",
            column.name
        );
    }

    let row = &stored.page(session, &Arrangement::default(), 0, 1).unwrap()[0];
    let leads = Tracer::new(reader)
        .unwrap()
        .trace(index, &stored.columns, row, &stored.columns[0].name)
        .unwrap();
    assert!(leads.iter().all(|lead| lead.rows > 0), "{name}: {leads:#?}");
    assert!(nodes[leads.last().unwrap().node].code.is_none(), "{name}: {leads:#?}");
}

#[test]
fn each_works_on_each_model() {
    for demo in ["shop", "github"] {
        let project = Project::empty();
        project.ok(&format!("demo {demo} ."));
        let reader = opened(&project.dir(), &format!("{demo}.duckdb")).reader().unwrap();
        let models: Vec<_> =
            reader.project().indices(|node| node.resource == Resource::Model).collect();
        assert!(models.len() > 3);
        models.into_iter().for_each(|index| examine(&reader, index));
    }
}
