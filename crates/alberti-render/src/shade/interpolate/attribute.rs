//! Barycentric evaluation of a vertex attribute: `f = f₀ + β (f₁ − f₀) + γ (f₂ − f₀)`.

use std::ops::{Add, Mul, Sub};

/// An attribute of a triangle: its value at the first vertex, and the differences to the second and third vertices.
#[derive(Clone, Copy)]
pub struct TriangleAttribute<T>(pub [T; 3]);

impl<T: Copy + Sub<Output = T> + Add<Output = T>> TriangleAttribute<T> {
    #[inline(always)]
    pub fn new(a: T, b: T, c: T) -> Self {
        Self([a, b - a, c - a])
    }

    /// Returns the change of the attribute for a change of `weights`.
    #[inline(always)]
    pub fn evaluate_delta<W: Copy>(&self, weights: [W; 2]) -> T
    where
        T: Mul<W, Output = T>,
    {
        self.0[1] * weights[0] + self.0[2] * weights[1]
    }

    /// Returns the value for the barycentric `weights` of the second and third vertices.
    #[inline(always)]
    pub fn evaluate<W: Copy>(&self, weights: [W; 2]) -> T
    where
        T: Mul<W, Output = T>,
    {
        self.0[0] + self.evaluate_delta(weights)
    }
}
