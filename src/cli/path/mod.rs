//! `alberti path`: finds lowest-cost routes on a map.

mod args;
mod graphs;
mod levels;
mod load;
mod map;
mod query_runner;
mod report;
mod search;
mod tiles;

use crate::math::SimdLevel;
use crate::output::{Format, check_writable};

pub use self::args::PathArgs;
use self::query_runner::QueryRunner;
use super::status::{ExitStatus, Result};

pub fn run(args: &PathArgs, simd: SimdLevel) -> Result<ExitStatus> {
    if let Some(path) = &args.output {
        Format::from_8_bit_path(path)?;
        check_writable(path)?;
    }
    load::load_and_query(&QueryRunner { args, simd })
}
