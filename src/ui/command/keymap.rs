//! Which keys run which commands, once the user has had their say.

use std::collections::{BTreeMap, HashMap};

use super::{Binding, bindings, key};
use crate::diagnostic::{Diagnostic, Result};

#[derive(Default)]
pub struct Keymap {
    /// By a binding's id. They last as long as the workbench, like the registry's own.
    changed: HashMap<&'static str, Vec<&'static str>>,
}

impl Keymap {
    /// `settings` give commands their keys, separated by spaces.
    pub fn new(settings: &BTreeMap<String, String>) -> Result<Self> {
        let ids = || bindings().map(|binding| binding.id);
        let name = |written: &str| {
            let unknown = || Diagnostic::error(format!("there is no key named `{written}`"));
            let key =
                key::parse(written).ok_or_else(|| unknown().hint("try `b`, `Ctrl+B` or `F5`"))?;
            Ok(&*key::name(key).leak())
        };
        let changed = settings.iter().map(|(id, keys)| {
            let unknown = || Diagnostic::error(format!("there is no command named `{id}`"));
            let id = ids().find(|known| known == id).ok_or_else(|| unknown().suggest(id, ids()))?;
            Ok((id, keys.split_whitespace().map(name).collect::<Result<_>>()?))
        });
        Ok(Self { changed: changed.collect::<Result<_>>()? })
    }

    pub fn keys(&self, binding: &Binding) -> impl Iterator<Item = &'static str> {
        let changed = self.changed.get(binding.id);
        let defaults = binding.default_keys().filter(move |_| changed.is_none());
        changed.into_iter().flatten().copied().chain(defaults)
    }

    /// The bindings that have a key, those that the user gave it first.
    pub fn bound_to(&self, name: &str) -> impl Iterator<Item = &'static Binding> {
        let among = move |is_changed| {
            bindings().filter(move |it| self.changed.contains_key(it.id) == is_changed)
        };
        among(true).chain(among(false)).filter(move |it| self.keys(it).any(|key| key == name))
    }
}
