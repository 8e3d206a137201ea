//! The foundation of alberti's other crates: math, SIMD, a BVH, parallelism and errors.
//!
//! Programs use it through the `alberti` crate, which re-exports the public part.

// The code that `#[derive(Archive)]` generates refers to this crate by name.
extern crate self as alberti_core;

pub mod archive;
pub mod bvh;
pub mod debug_draw;
mod error;
pub mod hash;
pub mod huge_pages;
pub mod invalid;
pub mod keyword;
pub mod limits;
pub mod math;
pub mod parallel;
pub mod rng;
pub mod scratch;
pub mod simd;

pub use error::{Error, ErrorKind, Result, escape_control_characters};
pub use invalid::Invalid;
