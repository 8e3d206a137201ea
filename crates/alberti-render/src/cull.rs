//! Step 2: culls meshlets that are outside the view frustum, back-facing or of another LOD, and bins the others
//! by the bands of scanlines that they overlap.
//!
//! Back-face culling uses a normal cone per meshlet: Shirman and Abi-Ezzi, "The Cone of Normals Technique for Fast
//! Processing of Curved Patches", 1993.

use std::ops::{Range, RangeInclusive};
use std::time::Duration;

use rayon::prelude::*;

use crate::frustum::ScreenBounds;
use crate::instance_setup::{InstanceSetup, InstanceViewData};
use crate::lod::LodSelector;
use crate::stats::Stopwatch;
use crate::tiling::{Rect, Tiling};
use crate::view::Instance;
use crate::view_transform::{GUARD_BAND, LINE_DEPTH_BIAS, SUBPIXELS_PER_PIXEL, ViewTransform};
use alberti_asset::{AlphaMode, MeshletGroup};
use alberti_core::math::Vec4;
use alberti_core::simd::SimdLevel;
use alberti_core::simd::*;

/// A meshlet that survived frustum and back-face culling.
#[derive(Clone, Copy)]
pub struct VisibleMeshlet {
    /// Upper bound of the inverse depth of the meshlet.
    pub max_inverse_depth: f32,
    pub instance_index: u32,
    /// Index in the mesh, or [`VisibleMeshlet::DEFERRED_INSTANCE`].
    pub meshlet_index: u32,
    /// Conservative screen bounds, as inclusive ranges of pixel columns and rows.
    columns: [u16; 2],
    rows: [u16; 2],
    /// Whether the meshlet may cross the near plane or the guard band.
    pub needs_clipping: bool,
    /// Whether it needs no clipping and is at most [`MAX_COMPACT_SIZE`] pixels wide and high, including any part outside
    /// the frame.
    pub is_compact: bool,
    pub is_blended: bool,
}

/// The size in pixels up to which the subpixel coordinates within a meshlet fit in 16 bits.
const MAX_COMPACT_SIZE: i32 = 120;

impl VisibleMeshlet {
    /// A `meshlet_index` that represents a whole instance, whose meshlets are culled later by each tile that needs
    /// them.
    pub const DEFERRED_INSTANCE: u32 = u32::MAX;

    /// Returns whether the screen bounds overlap `tile`, in frame coordinates.
    #[inline]
    pub fn overlaps(&self, tile: Rect) -> bool {
        let Rect { columns, rows } = self.rect();
        (columns[0] <= tile.columns[1]) & (columns[1] >= tile.columns[0])
            && rows[0] <= tile.rows[1]
            && rows[1] >= tile.rows[0]
    }

    /// Returns a key that sorts front to back and is unique to each meshlet.
    #[inline]
    pub fn sort_key(&self) -> u128 {
        let bits = self.max_inverse_depth.to_bits();
        let depth_key = if self.max_inverse_depth.is_sign_negative() { bits } else { bits ^ i32::MAX as u32 };
        u128::from(depth_key) << 64 | u128::from(self.instance_index) << 32 | u128::from(self.meshlet_index)
    }

    /// The screen bounds, in frame coordinates.
    pub fn rect(&self) -> Rect {
        Rect { columns: self.columns.map(i32::from), rows: self.rows.map(i32::from) }
    }
}

/// The visible meshlets of each band, in separate lists for each culling job.
#[derive(Default)]
pub struct BandBins {
    jobs: Vec<Vec<Vec<VisibleMeshlet>>>,
    job_count: usize,
}

/// Meshlet counts of instances that may be deferred. Each tile that sees a deferred instance repeats its culling, so it
/// must be small both in memory and on screen.
const DEFERRED_MESHLET_COUNTS: RangeInclusive<usize> = 3..=256;
/// Maximum width and height of a deferred instance, in pixels.
const MAX_DEFERRED_SIZE: i32 = 96;

/// Minimum number of meshlet groups per rayon job, to amortize scheduling.
const MIN_GROUPS_PER_JOB: u64 = 64;

