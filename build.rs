//! Links DuckDB's prebuilt library, which is fetched once into the user's data folder.
//!
//! Compiling DuckDB is very slow, and would be paid for in each profile and each clone.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use base64::Engine;
use sha2::{Digest, Sha256, Sha512};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const VERSION: &str = "2.0.0";
const NPM_REVISION: &str = "r.1";

/// Where the makers publish the library for one platform.
struct Release {
    npm_platform: &'static str,
    npm_sha512: &'static str,
    github_platform: &'static str,
    github_sha256: &'static str,
    library: &'static str,
}

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // `include_dir!` does not tell Cargo what it read.
    println!("cargo::rerun-if-changed=demo");
    println!("cargo::rerun-if-changed=themes");
    println!("cargo::rerun-if-env-changed=DUCKDB_LIB_DIR");
    println!("cargo::rerun-if-env-changed=DABBLE_PACKAGE_DIR");
    if env::var_os("CARGO_FEATURE_BUNDLED").is_none()
        && let Err(error) = link()
    {
        println!(
            "cargo::error=could not get the DuckDB {VERSION} library: {error}. Set DUCKDB_LIB_DIR \
             to a folder that holds it, or build with `--features bundled`."
        );
    }
}

fn link() -> Result<()> {
    let os = env::var("CARGO_CFG_TARGET_OS")?;
    let folder = match env::var_os("DUCKDB_LIB_DIR") {
        Some(folder) => std::path::absolute(folder)?,
        None => installed(&release(&os, &env::var("CARGO_CFG_TARGET_ARCH")?)?)?,
    };
    let beside_binary = if os == "macos" { "@executable_path" } else { "$ORIGIN" };
    println!("cargo::rustc-link-search=native={}", folder.display());
    println!("cargo::rustc-link-arg=-Wl,-rpath,{beside_binary}");
    // A binary for other machines looks only in its package: an archive's folder, or a wheel's.
    let elsewhere = match env::var_os("DABBLE_PACKAGE_DIR") {
        Some(package) => {
            let (library, copy) =
                (folder.join(library(&os)), Path::new(&package).join(library(&os)));
            fs::create_dir_all(&package)?;
            fs::copy(&library, &copy)?;
            // With a later time, Cargo would take the copy for a change.
            fs::File::options()
                .append(true)
                .open(&copy)?
                .set_modified(library.metadata()?.modified()?)?;
            println!("cargo::rerun-if-changed={}", copy.display());
            format!("{beside_binary}/../lib/dabble")
        }
        None => folder.display().to_string(),
    };
    println!("cargo::rustc-link-arg=-Wl,-rpath,{elsewhere}");
    Ok(())
}

fn library(os: &str) -> &'static str {
    if os == "macos" { "libduckdb.dylib" } else { "libduckdb.so" }
}

fn release(os: &str, arch: &str) -> Result<Release> {
    let (npm_platform, npm_sha512) = match (os, arch) {
        ("linux", "x86_64") => (
            "linux-x64",
            "0VdXZQlCnD6oWwJABkp3ihZGBic/6Ora4PQekHv9jwa4Fe2OVcgm0hGtn6yyNGhURVDzZllMITEF98zdo6ussQ==",
        ),
        ("linux", "aarch64") => (
            "linux-arm64",
            "V+oOWVY8qq7t5Uh+j8Hf+iwb4pLx2GsxAso1oGBP7ubf38QN1FGoPclJ8ByZob+ZcLdSDgwlS7QUbMB9pnCi2A==",
        ),
        ("macos", "x86_64") => (
            "darwin-x64",
            "mkPKjf7YR6xk8r5nVyHYjbybrQxMW+mfXJwl2otSKi8bireJV+xaOodyxqzP2cqPB95rpIg1owfYjFfUyLi7NQ==",
        ),
        ("macos", "aarch64") => (
            "darwin-arm64",
            "vay0TmtEaUM7Dm7z1nXlxy2KOcwlY3Xq+wAHRbkuOYmJu//qjcZBT7ijT4qE6m5qGyuLSOiq3w36ShCYApL4yg==",
        ),
        _ => return Err(format!("there is no prebuilt one for {os} on {arch}").into()),
    };
    let (github_platform, github_sha256) = match npm_platform {
        "linux-x64" => {
            ("linux-amd64", "993ad89e7dfca66cd6da994c2cad090c2fc160ddf9f550498a098ab4bb13cfb1")
        }
        "linux-arm64" => {
            ("linux-arm64", "c60eecf91143ca6bbac55c4f4d40dc22520488b0ac257c86e0fe9a2b451cf2b7")
        }
        _ => ("osx-universal", "14cd63180614cfd961f7959146ecd9087527ff20b67311efdc3fa1c29c18204d"),
    };
    Ok(Release { npm_platform, npm_sha512, github_platform, github_sha256, library: library(os) })
}

