//! The data structures and kernels of step 4, which [`Rasterizer`](crate::rasterizer::Rasterizer) drives.
//!
//! Queued triangles (`queue`) get edge functions (`setup`), from which the blocks that they may cover are listed
//! (`block_list`, `cell_test`) and written to the `visibility_buffer` (`block_kernels`). Triangles of a few pixels take a
//! shorter path (`micro`), and blended ones become `fragments`.

mod block_kernels;
mod block_list;
mod cell_test;
mod compaction;
mod coverage;
mod fragments;
mod micro;
mod queue;
mod setup;
mod visibility_buffer;

pub use block_kernels::{rasterize_blocks, rasterize_blocks_with_centers};
pub use block_list::{TriangleBlock, TriangleBlockList};
pub use cell_test::CellTest;
pub use compaction::{Compaction, find_nonnegative};
pub use coverage::Coverage;
pub use fragments::{Fragment, FragmentList};
pub use micro::{
    MAX_MICRO_SIZE, MAX_QUEUED_BEFORE_MESHLET, MicroQueue, MicroTrianglePacket, compute_narrow_double_area,
};
pub use queue::{TrianglePacket, TriangleQueue, compute_double_area};
pub use setup::TriangleSetup;
pub use visibility_buffer::{INVALID_TRIANGLE_ID, MIXED_TRIANGLE_IDS, SampleLayer, VisibilityBuffer};
