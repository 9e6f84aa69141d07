//! The small project in which `dabble FILE` opens a data file.
//!
//! It lives in the user's state folder and its database in memory, so nothing is written beside the
//! file, and the models and queries written about it are there the next time.

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder};
use std::io::Read;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use serde_json::{Value as Json, json};

use crate::diagnostic::{Diagnostic, Result};
use crate::engine::live;
use crate::engine::protocol::Layout;
use crate::formats::text;
use crate::project::ingest::{Format, convert_name};
use crate::project::{PROFILES_FILE, PROJECT_FILE, md5};
use crate::warehouse::{self, ConnectError, quote_identifier, quote_literal};

const RESERVED_DATABASES: [&str; 4] = ["main", "memory", "system", "temp"];

/// The rows get the room that the graph and the editor can spare.
const SPLITS: [i16; 3] = [0, i16::MIN, -4];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    DuckDb,
    Records(Format),
}

impl Kind {
    /// A database is known by its header, since its name may end in anything.
    pub fn of(file: &Path) -> Option<Self> {
        if !file.is_file() {
            return None;
        }
        Format::of(&file.to_string_lossy()).map(Self::Records).or_else(|| {
            let mut header = [0; 12];
            fs::File::open(file).ok()?.read_exact(&mut header).ok()?;
            header.ends_with(b"DUCK").then_some(Self::DuckDb)
        })
    }
}

/// Writes the project for a file, and gives its folder.
pub fn project_for(file: &Path) -> Result<PathBuf> {
    let found = fs::canonicalize(file).map_err(|error| Diagnostic::io("find", file, error))?;
    fs::File::open(&found).map_err(|error| Diagnostic::io("read", file, error))?;
    let kind = Kind::of(&found).ok_or_else(|| {
        Diagnostic::error(format!("{} is not a kind of file that dabble opens", file.display()))
            .hint("name a DuckDB database, or a .csv, .tsv, .json, .jsonl, .parquet or .xlsx file")
    })?;
    let path =
        found.to_str().ok_or_else(|| Diagnostic::io("use", file, "its path is not UTF-8"))?;
    let stem = found.file_name().unwrap_or_default().to_string_lossy();
    let stem = stem.split('.').find(|part| !part.is_empty()).unwrap_or_default();
    let (name, project) = (convert_name(stem), super::project_name(stem));

    // DuckDB's files are read where they lie, and the rest as a source's files are.
    let (mut output, pattern) = (json!({"type": "duckdb"}), globset::escape(path));
    let (mut generated, mut starting) = (Vec::new(), Vec::new());
    let model = format!("models/{name}.sql");
    match kind {
        Kind::DuckDb => {
            // Its views call it by the name of its file.
            let is_free = !RESERVED_DATABASES.contains(&&*stem.to_lowercase());
            let alias = if is_free { stem } else { "file" };
            let attach = |path: &str, alias: &str| json!([{"path": path, "alias": alias, "read_only": true}]);
            output["attach"] = attach(path, alias);
            generated.push(("models/tables.yml", tables(&output, alias, file)?));
            output["attach"] = attach(&verbatim(path), &verbatim(alias));
            let searched = format!("memory.main,{}.main", quote_identifier(alias));
            output["settings"] = json!({"search_path": verbatim(&searched)});
        }
        Kind::Records(Format::Parquet) => {
            let sql = format!("select *\nfrom read_parquet({})\n", quote_literal(&pattern));
            starting.push((model, sql));
        }
        Kind::Records(_) => {
            let source = format!(
                "name: file\nfiles: {{}}\nresources:\n  - name: {}\n    path: {}\n",
                json!(name),
                json!(pattern)
            );
            let sql = format!(
                "select * exclude (_dlt_id, _dlt_load_id)\nfrom {{{{ source('file', '{name}') }}}}\n"
            );
            starting.extend([("sources/file.yml".to_owned(), source), (model, sql)]);
        }
    }
    let profiles = json!({&project: {"target": "memory", "outputs": {"memory": output}}});
    generated.push((PROFILES_FILE, yaml(&profiles)?));
    starting.push((PROJECT_FILE.to_owned(), format!("name: {project}\n")));

    let dir = state_folder()?.join(format!("{project}-{}", &md5(path)[..12]));
    let is_new = !dir.exists();
    let made = DirBuilder::new().recursive(true).mode(0o700).create(&dir);
    made.map_err(|error| Diagnostic::io("make", &dir, error))?;
    let missing = starting.iter().filter(|(path, _)| !dir.join(path).exists());
    for (path, text) in missing.map(|(path, text)| (&**path, text.clone())).chain(generated) {
        text::replace(&dir.join(path), text.as_bytes())?;
    }
    if is_new {
        live::preset_layout(&dir, &Layout { splits: SPLITS, ..Layout::default() })?;
    }
    Ok(dir)
}

fn state_folder() -> Result<PathBuf> {
    let configured = std::env::var_os("XDG_STATE_HOME").map(PathBuf::from);
    let base = (configured.filter(|folder| folder.is_absolute()))
        .or_else(|| Some(std::env::home_dir()?.join(".local/state")));
    let base = base.ok_or_else(|| Diagnostic::error("there is no home folder to work in"))?;
    Ok(base.join("dabble/files"))
}

/// Declares each schema of the attached database as a source.
fn tables(output: &Json, alias: &str, file: &Path) -> Result<String> {
    let database = warehouse::configure(&output.as_object().cloned().unwrap_or_default())?;
    let mut connection = database.connect().map_err(|error| match error {
        ConnectError::Busy(holder) => Diagnostic::error(holder).hint("close that program first"),
        ConnectError::Failed(error) => error,
    })?;
    let mut schemas: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for listed in connection.relations(None)? {
        let [database, schema, table] = &listed.relation.parts;
        if database == alias && !schema.starts_with("_dabble") {
            schemas.entry(verbatim(schema)).or_default().push(verbatim(table));
        }
    }
    if schemas.is_empty() {
        return Err(Diagnostic::error(format!("{} holds no tables or views", file.display())));
    }
    let source = |(name, mut tables): (String, Vec<String>)| {
        tables.sort_by_key(|table| (table.starts_with('_'), table.to_lowercase()));
        let tables: Vec<_> = tables.iter().map(|name| json!({"name": name})).collect();
        json!({"name": name, "database": verbatim(alias), "tables": tables})
    };
    yaml(&json!({"sources": schemas.into_iter().map(source).collect::<Vec<_>>()}))
}

/// Text that rendering its Jinja leaves as it is.
fn verbatim(text: &str) -> String {
    text.replace('{', "{{ '{' }}")
}

fn yaml(value: &Json) -> Result<String> {
    serde_saphyr::to_string(value).map_err(Diagnostic::error)
}
