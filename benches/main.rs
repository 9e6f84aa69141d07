//! Times the real binary from outside, each case at several sizes, and prints Markdown tables.
//!
//!     cargo bench              # every case
//!     cargo bench -- loads     # those whose name holds a word
//!
//! `DABBLE_BENCH_BINARY` names another binary to time. All data are synthetic.

mod cases;
mod support;

use indexmap::IndexMap;

use self::support::{Figures, METER, Result, meter};

/// One project, made at each size and then measured.
struct Case {
    name: &'static str,
    /// What a size counts.
    unit: &'static str,
    sizes: &'static [usize],
    measure: fn(usize, &mut Figures) -> Result<()>,
}

impl Case {
    fn report(&self) -> Result<()> {
        let mut rows = IndexMap::<String, Vec<String>>::new();
        for &size in self.sizes {
            let mut figures = Figures::default();
            (self.measure)(size, &mut figures)?;
            for (what, figure) in figures.0 {
                rows.entry(what).or_default().push(figure);
            }
        }
        let sizes: Vec<_> = self.sizes.iter().map(|size| format!("{size} {}", self.unit)).collect();
        println!("\n| {} | {} |", self.name, sizes.join(" | "));
        println!("|{}", " --- |".repeat(sizes.len() + 1));
        for (what, figures) in rows {
            println!("| {what} | {} |", figures.join(" | "));
        }
        Ok(())
    }
}

fn main() -> Result<()> {
    let words: Vec<_> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    if let [flag, program, arguments @ ..] = &words[..]
        && flag == METER
    {
        return meter(program, arguments);
    }
    let is_wanted =
        |case: &&Case| words.is_empty() || words.iter().any(|word| case.name.contains(word));
    let failures = cases::ALL.iter().copied().flatten().filter(is_wanted).filter_map(|case| {
        case.report().err().inspect(|error| eprintln!("{} failed: {error}", case.name))
    });
    match failures.count() {
        0 => Ok(()),
        count => Err(format!("{count} cases failed").into()),
    }
}