/// Returns the folder that holds the library, fetching it first if need be.
fn installed(release: &Release) -> Result<PathBuf> {
    let data = env::var_os("XDG_DATA_HOME")
        .map(PathBuf::from)
        .or_else(|| Some(env::home_dir()?.join(".local/share")))
        .ok_or("there is no home folder to keep it in")?;
    let folder = data.join(format!("dabble/duckdb-{VERSION}-{}", release.npm_platform));
    let library = folder.join(release.library);
    println!("cargo::rerun-if-changed={}", library.display());
    if !library.exists() {
        fs::create_dir_all(&folder)?;
        let scratch = tempfile::tempdir_in(&folder)?;
        let unpacked = if Command::new("npm").arg("--version").output().is_ok() {
            from_npm(release, scratch.path())?
        } else {
            from_github(release, scratch.path())?
        };
        // A rename, so that a build running alongside never links half a file.
        fs::rename(unpacked, library)?;
    }
    Ok(folder)
}

fn from_npm(release: &Release, scratch: &Path) -> Result<PathBuf> {
    let package =
        format!("@duckdb/node-bindings-{}@{VERSION}-{NPM_REVISION}", release.npm_platform);
    let archive = run(scratch, "npm", &["pack", "--silent", &package])?;
    let digest = Sha512::digest(fs::read(scratch.join(&archive))?);
    if base64::engine::general_purpose::STANDARD.encode(digest) != release.npm_sha512 {
        return Err(format!("{package} does not have the pinned checksum").into());
    }
    run(scratch, "tar", &["xzf", &archive])?;
    Ok(scratch.join("package").join(release.library))
}

fn from_github(release: &Release, scratch: &Path) -> Result<PathBuf> {
    let archive = format!("duckdb-shared-libs-{}.tar.gz", release.github_platform);
    let url = format!("https://github.com/duckdb/duckdb/releases/download/v{VERSION}/{archive}");
    run(scratch, "curl", &["--proto", "=https", "-fsSL", "-o", &archive, &url])?;
    let digest = Sha256::digest(fs::read(scratch.join(&archive))?);
    if digest.iter().map(|byte| format!("{byte:02x}")).collect::<String>() != release.github_sha256
    {
        return Err(format!("{url} does not have the pinned checksum").into());
    }
    run(scratch, "tar", &["xzf", &archive])?;
    Ok(scratch.join(release.library))
}

fn run(folder: &Path, program: &str, args: &[&str]) -> Result<String> {
    let output = Command::new(program)
        .args(args)
        .current_dir(folder)
        .output()
        .map_err(|error| format!("`{program}` did not start: {error}"))?;
    if !output.status.success() {
        let reason = String::from_utf8_lossy(&output.stderr).replace('\n', " ");
        return Err(format!("`{program} {}` failed: {reason}", args.join(" ")).into());
    }
    Ok(String::from_utf8(output.stdout)?.trim().to_owned())
}
