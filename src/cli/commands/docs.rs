//! `docs generate` and `docs serve`.

use super::{Client, Outcome};
use crate::engine::headless::{DocsSettings, serve_docs};

impl Client<'_> {
    pub(super) fn generate_docs(&self, settings: DocsSettings) -> Outcome {
        let (paths, results) =
            self.open("generate")?.generate_docs(&self.flags.selection, settings)?;
        paths.iter().for_each(|path| self.printer.info(&format!("wrote {}", path.display())));
        Ok(self.conclude_compiling(&results))
    }

    /// Ends only by a signal.
    pub(super) fn serve_docs(&self, port: u16) -> Outcome {
        let server = serve_docs(self.options("serve")?.0, port)?;
        self.printer.info(&format!("serving the docs at {} until Ctrl+C", server.url()));
        loop {
            std::thread::park();
        }
    }
}
