//! The sentinel for a missing index.

/// Stands for no node, half-edge, span or region. It is out of bounds for every array, so `slice.get(index)` doubles as
/// the null check.
pub const NULL_INDEX: u32 = u32::MAX;
