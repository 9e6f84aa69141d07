//! `modules.itertools`. Endless iterators are lazy; all others are worked out at once.

use super::Module;
use crate::diagnostic::Result;
use crate::template::limits::{MAX_ITEMS, check_items};
use crate::template::values::{Arithmetic, Number, collect, generator, iterate, tuple};
use crate::template::{Args, Value, call};

pub fn module() -> Module {
    let chain = Module::class(
        "chain",
        |args| chain(args.positional),
        &[("from_iterable", |args| chain(items(&args)?))],
    );
    Module::new(
        "itertools",
        &[
            ("count", count),
            ("cycle", |args| Ok(cycle(items(&args)?))),
            ("repeat", |args| {
                let item = args.required(0, "object")?;
                match args.optional_count(1, "times")? {
                    Some(times) => gather(std::iter::repeat_n(Ok(item), times)),
                    None => Ok(cycle(vec![item])),
                }
            }),
            ("accumulate", accumulate),
            ("compress", |args| {
                let chosen = iterate(&args.required(1, "selectors")?)?;
                let data = collect(&args.required(0, "data")?)?.into_iter().zip(chosen);
                Ok(generator(data.filter(|(_, chosen)| chosen.is_true()).map(|(item, _)| item)))
            }),
            ("islice", islice),
            ("starmap", |args| {
                let function = args.required(0, "function")?;
                let calls = collect(&args.required(1, "iterable")?)?;
                gather(calls.iter().map(|arguments| call(&function, &collect(arguments)?, &[])))
            }),
            ("tee", |args| {
                let copies = args.optional_count(1, "n")?.unwrap_or(2);
                check_items(copies)?;
                Ok(tuple(vec![generator(items(&args)?); copies]))
            }),
            ("zip_longest", |args| {
                let columns = args.positional.iter().map(collect).collect::<Result<Vec<_>>>()?;
                let fill = Value::from(args.get(usize::MAX, "fillvalue"));
                let row = |at| {
                    tuple(columns.iter().map(|it| <[_]>::get(it, at).unwrap_or(&fill).clone()))
                };
                Ok(generator((0..columns.iter().map(Vec::len).max().unwrap_or(0)).map(row)))
            }),
            ("product", product),
            ("permutations", |args| {
                let pool = items(&args)?;
                let size = args.optional_count(1, "r")?.unwrap_or(pool.len());
                arrange(&vec![&pool[..]; size.min(pool.len() + 1)], |taken, next| {
                    !taken.contains(&next)
                })
            }),
            ("combinations", |args| {
                let pool = items(&args)?;
                let size = args.count(1, "r")?.min(pool.len() + 1);
                arrange(&vec![&pool[..]; size], |taken, next| {
                    taken.last() < Some(&next) && next + size - taken.len() <= pool.len()
                })
            }),
            ("combinations_with_replacement", |args| {
                let (pool, size) = (items(&args)?, args.count(1, "r")?);
                check_items(size)?;
                arrange(&vec![&pool[..]; size], |taken, next| taken.last() <= Some(&next))
            }),
        ],
    )
    .nest(chain)
}

fn items(args: &Args) -> Result<Vec<Value>> {
    collect(&args.required(0, "iterable")?)
}

fn gather(items: impl Iterator<Item = Result<Value>>) -> Result<Value> {
    let items = items.take(MAX_ITEMS + 1).collect::<Result<Vec<_>>>()?;
    check_items(items.len())?;
    Ok(generator(items))
}

/// Python's built-in `zip`.
pub fn zip(args: &Args) -> Result<Value> {
    let mut columns = args.positional.iter().map(iterate).collect::<Result<Vec<_>>>()?;
    let rows = std::iter::from_fn(|| {
        let row: Vec<_> = columns.iter_mut().map(Iterator::next).collect::<Option<_>>()?;
        (!row.is_empty()).then(|| Ok(tuple(row)))
    });
    gather(rows)
}

fn chain(iterables: Vec<Value>) -> Result<Value> {
    gather(iterables.iter().map(iterate).collect::<Result<Vec<_>>>()?.into_iter().flatten().map(Ok))
}

fn cycle(items: Vec<Value>) -> Value {
    // In a tuple, which is safe to drop however deeply it is nested.
    let items = tuple(items);
    Value::make_iterable(move || collect(&items).unwrap_or_default().into_iter().cycle())
}

fn count(args: Args) -> Result<Value> {
    let start = args.get(0, "start").unwrap_or_else(|| 0.into());
    let step = args.get(1, "step").unwrap_or_else(|| 1.into());
    if Number::of(&start).and(Number::of(&step)).is_none() {
        bail!("`count` needs numbers");
    }
    Ok(Value::make_iterable(move || {
        let step = step.clone();
        std::iter::successors(Some(start.clone()), move |last| {
            Arithmetic::Add.apply(last, &step).ok()
        })
    }))
}

fn accumulate(args: Args) -> Result<Value> {
    let mut totals = Vec::from_iter(args.get(usize::MAX, "initial"));
    for item in items(&args)? {
        totals.push(match (totals.last(), args.get(1, "func")) {
            (None, _) => item,
            (Some(total), None) => Arithmetic::Add.apply(total, &item)?,
            (Some(total), Some(function)) => call(&function, &[total.clone(), item], &[])?,
        });
    }
    Ok(generator(totals))
}

fn islice(args: Args) -> Result<Value> {
    let (start, stop) = match args.positional.len() {
        ..=2 => (None, args.optional_count(1, "stop")?),
        _ => (args.optional_count(1, "start")?, args.optional_count(2, "stop")?),
    };
    let step = args.optional_count(3, "step")?.unwrap_or(1).max(1);
    let items = iterate(&args.required(0, "iterable")?)?.take(stop.unwrap_or(usize::MAX));
    let items = collect(&gather(items.map(Ok))?)?;
    Ok(generator(items.into_iter().skip(start.unwrap_or(0)).step_by(step)))
}

fn product(args: Args) -> Result<Value> {
    let pools = args.positional.iter().map(collect).collect::<Result<Vec<_>>>()?;
    let size = pools.len().saturating_mul(args.optional_count(usize::MAX, "repeat")?.unwrap_or(1));
    check_items(size)?;
    arrange(&pools.iter().map(Vec::as_slice).cycle().take(size).collect::<Vec<_>>(), |_, _| true)
}

/// Every way to take one item from each pool in turn, where `allows` judges the position of the
/// next item given the positions already taken.
fn arrange(pools: &[&[Value]], allows: impl Fn(&[usize], usize) -> bool) -> Result<Value> {
    let (mut found, mut taken, mut next) = (Vec::new(), Vec::new(), 0);
    for steps in 0.. {
        check_items(found.len() * pools.len() / 4 + steps / 16)?;
        let candidate = match pools.get(taken.len()) {
            Some(pool) => (next..pool.len()).find(|position| allows(&taken, *position)),
            None => {
                found.push(tuple(pools.iter().zip(&taken).map(|(pool, at)| pool[*at].clone())));
                None
            }
        };
        next = match candidate {
            Some(position) => {
                taken.push(position);
                0
            }
            None => match taken.pop() {
                Some(position) => position + 1,
                None => break,
            },
        };
    }
    Ok(generator(found))
}
