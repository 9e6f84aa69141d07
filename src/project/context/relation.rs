//! dbt's `Relation`, as templates use it.

use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

use super::adapter::Adapter;
use super::base::unknown_method;
use crate::diagnostic::{Diagnostic, Result};
use crate::template::{
    self, Args, DynObject, Enumerator, Error, Object, State, Value, dict, function, raise,
};
use crate::warehouse::{Parts, Relation, RelationKind, quote_identifier};

pub const ALIAS_MARK: &str = " /* alias */ ";

#[derive(Clone, Debug, PartialEq)]
pub struct RelationValue {
    pub relation: Relation,
    /// dbt's relation type: `table`, `view`, `cte`, ...
    pub kind: Option<String>,
    pub included: Parts<bool>,
    /// SQL to read instead, such as a file's path.
    pub external: Option<String>,
    /// Printing it gives a subquery with this condition.
    pub filter: Option<String>,
    /// That subquery is given the relation's name, behind [`ALIAS_MARK`].
    pub is_aliased: bool,
}

impl RelationValue {
    pub fn new(relation: Relation, kind: Option<RelationKind>) -> Self {
        let kind = kind.map(|kind| kind.as_str().to_owned());
        Self {
            relation,
            kind,
            included: [true; 3],
            external: None,
            filter: None,
            is_aliased: false,
        }
    }

    /// Stands for a common table expression.
    pub fn cte(name: &str) -> Self {
        let relation = Relation { quoted: [false; 3], ..Relation::new("", "", name) };
        Self { kind: Some("cte".to_owned()), ..Self::new(relation, None) }
    }

    pub fn from_value(value: &Value) -> Result<Self> {
        value.downcast_object_ref::<Self>().cloned().ok_or_else(|| {
            Diagnostic::error(format!(
                "expected a relation, but got `{}`",
                template::to_text(value)
            ))
            .hint("pass what ref(), source() or api.Relation.create() gives")
        })
    }

    /// The name alone, with no filter around it.
    pub fn name(&self) -> String {
        self.external.clone().unwrap_or_else(|| {
            let mut shown = self.relation.clone();
            shown
                .parts
                .iter_mut()
                .zip(self.included)
                .filter(|(_, included)| !included)
                .for_each(|(part, _)| part.clear());
            shown.to_string()
        })
    }

    fn is(&self, kind: &str) -> Value {
        (self.kind.as_deref() == Some(kind)).into()
    }

    /// Applies the `database`, `schema` and `identifier` that `given` has.
    fn with_path(mut self, given: impl Fn(usize, &str) -> Option<Value>) -> Self {
        for (index, name) in Relation::PART_NAMES.iter().enumerate() {
            if let Some(part) = given(index, name) {
                self.relation.parts[index] =
                    if part.is_none() { String::new() } else { template::to_text(&part) };
            }
        }
        self
    }

    /// Applies keyword arguments such as `type` and `quote_policy`.
    fn with_options(mut self, args: &Args, type_position: usize) -> Self {
        let named = |name| args.named.get(name).cloned().unwrap_or_default();
        if let Some(kind) = args.given(type_position, "type") {
            self.kind = (!kind.is_none()).then(|| template::to_text(&kind));
        }
        self.relation.quoted = policy(self.relation.quoted, keys_of(named("quote_policy")));
        self.included = policy(self.included, keys_of(named("include_policy")));
        self.with_path(keys_of(named("path")))
    }

