//! Starts DuckDB, which is a third of a small build, as early and as quickly as it can be.

use std::thread::{self, JoinHandle};

use duckdb::{Config, Connection, Result};
use parking_lot::Mutex;

use crate::warehouse::quote_literal;

const SPILL_FOLDER: &str = "temp_directory";

/// An instance with no options that nobody has taken yet.
static EARLY: Mutex<Option<JoinHandle<Result<Connection>>>> = Mutex::new(None);

/// For a process that is likely to need an instance, but has yet to read its profile.
pub fn start_early() {
    *EARLY.lock() = thread::Builder::new().spawn(|| open(Config::default())).ok();
}

pub fn start(options: &[(&str, String)]) -> Result<Connection> {
    // This option can be set afterwards, and most profiles have no other.
    if let [(SPILL_FOLDER, folder)] = options
        && let Some(Ok(early)) = EARLY.lock().take().map(JoinHandle::join)
    {
        let instance = early?;
        instance.execute_batch(&format!("set {SPILL_FOLDER} = {}", quote_literal(folder)))?;
        return Ok(instance);
    }
    open(
        options
            .iter()
            .try_fold(Config::default(), |config, (key, value)| config.with(key, value))?,
    )
}

fn open(config: Config) -> Result<Connection> {
    // Without this thread, the instance does the same itself.
    let _ = thread::Builder::new().spawn(build_parser);
    Connection::open_in_memory_with_flags(config)
}

/// DuckDB builds its grammar and its table of keywords on first use, which is a quarter of starting
/// an instance and can be done beside the rest. Refusing this setting needs both, and no instance.
fn build_parser() {
    let _ = Config::default().with("force_variant_shredding", "map(int, struct(a int))");
}
