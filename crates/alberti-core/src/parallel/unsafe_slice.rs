//! A mutable slice that several threads access at disjoint indices.
#![expect(unsafe_code, reason = "the borrow checker cannot prove that the threads' indices are disjoint")]

use std::marker::PhantomData;
use std::ops::Range;

/// A `&mut [T]` that can be shared between threads. Its users guarantee that they access disjoint elements.
pub struct UnsafeSlice<'a, T> {
    pointer: *mut T,
    len: usize,
    borrow: PhantomData<&'a mut [T]>,
}

// SAFETY: the accessors require that one thread at a time uses an element, which is a transfer of `T` between threads.
unsafe impl<T: Send> Sync for UnsafeSlice<'_, T> {}

#[expect(clippy::mut_from_ref, reason = "the caller guarantees exclusive access to the elements")]
impl<'a, T> UnsafeSlice<'a, T> {
    /// Wraps `items` for as long as they are borrowed.
    pub fn new(items: &'a mut [T]) -> Self {
        Self { pointer: items.as_mut_ptr(), len: items.len(), borrow: PhantomData }
    }

    /// Returns a pointer to the first element.
    #[inline(always)]
    pub fn as_mut_ptr(&self) -> *mut T {
        self.pointer
    }

    /// Borrows the element at `index`, and panics if it is out of bounds.
    ///
    /// # Safety
    /// Nothing else may access the element while the reference lives.
    #[inline(always)]
    pub unsafe fn get_mut(&self, index: usize) -> &mut T {
        assert!(index < self.len);
        // SAFETY: `index` is in bounds, and the caller has exclusive access.
        unsafe { &mut *self.pointer.add(index) }
    }

    /// Borrows the elements in `range`, and panics if it is out of bounds.
    ///
    /// # Safety
    /// Nothing else may access the elements while the reference lives.
    #[inline(always)]
    pub unsafe fn slice_mut(&self, range: Range<usize>) -> &mut [T] {
        assert!(range.start <= range.end && range.end <= self.len);
        // SAFETY: `range` is in bounds, and the caller has exclusive access.
        unsafe { std::slice::from_raw_parts_mut(self.pointer.add(range.start), range.len()) }
    }
}
