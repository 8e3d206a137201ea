//! A render pass, which draws the instances from one camera, and its division into parallel tiles.

use std::ops::Range;
use std::sync::Mutex;
use std::time::Duration;

use rayon::prelude::*;

use crate::cull::{BandBins, Culler};
use crate::instance_setup::{InstanceSetup, InstanceViewData, PassKind};
use crate::planes::Planes;
use crate::stats::Stopwatch;
use crate::tiling::{ANCHOR_PIXEL, Rect, Tiling};
use crate::view::Instance;
use crate::view_transform::{SUBPIXELS_PER_PIXEL, ViewTransform};

use alberti_asset::Mesh;
use alberti_core::math::Vec4;
use alberti_core::parallel::lock;
use alberti_core::simd::SimdLevel;

/// The results of steps 1 and 2 of a pass. Its buffers are reused between passes.
#[derive(Default)]
pub struct CullResults {
    instance_setup: InstanceSetup,
    bins: BandBins,
    /// Number of triangles in the view, before culling.
    pub triangle_count: u64,
    /// Time spent in both steps, summed over threads. Zero without profiling.
    pub time: Duration,
}

impl CullResults {
    /// Transforms `instances` to camera space, culls their meshlets and bins the remaining ones by band.
    pub fn update(
        &mut self,
        simd: SimdLevel,
        instances: &[Instance],
        view_transform: &ViewTransform,
        tiling: &Tiling,
        pass_kind: PassKind,
        is_profiling: bool,
    ) {
        let stopwatch = Stopwatch::start(is_profiling);
        self.triangle_count = self.instance_setup.update(instances, view_transform, pass_kind);
        let (setup_time, culler) =
            (stopwatch.elapsed(), Culler { instances, instance_setup: &self.instance_setup, view_transform, tiling });
        self.time = setup_time + self.bins.update(simd, &culler, pass_kind != PassKind::Shadow, is_profiling);
    }

    /// Returns the pass that these results belong to. The arguments must equal those of the last
    /// [`CullResults::update`].
    pub fn pass<'a>(&'a self, instances: &'a [Instance], view_transform: ViewTransform, tiling: Tiling) -> Pass<'a> {
        let Self { instance_setup, bins, .. } = self;
        Pass { instances, instance_setup, bins, view_transform, tiling, reads_attributes: instance_setup.is_shaded }
    }
}

/// The read-only inputs that all tiles of a pass share.
pub struct Pass<'a> {
    pub instances: &'a [Instance],
    pub instance_setup: &'a InstanceSetup,
    pub bins: &'a BandBins,
    pub view_transform: ViewTransform,
    pub tiling: Tiling,
    /// Whether vertex attributes besides the position are read, and so are prefetched.
    pub reads_attributes: bool,
}

