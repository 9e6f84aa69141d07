//! The bounds that turn a runaway template into an error instead of a crash.

use std::cell::{Cell, RefCell};

use super::{Value, memory};
use crate::diagnostic::Result;

/// The stack that a rendering thread needs to reach every limit below, even unoptimised.
pub const STACK_BYTES: usize = 64 << 20;

/// Nested macro calls. dbt itself runs out of Python's stack a little earlier.
pub const MAX_CALLS: usize = 250;
/// Containers within containers, when they are printed, compared or converted.
pub const MAX_NESTING: usize = 200;
/// Operators in one tag, or `elif`s in one template: each adds a level to the syntax tree.
pub const MAX_CHAIN: usize = 5_000;
/// The width or precision of a formatted field. Rust panics at a precision of 65,536.
pub const MAX_FIELD: usize = 10_000;
pub const MAX_TEXT_BYTES: usize = 64 << 20;
pub const MAX_ITEMS: usize = 2_000_000;

pub fn check_text(bytes: usize) -> Result<()> {
    if bytes > MAX_TEXT_BYTES {
        bail!("this text would be longer than {} MiB", MAX_TEXT_BYTES >> 20);
    }
    check_memory()
}

pub fn check_items(count: usize) -> Result<()> {
    if count > MAX_ITEMS {
        bail!("this collection would have more than {MAX_ITEMS} items");
    }
    check_memory()
}

pub fn check_memory() -> Result<()> {
    if CALLS.get() == 0 { Ok(()) } else { memory::check() }
}

/// Appends to a text that must stay within bounds.
pub fn push_text(text: &mut String, more: &str) -> Result<()> {
    check_text(text.len() + more.len())?;
    text.push_str(more);
    Ok(())
}

pub fn repeat_text(text: &str, times: usize) -> Result<String> {
    check_text(text.len().saturating_mul(times))?;
    Ok(text.repeat(times))
}

thread_local! {
    static CALLS: Cell<usize> = const { Cell::new(0) };
    static DROPS: Cell<usize> = const { Cell::new(0) };
    static POSTPONED: RefCell<Vec<Value>> = const { RefCell::new(Vec::new()) };
}

/// One running template or macro. The count is per thread because host functions render too.
pub struct CallGuard(());

impl CallGuard {
    pub fn enter() -> Result<Self> {
        if CALLS.get() >= MAX_CALLS {
            bail!("macro calls are nested more than {MAX_CALLS} deep: is the recursion endless?");
        }
        if CALLS.get() == 0 {
            memory::reset();
        }
        CALLS.set(CALLS.get() + 1);
        Ok(Self(()))
    }
}

impl Drop for CallGuard {
    fn drop(&mut self) {
        CALLS.set(CALLS.get() - 1);
        if CALLS.get() == 0 {
            super::clock::reset();
        }
    }
}

/// Drops a container's contents. A loop can nest containers a million deep, so those past a
/// modest depth wait until the stack has unwound.
pub fn dispose(values: impl IntoIterator<Item = Value>) {
    let depth = DROPS.get();
    if depth >= 32 {
        // While a thread exits the queue may be gone, and the values are dropped in place.
        _ = POSTPONED.try_with(|postponed| postponed.borrow_mut().extend(values));
        return;
    }
    DROPS.set(depth + 1);
    drop(values);
    if depth == 0 {
        while let Ok(Some(value)) = POSTPONED.try_with(|postponed| postponed.borrow_mut().pop()) {
            drop(value);
        }
    }
    DROPS.set(depth);
}
