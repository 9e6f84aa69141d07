//! `unit_tests:`

use std::sync::Arc;

use serde_json::Value as Json;

use super::properties::{Entry, Reader};
use crate::diagnostic::{Diagnostic, Result};
use crate::project::node::Properties;
use crate::project::{Detail, Node, Reference, Resource, UnitTest, config};

impl Reader<'_> {
    pub fn unit_test(&mut self, entry: &Entry<'_>) -> Result<()> {
        let missing =
            |key| Diagnostic::error(format!("the unit test `{}` has no `{key}`", entry.name));
        let model = entry.text("model").ok_or_else(|| missing("model"))?;
        let expect = entry.fields.get("expect").ok_or_else(|| missing("expect"))?.clone();

        let mut node = Node::new(Resource::UnitTest, &entry.name, self.file, entry.yaml.line);
        node.id = format!("unit_test.{}.{model}.{}", self.file.package, entry.name).into();
        node.fqn.insert(node.fqn.len() - 1, model.clone());
        node.properties = Arc::new(self.properties(entry, [].iter())?);
        node.references.push(Reference::model(&model, None));
        node.detail = Detail::UnitTest(Arc::new(UnitTest {
            given: config::items(&entry.fields["given"]).to_vec(),
            expect,
            overrides: entry.fields["overrides"].clone(),
            versions: entry.fields["versions"].clone(),
        }));
        self.add(node, &entry.config(&[]));
        Ok(())
    }
}

impl Node {
    /// This unit test as it applies to one version of its model, if it does.
    pub(in crate::project) fn for_version(&self, version: &Json) -> Option<Self> {
        let Detail::UnitTest(test) = &self.detail else { return None };
        let name = config::text(version);
        let is_listed = |key: &str| config::strings(&test.versions[key]).contains(&name);
        let applies =
            (test.versions["include"].is_null() || is_listed("include")) && !is_listed("exclude");
        applies.then(|| Self {
            id: format!("{}_v{name}", self.id).into(),
            references: self
                .references
                .iter()
                .map(|model| Reference::model(model.name(), Some(version)))
                .collect(),
            properties: Arc::new(Properties {
                version: Some(version.clone()),
                ..Properties::clone(&self.properties)
            }),
            ..self.clone()
        })
    }
}