impl Pass<'_> {
    #[inline(always)]
    pub fn instance(&self, instance_index: u32) -> (&Instance, &InstanceViewData) {
        (&self.instances[instance_index as usize], &self.instance_setup.view_data[instance_index as usize])
    }

    /// The selected LOD of the instance at `instance_index`.
    #[inline(always)]
    pub fn mesh(&self, instance_index: u32) -> &Mesh {
        let (instance, view_data) = self.instance(instance_index);
        view_data.mesh(instance)
    }

    pub fn culler(&self) -> Culler<'_> {
        Culler {
            instances: self.instances,
            instance_setup: self.instance_setup,
            view_transform: &self.view_transform,
            tiling: &self.tiling,
        }
    }

    /// Calls `draw` for every tile in parallel, with the tile's rows of `planes`, which have the pass's size.
    pub fn for_each_tile<P: Planes>(&self, planes: P, draw: impl Fn(&Tile, &mut P::Rows) + Sync) {
        self.for_each_tile_in([0..self.tiling.band_count(), 0..self.tiling.tile_column_count()], planes, draw);
    }

    /// Like [`Pass::for_each_tile`], for the tiles in the ranges `bands` and `columns`. `planes` cover only those.
    pub fn for_each_tile_in<P: Planes>(
        &self,
        [bands, columns]: [Range<usize>; 2],
        planes: P,
        draw: impl Fn(&Tile, &mut P::Rows) + Sync,
    ) {
        let tile_width = self.tiling.tile_size[0] as usize;
        let width = (columns.end * tile_width).min(self.view_transform.size[0] as usize) - columns.start * tile_width;
        self.split_bands(bands, (&columns, width), planes, &draw);
    }

    /// Halves the range `bands` recursively, so that idle threads can steal bands. `width` is that of `planes`.
    fn split_bands<P: Planes>(
        &self,
        bands: Range<usize>,
        (columns, width): (&Range<usize>, usize),
        mut planes: P,
        draw: &(impl Fn(&Tile, &mut P::Rows) + Sync),
    ) {
        if bands.len() == 1 {
            return self.draw_band(bands.start, (columns, width), planes, draw);
        }
        let half = bands.len() / 2;
        let top = planes.split_off_pixels(half * self.tiling.tile_size[1] as usize * width);
        rayon::join(
            || self.split_bands(bands.start..bands.start + half, (columns, width), top, draw),
            || self.split_bands(bands.start + half..bands.end, (columns, width), planes, draw),
        );
    }

    /// Runs one job for each tile of `band`. Rows occupy kilobytes of stack, so this function and
    /// [`Pass::draw_next_tile`] must not be inlined into recursive callers.
    #[inline(never)]
    fn draw_band<P: Planes>(
        &self,
        band: usize,
        (columns, width): (&Range<usize>, usize),
        planes: P,
        draw: &(impl Fn(&Tile, &mut P::Rows) + Sync),
    ) {
        let mut rows = planes.into_rows(width);
        let remaining = Mutex::new((columns.start, &mut rows));
        columns.clone().into_par_iter().with_max_len(1).for_each(|_| self.draw_next_tile::<P>(band, &remaining, draw));
    }

    /// Removes the leftmost tile from `remaining`, the next column and the undrawn rows of `band`, and draws it.
    #[inline(never)]
    fn draw_next_tile<P: Planes>(
        &self,
        band: usize,
        remaining: &Mutex<(usize, &mut P::Rows)>,
        draw: &impl Fn(&Tile, &mut P::Rows),
    ) {
        let mut remaining = lock(remaining);
        let tile = self.tile(self.tiling.get_tile_rect(band, remaining.0));
        let mut rows = P::split_off_columns(remaining.1, tile.size[0] as usize);
        remaining.0 += 1;
        drop(remaining);
        draw(&tile, &mut rows);
    }

    /// Returns the tile that covers `rect`, which may be anywhere in the image but no larger than
    /// [`MAX_TILE_SIZE`](crate::tiling::MAX_TILE_SIZE).
    pub fn tile(&self, rect: Rect) -> Tile<'_> {
        let origin = [rect.columns[0], rect.rows[0]];
        let anchor = [0, 1].map(|axis| {
            (origin[axis] + ANCHOR_PIXEL[axis] - self.view_transform.center_pixel[axis]) * SUBPIXELS_PER_PIXEL
        });
        Tile { pass: self, rect, origin, size: rect.size(), anchor }
    }
}

/// The rectangle of a pass that one job draws.
pub struct Tile<'a> {
    pub pass: &'a Pass<'a>,
    /// The tile's pixels, in frame coordinates.
    pub rect: Rect,
    /// The top left pixel of `rect`.
    pub origin: [i32; 2],
    pub size: [i32; 2],
    /// Center of the tile's [`ANCHOR_PIXEL`], in subpixels from the origin of clip space.
    pub anchor: [i32; 2],
}

impl Tile<'_> {
    /// Returns the camera-space planes of the sides and the near end of the tile's frustum, with inward unit normals.
    pub fn compute_frustum_planes(&self) -> [Vec4; 5] {
        let ViewTransform { clip_from_camera: rows, center_pixel, near, .. } = self.pass.view_transform;
        // A pixel beyond the tile's, for the samples and for rounding.
        let to_clip = |pixel: i32, axis: usize| rows.w * ((pixel - center_pixel[axis]) * SUBPIXELS_PER_PIXEL) as f32;
        let Rect { columns: [left, right], rows: [top, bottom] } = self.rect;
        [
            rows.x - to_clip(left - 1, 0),
            to_clip(right + 1, 0) - rows.x,
            rows.y - to_clip(top - 1, 1),
            to_clip(bottom + 1, 1) - rows.y,
            rows.w * near - rows.z,
        ]
        .map(|plane| plane / plane.truncate().length())
    }
}
