//! Heap allocation of large scratch buffers.

use std::ops::{Deref, DerefMut};

/// Allocates `T::default()` on the heap. It is never inlined, because each caller would then reserve stack space for
/// the value.
#[cold]
#[inline(never)]
pub fn allocate_default<T: Default>() -> Box<T> {
    Box::default()
}

/// A large field of a scratch struct. A value is built on the stack before it moves to the heap, so building such
/// fields one at a time bounds the stack by the largest of them.
pub struct HeapBuffer<T>(Box<T>);

impl<T: Default> Default for HeapBuffer<T> {
    fn default() -> Self {
        Self(allocate_default())
    }
}

impl<T> Deref for HeapBuffer<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> DerefMut for HeapBuffer<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}