    fn method(&self, state: &State, method: &str, args: &Args) -> Result<Value> {
        let mut new = self.clone();
        let given = |index, name: &str| args.given(index, name);
        match method {
            "render" => return Ok(self.name().into()),
            "render_limited" => return Ok(self.to_string().into()),
            "to_dict" => {
                let relation = Arc::new(new);
                let keys = ["path", "type", "include_policy", "quote_policy", "external"];
                return Ok(dict(keys.map(|key| (key, relation.get_value(&key.into()).into()))));
            }
            "get" => {
                let found = Arc::new(new).get_value(&args.required(0, "key")?);
                return Ok(found.or(args.get(1, "default")).unwrap_or(Value::from(())));
            }
            "matches" => {
                return Ok((new.with_path(given).relation.key() == self.relation.key()).into());
            }
            "include" => new.included = policy(new.included, given),
            "quote" => new.relation.quoted = policy(new.relation.quoted, given),
            "incorporate" => new = new.with_options(args, usize::MAX),
            "replace_path" => new = new.with_path(given),
            "without_identifier" => new.relation.parts[2].clear(),
            "information_schema" | "information_schema_only" => {
                let view = args.optional_text(0, "view_name").unwrap_or_default();
                let own = Relation::new(self.relation.database(), "information_schema", &view);
                let adapter =
                    state.lookup("adapter").and_then(|it| it.downcast_object::<Adapter>());
                let dialect = adapter.map(|adapter| adapter.0.globals.target().warehouse.dialect());
                let home = dialect.and_then(|dialect| dialect.information_schema_home);
                let real = Relation::new(home.unwrap_or(own.database()), own.schema(), &view);
                let real = Relation {
                    quoted: [home.is_none() && self.relation.quoted[0], false, false],
                    ..real
                };
                new = Self {
                    external: Some(real.to_string()),
                    ..Self::new(own, Some(RelationKind::View))
                };
            }
            _ => return Err(unknown_method("relation", method)),
        }
        Ok(new.into())
    }
}

fn keys_of(mapping: Value) -> impl Fn(usize, &str) -> Option<Value> {
    move |_, name| mapping.get_attr(name).ok().filter(|value| !value.is_undefined())
}

fn policy(old: Parts<bool>, given: impl Fn(usize, &str) -> Option<Value>) -> Parts<bool> {
    let part = |index| given(index, Relation::PART_NAMES[index]).filter(|value| !value.is_none());
    std::array::from_fn(|index| part(index).map_or(old[index], |value| value.is_true()))
}

/// `api.Relation`
pub fn class() -> Value {
    let create = function("create", |args| {
        let blank = RelationValue::new(Relation::new("", "", ""), None);
        Ok(blank.with_path(|index, name| args.given(index, name)).with_options(&args, 3).into())
    });
    dict([("create", create), ("Table", "table".into()), ("View", "view".into())])
}

impl From<RelationValue> for Value {
    fn from(relation: RelationValue) -> Self {
        Self::from_object(relation)
    }
}

impl fmt::Display for RelationValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.filter {
            Some(filter) => {
                write!(f, "(select * from {} where {filter})", self.name())?;
                let alias = quote_identifier(self.relation.identifier());
                if self.is_aliased { write!(f, "{ALIAS_MARK}{alias}") } else { Ok(()) }
            }
            None => f.write_str(&self.name()),
        }
    }
}

impl Object for RelationValue {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let part = |index: usize| {
            Value::from(Some(self.relation.parts[index].as_str()).filter(|part| !part.is_empty()))
        };
        let by_part = |value: &dyn Fn(usize) -> Value| {
            dict((0..3).map(|index| (Relation::PART_NAMES[index], value(index))))
        };
        Some(match key.as_str()? {
            "database" => part(0),
            "schema" => part(1),
            "identifier" | "name" | "table" => part(2),
            "type" => self.kind.clone().into(),
            "is_table" => self.is("table"),
            "is_view" => self.is("view"),
            "is_cte" => self.is("cte"),
            "is_materialized_view" => self.is("materialized_view"),
            // dbt-duckdb declares neither of any type.
            "can_be_renamed" | "can_be_replaced" => false.into(),
            "external" => self.external.clone().into(),
            "path" => by_part(&part),
            "quote_policy" => by_part(&|index| self.relation.quoted[index].into()),
            "include_policy" => by_part(&|index| self.included[index].into()),
            "metadata" => dict([("type", Value::from("DuckDBRelation"))]),
            _ => return None,
        })
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Str(&["path", "type", "quote_policy", "include_policy"])
    }

    fn call_method(
        self: &Arc<Self>,
        state: &mut State<'_, '_>,
        method: &str,
        args: &[Value],
    ) -> Result<Value, Error> {
        self.method(state, method, &Args::new(method, args)).map_err(raise)
    }

    fn custom_cmp(self: &Arc<Self>, other: &DynObject) -> Option<Ordering> {
        Some(self.to_string().cmp(&other.downcast_ref::<Self>()?.to_string()))
    }

    fn render(self: &Arc<Self>, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&**self, f)
    }
}
