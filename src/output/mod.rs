//! File output: images, videos and AOVs (depth, normals and ids), singly or as a batch [`Job`].
//!
//! `docs/outputs.md` describes the files.
//!
//! ```
//! use alberti::math::Color;
//! use alberti::output::{Film, Format};
//! use alberti::render::Frame;
//!
//! let (mut bytes, mut frame) = (Vec::new(), Frame::new(32, 32)?);
//! let mut video = Film::start(&mut bytes, Format::Gif, frame.size(), 3, 10.0)?;
//! for red in [0, 128, 255] {
//!     frame.clear(Color::rgb(red, 0, 0));
//!     video.add_frame(&frame)?;
//! }
//! video.finish()?;
//! assert!(bytes.starts_with(b"GIF89a"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod debug_draw;
mod dispatch;
mod frame_buffers;
mod frame_workers;
mod job;
mod job_context;
mod job_plan;
mod job_status;
mod metadata;
mod metadata_spool;
mod options;
mod paths;
mod plot;
mod routes;
mod scene_outputs;
mod scene_task;
mod timeline;
mod trace;

pub use alberti_image::{Aov, Film, Format, FrameDifference, write_gray_png};
pub use job::Job;
pub use job_status::{JobError, JobEvent, JobSummary};
pub use metadata::{FrameMetadata, ObjectAnnotation, ObjectLabel, SceneMetadata};
pub use options::{OutputOptions, Shard};
pub use paths::{check_distinct_outputs, check_extension, check_not_input, check_writable};
pub use plot::TrajectoryPlot;
pub use routes::{MapStyle, RenderedMap, RouteImage, RouteQuery, SearchImage, TracedQuery};
pub use timeline::{Time, Timeline, TimingOptions};
pub use trace::TraceWriter;
