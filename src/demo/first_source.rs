//! The source file for data that a new project is started from.

use std::fs;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, absolute};

use reqwest::Url;
use serde_json::json;

use crate::diagnostic::{Diagnostic, Result};
use crate::formats::text;
use crate::project::PROJECT_FILE;
use crate::project::ingest::{FOLDER, Format, convert_name, is_url};
use crate::secrets::may_name_secret;

const AUTH_EXAMPLE: &str = r#"# auth: {type: bearer, token: "{{ env_var('API_TOKEN') }}"}"#;

/// Whether `init` was given data rather than a folder.
pub fn is_data(argument: &Path) -> bool {
    let text = argument.to_string_lossy();
    is_url(&text) || argument.is_file() || !argument.exists() && Format::of(&text).is_some()
}

/// Declares a file or a URL as a resource of the project in `dir`, which is started if there is
/// none, and gives the name of both the source and the resource.
pub fn init_from(dir: &Path, data: &str) -> Result<String> {
    let url = is_url(data).then(|| Url::parse(data)).transpose();
    let url = url.map_err(|error| Diagnostic::error(format!("the URL is invalid: {error}")))?;
    let secrets = url.as_ref().map(secrets_in).unwrap_or_default();
    let path = url.as_ref().map_or(data, Url::path);
    let file_name = path.rsplit(['/', '\\']).find(|part| !part.is_empty()).unwrap_or("records");
    let name = convert_name(file_name.split('.').next().unwrap_or_default());
    let declared = dir.join(FOLDER).join(format!("{name}.yml"));
    if let Ok(written) = fs::read_to_string(&declared) {
        // An earlier attempt may have failed to load, for want of credentials or a setting.
        let is_same = match &url {
            Some(url) => written.contains(url.host_str().unwrap_or(data)) && written.contains(path),
            None => written.contains(&format!("path: {}", json!(data))),
        };
        return is_same.then_some(name).ok_or_else(|| {
            Diagnostic::error(format!("{} already exists", declared.display()))
                .hint("add a resource to it, or rename it")
        });
    }
    let (origin, place) = match &url {
        Some(url) if Format::of(path).is_none_or(|format| format == Format::Json) => {
            let base =
                &url.as_str()[..url.as_str().rfind(url.path()).unwrap_or(url.as_str().len())];
            let query = url.query().map(|query| format!("?{query}")).unwrap_or_default();
            (
                format!("client:\n  base_url: {}\n  {AUTH_EXAMPLE}", json!(base)),
                format!("endpoint: {}", json!(path.to_owned() + &query)),
            )
        }
        Some(url) => ("files: {}".to_owned(), format!("path: {}", json!(url.as_str()))),
        None => (
            "files: {base_path: .}".to_owned(),
            format!("path: {}", json!(bring_in(dir, data, file_name)?)),
        ),
    };
    if !dir.join(PROJECT_FILE).exists() {
        super::write_starter(dir, |path| path.parent() == Some(Path::new("")))?;
    }
    let quoted = json!(name);
    let mut source = format!(
        "name: {quoted}\nschema: raw\n{origin}\n\n\
         resources:\n  - name: {quoted}\n    {place}\n    write_disposition: replace\n"
    );
    for (key, lead, secret) in secrets {
        let variable = format!("{name}_{}", convert_name(&key)).to_uppercase();
        source = source
            .replace(&format!("{lead}{secret}"), &format!("{lead}{{{{ env_var('{variable}') }}}}"));
        keep_in_dot_env(dir, &variable, &secret)?;
    }
    text::replace(&declared, source.as_bytes()).map(|()| name)
}

/// Each with its name, and the text that leads up to it in the URL.
fn secrets_in(url: &Url) -> Vec<(String, String, String)> {
    let password = url
        .password()
        .map(|it| ("password".to_owned(), format!("//{}:", url.username()), it.to_owned()));
    let pairs = url.query().unwrap_or_default().split('&').filter_map(|pair| pair.split_once('='));
    let pairs = pairs.filter(|(key, value)| !value.is_empty() && may_name_secret(key));
    pairs
        .map(|(key, value)| (key.to_owned(), format!("{key}="), value.to_owned()))
        .chain(password)
        .collect()
}

fn keep_in_dot_env(dir: &Path, variable: &str, secret: &str) -> Result<()> {
    let file = fs::File::options().append(true).create(true).mode(0o600).open(dir.join(".env"));
    // A URL spells `'` as %27 just as well, and then it cannot end the quotes.
    let written =
        file.and_then(|mut file| writeln!(file, "\n{variable}='{}'", secret.replace('\'', "%27")));
    written.map_err(|error| Diagnostic::io("write", ".env", error))
}

/// Gives a file's path from the project's folder. One that lies outside it is copied into `data`.
fn bring_in(dir: &Path, file: &str, file_name: &str) -> Result<String> {
    let found = fs::canonicalize(file).map_err(|error| Diagnostic::io("find", file, error))?;
    if Format::of(file).is_none() {
        return Err(Diagnostic::error(format!("the name of {file} does not tell its format"))
            .hint("end it in .csv, .tsv, .json, .jsonl, .parquet or .xlsx"));
    }
    let home = fs::canonicalize(dir)
        .or_else(|_| absolute(dir))
        .map_err(|error| Diagnostic::io("find", dir, error))?;
    if let Ok(inner) = found.strip_prefix(&home) {
        return Ok(inner.to_string_lossy().into_owned());
    }
    let (folder, inner) = (home.join("data"), format!("data/{file_name}"));
    let copy = || {
        fs::create_dir_all(&folder)?;
        std::io::copy(&mut fs::File::open(&found)?, &mut fs::File::create_new(home.join(&inner))?)
    };
    copy().map_err(|error| Diagnostic::io("write", &inner, error)).map(|_| inner.clone())
}
