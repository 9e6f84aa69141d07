//! Exposures and the semantic layer, which are carried along in the graph but never built.

use std::sync::Arc;

use serde_json::{Value as Json, json};

use super::properties::{Entry, Reader};
use crate::diagnostic::Result;
use crate::project::{Detail, Node, Reference, Resource, config};

impl Reader<'_> {
    pub fn exposure(&mut self, entry: &Entry<'_>) -> Result<()> {
        let owner = with_defaults(json!({"email": null, "name": null}), &entry.fields["owner"]);
        let mut fields =
            with_defaults(json!({"label": null, "maturity": null, "url": null}), &entry.fields);
        fields["owner"] = owner;
        self.consumer(
            Resource::Exposure,
            entry,
            fields,
            &config::strings(&entry.fields["depends_on"]),
            Vec::new(),
        )
    }

    pub fn semantic_model(&mut self, entry: &Entry<'_>) -> Result<()> {
        for measure in config::items(&entry.fields["measures"])
            .iter()
            .filter(|measure| measure["create_metric"] == true)
        {
            let name = config::text(&measure["name"]);
            let fields = json!({
                "name": name,
                "label": measure.get("label").unwrap_or(&measure["name"]),
                "description": measure["description"],
                "type": "simple",
                "type_params": {"measure": name, "expr": name},
            });
            self.metric(&Entry { yaml: entry.yaml, name, fields })?;
        }
        let model = config::strings(&entry.fields["model"]);
        self.consumer(Resource::SemanticModel, entry, entry.fields.clone(), &model, Vec::new())
    }

    pub fn metric(&mut self, entry: &Entry<'_>) -> Result<()> {
        let unset = json!({
            "measure": null, "numerator": null, "denominator": null, "expr": null, "window": null,
            "grain_to_date": null, "metrics": [], "conversion_type_params": null, "cumulative_type_params": null,
        });
        let mut parameters = with_defaults(unset, &entry.fields["type_params"]);
        let metric = json!({
            "name": null,
            "filter": null,
            "alias": null,
            "offset_window": null,
            "offset_to_grain": null,
        });
        let measure = json!({
            "name": null,
            "filter": null,
            "alias": null,
            "join_to_timespine": false,
            "fill_nulls_with": null,
        });
        for (key, shape) in
            [("measure", &measure), ("numerator", &metric), ("denominator", &metric)]
        {
            parameters[key] = input(shape, &parameters[key]);
        }
        parameters["metrics"] =
            config::items(&parameters["metrics"]).iter().map(|used| input(&metric, used)).collect();

        for path in ["/window", "/cumulative_type_params/window"] {
            parameters.pointer_mut(path).into_iter().for_each(|written| *written = window(written));
        }

        let name = |input: &Json| input.as_str().or(input["name"].as_str()).map(str::to_owned);
        let conversion = &parameters["conversion_type_params"];
        let measures = [
            &parameters["measure"],
            &conversion["base_measure"],
            &conversion["conversion_measure"],
        ];
        let metrics = [&parameters["numerator"], &parameters["denominator"]].into_iter();
        let references = (measures.into_iter().filter_map(name).map(Reference::Measure))
            .chain(
                metrics
                    .chain(config::items(&parameters["metrics"]))
                    .filter_map(name)
                    .map(Reference::Metric),
            )
            .collect();
        let mut fields = entry.fields.clone();
        fields["filter"] = filter(&entry.fields["filter"]);
        fields["type_params"] = parameters;
        self.consumer(Resource::Metric, entry, fields, &[], references)
    }

    pub fn saved_query(&mut self, entry: &Entry<'_>) -> Result<()> {
        let metrics = config::strings(&entry.fields["query_params"]["metrics"])
            .into_iter()
            .map(Reference::Metric);
        self.consumer(Resource::SavedQuery, entry, entry.fields.clone(), &[], metrics.collect())
    }

    fn consumer(
        &mut self,
        resource: Resource,
        entry: &Entry<'_>,
        fields: Json,
        calls: &[String],
        references: Vec<Reference>,
    ) -> Result<()> {
        let mut node = Node::new(resource, &entry.name, self.file, entry.yaml.line);
        node.references = [self.references_in(&node, calls)?, references].concat();
        node.properties = Arc::new(self.properties(entry, [].iter())?);
        let mut fields = fields.as_object().cloned().unwrap_or_default();
        fields.retain(|key, _| {
            !["config", "depends_on", "description", "meta", "tags"].contains(&key.as_str())
        });
        node.detail = Detail::Fields(Arc::new(fields));
        self.add(node, &entry.config(&["meta", "tags", "group"]));
        Ok(())
    }
}

fn with_defaults(mut defaults: Json, given: &Json) -> Json {
    for (key, value) in given.as_object().into_iter().flatten() {
        defaults[key] = value.clone();
    }
    defaults
}

/// A metric's input in full, whether it was written as a name or as a mapping.
fn input(shape: &Json, written: &Json) -> Json {
    match written {
        Json::Null => Json::Null,
        Json::String(name) => with_defaults(shape.clone(), &json!({"name": name})),
        _ => with_defaults(
            with_defaults(shape.clone(), written),
            &json!({"filter": filter(&written["filter"])}),
        ),
    }
}

/// `30 days` as a count and a unit.
fn window(written: &Json) -> Json {
    let parts = written.as_str().and_then(|text| text.split_once(' '));
    let parsed = parts.and_then(|(count, unit)| {
        Some(
            json!({"count": count.parse::<u64>().ok()?, "granularity": unit.trim_end_matches('s')}),
        )
    });
    parsed.unwrap_or_else(|| written.clone())
}

fn filter(written: &Json) -> Json {
    let filters: Vec<_> =
        config::items(written).iter().map(|sql| json!({"where_sql_template": sql})).collect();
    if filters.is_empty() { Json::Null } else { json!({"where_filters": filters}) }
}