/// Padding of the screen bounds for rounding errors, in subpixels.
const ROUNDING_MARGIN: i32 = 8;
/// Relative padding of a meshlet's maximum inverse depth for rounding errors.
const DEPTH_TOLERANCE: f32 = 1e-5;
/// Fraction of the guard band beyond which a meshlet is clipped. The remainder covers rounding errors.
const GUARD_BAND_FRACTION: f32 = 0.99;

impl BandBins {
    /// Culls and bins every meshlet of the instances in the frustum. Returns the time spent, summed over threads, or
    /// zero unless `is_profiling`.
    pub fn update(&mut self, simd: SimdLevel, culler: &Culler, is_parallel: bool, is_profiling: bool) -> Duration {
        let group_count = culler.instance_setup.prefix_sums.last().map_or(0, |total| total.group_count);
        let job_count = group_count.div_ceil(MIN_GROUPS_PER_JOB).min(if is_parallel {
            2 * rayon::current_num_threads() as u64
        } else {
            1
        });
        self.job_count = job_count as usize;
        self.jobs.resize_with(self.jobs.len().max(self.job_count), Vec::new);
        (self.jobs[..self.job_count].par_iter_mut().zip(0..job_count as u32))
            .map(|(bands, job)| {
                let (stopwatch, job) = (Stopwatch::start(is_profiling), u64::from(job));
                bands.resize_with(bands.len().max(culler.tiling.band_count()), Vec::new);
                bands.iter_mut().for_each(Vec::clear);
                let group_range = group_count * job / job_count..group_count * (job + 1) / job_count;
                dispatch!(simd, simd => culler.cull_group_range(simd, group_range, bands));
                stopwatch.elapsed()
            })
            .sum()
    }

    /// Calls `visit` once for each meshlet that overlaps `tile`, in unspecified order.
    #[inline]
    pub fn for_each_overlapping(&self, tiling: &Tiling, tile: Rect, mut visit: impl FnMut(VisibleMeshlet)) {
        let first_band = tiling.get_band_index(tile.rows[0]);
        for band in first_band..=tiling.get_band_index(tile.rows[1]) {
            // If the tile spans two bands, meshlets that start above the second band were visited in the first.
            let min_row = if band == first_band { 0 } else { band as u16 * tiling.tile_size[1] as u16 };
            for meshlet in self.jobs[..self.job_count].iter().flat_map(|bands| &bands[band]) {
                if meshlet.overlaps(tile) && meshlet.rows[0] >= min_row {
                    visit(*meshlet);
                }
            }
        }
    }
}

/// The read-only inputs of meshlet culling.
pub struct Culler<'a> {
    pub instances: &'a [Instance],
    pub instance_setup: &'a InstanceSetup,
    pub view_transform: &'a ViewTransform,
    pub tiling: &'a Tiling,
}

