//! The conformance suite: each case is written once, and run on every engine.
//!
//! `.ci/with-servers cargo test --test it targets -- --include-ignored` runs all of it.

/// Makes one test for each engine out of each `fn case(engine: Engine)`.
macro_rules! on_every_engine {
    ($($case:ident),+ $(,)?) => {$(
        mod $case {
            use $crate::targets::Engine;

            #[test]
            fn duckdb() {
                super::$case(Engine::DuckDb);
            }

            #[test]
            #[ignore = "needs a PostgreSQL server"]
            fn postgres() {
                super::$case(Engine::Postgres);
            }

            #[test]
            #[ignore = "needs a Trino server"]
            fn trino() {
                super::$case(Engine::Trino);
            }
        }
    )+};
}

mod harness;

mod access;
mod building;
mod checking;
mod demos;
mod history;
mod inspecting;
mod loads;
mod macros;
mod postgres;
mod profiles;
mod push;
mod scripts;
mod tls;
mod trino;

pub use self::harness::{Engine, Target};
pub use self::trino::ENDLESS;
