//! `init`.

use std::path::Path;

use super::{Client, Outcome};
use crate::cli::{Exit, setup};
use crate::demo;
use crate::engine::headless::Verb;
use crate::project::select::Selection;

impl Client<'_> {
    pub fn init(&self, dir: Option<&Path>) -> Outcome {
        if let Some(data) = dir.filter(|argument| demo::is_data(argument)) {
            return self.init_from(&data.to_string_lossy());
        }
        let dir = dir.or(self.global.project_dir.as_deref());
        let name = demo::init(dir.unwrap_or(Path::new(".")))?;
        let enter = dir.map(|dir| format!("cd {} && ", shell_word(dir))).unwrap_or_default();
        self.printer.info(&format!("Started the project `{name}`. Open it with: {enter}dabble"));
        Ok(Exit::Success)
    }

    /// Loads the data, and then writes and builds a model of what landed.
    fn init_from(&self, data: &str) -> Outcome {
        let dir = self.global.project_dir.as_deref().unwrap_or(Path::new("."));
        let name = demo::init_from(dir, data)?;
        setup::load_dot_env(self.global)?;
        self.printer.info(&format!("it is declared in sources/{name}.yml"));
        let only = |pattern| Selection { select: vec![pattern], ..Selection::default() };
        let (options, settings) = self.options("build")?;

        let engine = self.open_with(options.clone(), &settings)?;
        let loaded = engine.run(Verb::Ingest, &only(format!("source:{name}")))?;
        let exit = self.conclude(&engine, &loaded);
        let (Exit::Success, [load]) = (&exit, &loaded[..]) else {
            self.printer.info(&format!("Correct sources/{name}.yml, and run this command again"));
            return Ok(exit);
        };
        let [model, yaml] = engine.write_staging_model(&load.node)?;
        self.printer.info(&format!("wrote {model} and {yaml}"));

        let engine = self.open_with(options, &settings)?;
        let exit =
            self.conclude(&engine, &engine.run(Verb::Build, &only(format!("path:{model}")))?);
        self.printer.info("Open the project with: dabble");
        Ok(exit)
    }
}

/// A path as a shell must be given it.
fn shell_word(path: &Path) -> String {
    let text = path.to_string_lossy();
    shlex::try_quote(&text).unwrap_or_default().into_owned()
}
