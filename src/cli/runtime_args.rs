//! The global flags that select the thread count and the instruction set.

use crate::math::SimdLevel;
use crate::{Error, ErrorKind, Result};
use alberti_core::huge_pages::prepare_thread_heap;
use clap::{Args, value_parser};
use rayon::ThreadPoolBuilder;

#[derive(Args)]
#[command(about = None, long_about = None)]
pub struct RuntimeArgs {
    /// The number of threads; never changes a result [default: one per core]
    #[arg(long, global = true, value_name = "N", value_parser = value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,

    /// The instruction set; never changes a result
    #[arg(long, global = true, value_name = "LEVEL", default_value = "auto", ignore_case = true)]
    #[arg(value_parser = ["auto", "avx512", "avx2", "sse", "neon", "scalar"])]
    simd: String,
}

impl RuntimeArgs {
    pub fn select_simd_level(&self) -> Result<SimdLevel> {
        SimdLevel::from_name(&self.simd.to_ascii_lowercase()).ok_or_else(|| {
            let names: Vec<_> = SimdLevel::available().into_iter().map(SimdLevel::name).collect();
            Error::unsupported(format!("this CPU cannot run --simd {}; it supports {}", self.simd, names.join(", ")))
        })
    }

    /// Starts the global rayon pool.
    pub fn start_thread_pool(&self) -> Result<()> {
        // The main thread joins the pool, so that it need not sleep and be woken between stages.
        let builder = ThreadPoolBuilder::new().num_threads(self.threads.map_or(0, usize::from)).use_current_thread();
        prepare_thread_heap();
        builder.start_handler(|_| prepare_thread_heap()).build_global().map_err(|error| {
            Error::new(ErrorKind::Io, format!("cannot start the worker threads: {error}")).with_source(error)
        })
    }
}
