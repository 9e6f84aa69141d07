//! Rows in a Parquet file, with their exact DuckDB types beside it. Any version of DuckDB reads
//! and writes one, whereas database files go only from older versions to newer.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use fancy_regex::Regex;
use serde::{Deserialize, Serialize};

use super::{Connection, Relation, SqlError, embedded, quote_identifier, quote_literal, transfer};

#[derive(Serialize, Deserialize)]
pub struct Parcel {
    file: PathBuf,
    /// Names and types.
    columns: Vec<(String, String)>,
}

impl Parcel {
    /// Matches, within a type's name, the types that Parquet would round. They travel as text.
    pub const INEXACT_TYPES: &str =
        r"\b(U?HUGEINT|BIGNUM|VARINT|BIT|INTERVAL|TIME WITH TIME ZONE)(?=[,)\[]|$)";

    pub fn pack(
        connection: &mut dyn Connection,
        query: &str,
        file: &Path,
    ) -> Result<Self, SqlError> {
        static INEXACT: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(Parcel::INEXACT_TYPES).expect("a valid pattern"));
        if !connection.dialect().reading.is_duckdb() {
            let (mut relay, table) = embedded::relay(file)?;
            transfer::copy(connection, query, &mut *relay, &table)?;
            return Self::pack(&mut *relay, &format!("select * from {table}"), file);
        }
        let columns = connection.describe(query)?.into_iter();
        let columns = columns.map(|column| (column.name, column.data_type)).collect();
        let parcel = Self { file: file.to_owned(), columns };
        let list = parcel.casts(|of| INEXACT.replace_all(of, "VARCHAR").into_owned());
        let file = quote_literal(&file.to_string_lossy());
        connection.execute(&format!(
            "copy (select {list} from ({query}\n)) to {file} (format parquet)"
        ))?;
        Ok(parcel)
    }

    /// The DuckDB query that gives the rows.
    pub fn query(&self) -> String {
        let list = self.casts(str::to_owned);
        format!("select {list} from {}", embedded::read_parquet(&self.file))
    }

    /// A query that gives the rows on `connection`. An engine that cannot read the file gets them
    /// in the table `staging`, which the caller must drop.
    pub fn unpack(
        &self,
        connection: &mut dyn Connection,
        staging: &Relation,
    ) -> Result<String, SqlError> {
        if connection.dialect().reading.is_duckdb() {
            return Ok(self.query());
        }
        connection.execute(&format!("drop table if exists {staging}"))?;
        transfer::copy(&mut *embedded::relay(&self.file)?.0, &self.query(), connection, staging)?;
        Ok(format!("select * from {staging}"))
    }

    fn casts(&self, target: impl Fn(&str) -> String) -> String {
        let cast = |(name, of): &(String, String)| {
            format!("cast({0} as {1}) as {0}", quote_identifier(name), target(of))
        };
        self.columns.iter().map(cast).collect::<Vec<_>>().join(", ")
    }
}
