//! Scratch buffers that their owner reuses between calls, so that a steady state allocates nothing.

use std::fmt;

/// Reusable temporary storage. It holds nothing that affects a result, so a clone starts empty and `Debug` omits it.
pub struct Scratch<T>(Option<Box<T>>);

impl<T: Default> Scratch<T> {
    /// Borrows the buffers, creating them on first use.
    pub fn get_mut(&mut self) -> &mut T {
        self.0.get_or_insert_default()
    }

    /// Moves the buffers out, so that they can be borrowed alongside their owner. [`Scratch::restore`] returns them.
    pub fn take(&mut self) -> Box<T> {
        self.0.take().unwrap_or_default()
    }

    /// Stores the buffers for the next call.
    pub fn restore(&mut self, buffers: Box<T>) {
        self.0 = Some(buffers);
    }
}

impl<T> Default for Scratch<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T> Clone for Scratch<T> {
    fn clone(&self) -> Self {
        Self(None)
    }
}

impl<T> fmt::Debug for Scratch<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("Scratch")
    }
}
