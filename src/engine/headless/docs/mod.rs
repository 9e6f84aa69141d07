//! The docs site: one page that holds its data, style and script, and may load nothing else.

mod markdown;
mod nodes;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value as Json, json};
use sha2::{Digest, Sha256};

use self::nodes::Holdings;
use super::{Engine, Verb, artifacts};
use crate::diagnostic::{Diagnostic, Result};
use crate::engine::NodeResult;
use crate::formats::text;
use crate::project::select::Selection;
use crate::project::{Loader, NodeIndex, Options};
use crate::secrets::without_secrets;
use crate::server::{Answer, Server};

const PAGE: &str = "index.html";
/// The name that dbt gives the page under `--static`.
const STATIC_PAGE: &str = "static_index.html";
/// Tells our page from dbt's, which needs the files beside it.
const MARK: &str = r#"<meta name="generator" content="dabble">"#;

const BODY: &str = include_str!("page/body.html");
const STYLE: &str = include_str!("page/style.css");
const SCRIPT: &str = concat!(
    "'use strict';\n",
    include_str!("page/layout.js"),
    include_str!("page/graph.js"),
    include_str!("page/details.js"),
    include_str!("page/main.js"),
);

#[derive(Clone, Copy)]
pub struct DocsSettings {
    pub compile: bool,
    /// Leaves out all that the warehouse would tell.
    pub empty_catalog: bool,
    pub static_page: bool,
}

impl Engine {
    /// `docs generate`: compiles the selection, and describes it and what the warehouse holds of it.
    pub fn generate_docs(
        &self,
        selection: &Selection,
        settings: DocsSettings,
    ) -> Result<(Vec<PathBuf>, Vec<NodeResult>)> {
        let results =
            if settings.compile { self.run(Verb::Compile, selection)? } else { Vec::new() };
        artifacts::copy_assets(self)?;
        let selected = self.select(selection)?;
        let holdings = (!settings.empty_catalog).then(|| Holdings::read(self)).transpose()?;
        let page = self.page(&selected, holdings.as_ref())?;
        let catalog = holdings.map(|it| it.catalog.into_values().collect()).unwrap_or_default();
        let mut written = vec![artifacts::write_catalog(self, &selected, catalog)?];
        for name in [PAGE].into_iter().chain(settings.static_page.then_some(STATIC_PAGE)) {
            let path = self.project.globals.target_dir().join(name);
            text::replace(&path, page.as_bytes())?;
            written.push(path);
        }
        Ok((written, results))
    }

    fn page(&self, selected: &BTreeSet<NodeIndex>, holdings: Option<&Holdings>) -> Result<String> {
        let (project, target) = (&self.project, self.project.globals.target());
        let mut data = json!({
            "project": project.name(),
            "target": target.name,
            "engine": target.warehouse.dialect().name,
            "generated": jiff::Timestamp::now().as_millisecond(),
            "overview": nodes::overview(project),
            "nodes": nodes::describe(self, selected, holdings)?,
        });
        hide_secrets(&mut data);
        // With no `<` in it, no text can end the element that holds it.
        let data = data.to_string().replace('<', "\\u003c");
        let [style, script] = [STYLE, SCRIPT].map(|text| STANDARD.encode(Sha256::digest(text)));
        Ok(format!(
            "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n{MARK}\n\
             <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; img-src data:; \
             base-uri 'none'; style-src 'sha256-{style}'; script-src 'sha256-{script}'\">\n\
             <style>{STYLE}</style>\n{BODY}\
             <script id=\"data\" type=\"application/json\">{data}</script>\n\
             <script>{SCRIPT}</script>\n</html>\n"
        ))
    }
}

fn hide_secrets(value: &mut Json) {
    match value {
        Json::String(text) => *text = without_secrets(std::mem::take(text)),
        Json::Array(items) => items.iter_mut().for_each(hide_secrets),
        Json::Object(fields) => fields.values_mut().for_each(hide_secrets),
        _ => {}
    }
}

/// Serves the page as it is at each request, and nothing else of its folder.
pub fn serve_docs(options: Options, port: u16) -> Result<Server> {
    let path = Loader::new(Arc::new(options))?.globals().target_dir().join(PAGE);
    let read = move || std::fs::read_to_string(&path).ok().filter(|page| page.contains(MARK));
    if read().is_none() {
        return Err(Diagnostic::error("there is no docs site to serve yet")
            .hint("write it with `dabble docs generate`"));
    }
    let answer = move |url: &reqwest::Url| {
        let page = matches!(url.path(), "/" | "/index.html").then(&read).flatten();
        Answer::found("text/html; charset=utf-8", page)
    };
    Server::on(port, answer).map_err(|error| {
        Diagnostic::error(format!("could not listen on port {port}: {error}"))
            .hint("choose another with `--port`, or any free one with `--port 0`")
    })
}
