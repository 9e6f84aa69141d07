//! Bounds all that a template holds at once. Its values are minijinja's, which have no owner to
//! charge, so the count is kept where memory is taken: one addition for each allocation.

use std::alloc::{GlobalAlloc, Layout};
use std::cell::Cell;

use crate::diagnostic::Result;

const MAX_BYTES: isize = 512 << 20;

thread_local! {
    /// What this thread has taken since its outermost template began, less what it gave back.
    static HELD: Cell<isize> = const { Cell::new(0) };
    static IS_CUT_SHORT: Cell<bool> = const { Cell::new(false) };
}

/// An allocator under which templates' memory is limited.
pub struct Metered<A>(pub A);

#[inline(always)]
fn count(bytes: isize) {
    HELD.with(|held| held.set(held.get().wrapping_add(bytes)));
}

// SAFETY: each call is passed on as it came. The counter has no destructor and is initialized by a
// constant, so using it neither allocates nor panics, even while a thread exits.
#[expect(unsafe_code, reason = "an allocator cannot be wrapped without it")]
unsafe impl<A: GlobalAlloc> GlobalAlloc for Metered<A> {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        unsafe { self.0.alloc(layout) }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        unsafe { self.0.alloc_zeroed(layout) }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        count(size as isize - layout.size() as isize);
        unsafe { self.0.realloc(block, layout, size) }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        count(-(layout.size() as isize));
        unsafe { self.0.dealloc(block, layout) }
    }
}

pub fn reset() {
    HELD.set(0);
    IS_CUT_SHORT.set(false);
}

/// For a copy that was given up as too large, where there is no way to fail. The next check does.
pub fn note_cut_short() {
    IS_CUT_SHORT.set(true);
}

/// Only means something while a template is running.
pub fn check() -> Result<()> {
    if IS_CUT_SHORT.get() {
        bail!("a value is too large to copy, as it holds its parts many times over");
    }
    if HELD.get() > MAX_BYTES {
        bail!("this Jinja holds more than {} MiB of values at once", MAX_BYTES >> 20);
    }
    Ok(())
}