impl Culler<'_> {
    /// Culls `group_range`, a range in the concatenated meshlet groups of all instances.
    #[inline(never)]
    fn cull_group_range<S: Simd>(&self, simd: S, group_range: Range<u64>, bands: &mut [Vec<VisibleMeshlet>]) {
        let prefix_sums = &self.instance_setup.prefix_sums;
        let first = prefix_sums.partition_point(|sums| sums.group_count <= group_range.start) - 1;
        let mut add_to_bins = |meshlet: VisibleMeshlet| {
            let [top, bottom] = meshlet.rows.map(|row| self.tiling.get_band_index(row.into()));
            bands[top..=bottom].iter_mut().for_each(|band| band.push(meshlet));
        };
        for instance_index in
            (first..self.instances.len()).take_while(|&index| prefix_sums[index].group_count < group_range.end)
        {
            let instance_groups = prefix_sums[instance_index].group_count..prefix_sums[instance_index + 1].group_count;
            if instance_groups.is_empty() {
                continue;
            }
            match self.try_defer_instance(simd, instance_index) {
                Some(deferred) if group_range.contains(&instance_groups.start) => add_to_bins(deferred),
                Some(_) => {}
                None => {
                    let groups = instance_groups.start.max(group_range.start) - instance_groups.start
                        ..instance_groups.end.min(group_range.end) - instance_groups.start;
                    self.cull_groups(
                        simd,
                        instance_index,
                        groups.start as usize..groups.end as usize,
                        &mut add_to_bins,
                    );
                }
            }
        }
    }

    /// Returns one entry for the whole instance if it is small on screen and has several meshlets. If it turns out to
    /// be occluded, its meshlets are never read.
    #[inline(never)]
    fn try_defer_instance<S: Simd>(&self, simd: S, instance_index: usize) -> Option<VisibleMeshlet> {
        let view_data = &self.instance_setup.view_data[instance_index];
        let mesh = view_data.mesh(&self.instances[instance_index]);
        let meshlet_count = mesh.meshlets.len().min(self.instance_setup.count_groups(instance_index) * LANES);
        if !DEFERRED_MESHLET_COUNTS.contains(&meshlet_count) || view_data.alpha_mode == AlphaMode::Blend {
            return None;
        }
        kernel!(simd, {
            let (screen_bounds, mut deferred) = (
                ScreenBounds::from_first_box(
                    simd,
                    &mesh.root_group,
                    &view_data.clip_from_object,
                    self.view_transform.near,
                )?,
                None,
            );
            self.emit_visible(
                &screen_bounds,
                mask_from_bits(simd, 1),
                instance_index,
                VisibleMeshlet::DEFERRED_INSTANCE,
                &mut |entry| deferred = Some(entry),
            );
            deferred.filter(|deferred| deferred.rect().size().iter().all(|&side| side <= MAX_DEFERRED_SIZE))
        })
    }

    /// Calls `emit` for each meshlet in the given `groups` of an instance that survives culling.
    #[inline(never)]
    pub fn cull_groups<S: Simd>(
        &self,
        simd: S,
        instance_index: usize,
        groups: Range<usize>,
        emit: &mut impl FnMut(VisibleMeshlet),
    ) {
        let view_data = &self.instance_setup.view_data[instance_index];
        let mesh = view_data.mesh(&self.instances[instance_index]);
        // A mesh of one meshlet is seldom flat enough for cone culling to repay the matrix inversion.
        let camera = (!view_data.two_sided && mesh.meshlets.len() > 1).then(|| self.get_object_space_camera(view_data));
        let lod = (view_data.get_hierarchy(&self.instances[instance_index]))
            .map(|hierarchy| (hierarchy, LodSelector::new(view_data, self.view_transform)));
        let groups = groups.start..groups.end.min(self.instance_setup.count_groups(instance_index));
        kernel!(simd, {
            for group in groups {
                let (bounds, first_meshlet) = (&mesh.meshlet_groups[group], group * LANES);
                let mut active = LANE_INDICES.load(simd).simd_lt((mesh.meshlets.len() - first_meshlet) as i32);
                if let Some((hierarchy, selector)) = &lod {
                    active &=
                        mask_from_bits(simd, selector.select_meshlets(hierarchy, first_meshlet..first_meshlet + LANES));
                }
                if let Some(camera) = camera {
                    active &= !test_back_facing(simd, bounds, camera);
                }
                if active.any_true() {
                    let screen_bounds =
                        ScreenBounds::from_boxes(simd, bounds, &view_data.clip_from_object, self.view_transform.near);
                    self.emit_visible(&screen_bounds, active, instance_index, first_meshlet as u32, emit);
                }
            }
        });
    }

    /// Returns the camera position in object space (w = 1), or for an orthographic lens the direction to it (w = 0).
    fn get_object_space_camera(&self, view_data: &InstanceViewData) -> Vec4 {
        let object_from_camera = view_data.camera_from_object.as_daffine3().inverse();
        match self.view_transform.is_perspective {
            true => object_from_camera.translation.as_vec3().extend(1.0),
            false => object_from_camera.matrix3.z_axis.normalize().as_vec3().extend(0.0),
        }
    }

    /// Calls `emit` for each `active` lane whose `screen_bounds` may contain a sample and are not beyond the far plane.
    #[inline(always)]
    fn emit_visible<S: Simd>(
        &self,
        screen_bounds: &ScreenBounds<S>,
        mut active: Mask<S>,
        instance_index: usize,
        first_meshlet: u32,
        emit: &mut impl FnMut(VisibleMeshlet),
    ) {
        let (simd, view_data) = (screen_bounds.max_inverse_depth.simd, &self.instance_setup.view_data[instance_index]);
        // Covers the sample offsets, the corners of wide lines, and rounding.
        let margin = (self.tiling.samples.max_offset() + ROUNDING_MARGIN + 2 * view_data.half_width) as f32;
        let mut needs_clipping = screen_bounds.crosses_near;
        let mut max_extent = splat_f32(simd, 0.0);
        let mut spans = [[splat_i32(simd, 0); 2]; 2];
        for (axis, span) in spans.iter_mut().enumerate() {
            let (min, max) = (screen_bounds.min[axis] - margin, screen_bounds.max[axis] + margin);
            max_extent = (max - min).max_deterministic(max_extent);
            needs_clipping |=
                min.simd_lt(-GUARD_BAND_FRACTION * GUARD_BAND) | max.simd_gt(GUARD_BAND_FRACTION * GUARD_BAND);
            let (center_pixel, side) =
                (self.view_transform.center_pixel[axis] as f32, self.view_transform.size[axis] as f32);
            let first = ((min / SUBPIXELS_PER_PIXEL as f32).ceil() + center_pixel).clamp_deterministic(0.0, side);
            let last =
                ((max / SUBPIXELS_PER_PIXEL as f32).floor() + center_pixel).clamp_deterministic(-1.0, side - 1.0);
            active &= first.simd_le(last);
            *span = [first.to_ints(), last.to_ints()];
        }
        let max_inverse_depth = screen_bounds.max_inverse_depth
            + screen_bounds.max_inverse_depth.abs() * (LINE_DEPTH_BIAS + DEPTH_TOLERANCE);
        active &= max_inverse_depth.simd_ge(self.view_transform.far);
        let is_compact =
            mask_to_bits(!needs_clipping & max_extent.simd_le((MAX_COMPACT_SIZE * SUBPIXELS_PER_PIXEL) as f32));
        let ([[left, right], [top, bottom]], needs_clipping) = (spans, mask_to_bits(needs_clipping));
        for lane in iter_set_bits(mask_to_bits(active)) {
            emit(VisibleMeshlet {
                max_inverse_depth: max_inverse_depth[lane],
                instance_index: instance_index as u32,
                is_blended: view_data.alpha_mode == AlphaMode::Blend,
                meshlet_index: first_meshlet + lane as u32,
                columns: [left[lane] as u16, right[lane] as u16],
                rows: [top[lane] as u16, bottom[lane] as u16],
                needs_clipping: needs_clipping >> lane & 1 != 0,
                is_compact: is_compact >> lane & 1 != 0,
            });
        }
    }
}

/// Returns a mask of the meshlets whose triangles are all back-facing.
///
/// With `v` from the camera to the center of the bounding sphere, its radius `r`, and the cone's axis `a` and half
/// angle `θ`, the test is `v·a > |v| sin θ + r (1 + sin θ)`.
#[inline(always)]
fn test_back_facing<S: Simd>(simd: S, group: &MeshletGroup, camera: Vec4) -> Mask<S> {
    let view_vector = Vec3s::load(simd, &group.center) * camera.w - camera.truncate();
    let (half_size, sine) = (Vec3s::load(simd, &group.half_size), group.cone_sine.load(simd));
    let radius = half_size.dot(half_size).sqrt() * camera.w;
    let threshold =
        view_vector.dot(view_vector).max_deterministic(f32::MIN_POSITIVE).sqrt() * sine + radius * (sine + 1.0);
    view_vector.dot(Vec3s::load(simd, &group.cone_axis)).simd_gt(threshold)
}
