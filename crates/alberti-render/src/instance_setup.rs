//! Step 1: transforms each instance to camera space, selects its level of detail (LOD) and culls it against the view
//! frustum.
//!
//! Only matrices are computed here. Vertices are transformed later, and only those of meshlets that survive culling.

use std::sync::atomic::{AtomicBool, Ordering};

use rayon::prelude::*;

use crate::frustum::{compute_object_frustum, is_box_outside};
use crate::lod::{LodSelector, compute_max_scale};
use crate::view::{Instance, MIN_OPAQUE_ALPHA};
use crate::view_transform::{ClipRows, SUBPIXELS_PER_PIXEL, ViewTransform};
use alberti_asset::{AlphaMode, LodBounds, LodHierarchy, MAX_MESHLET_TRIANGLES, Mesh, Topology};
use alberti_core::math::{Affine3, Mat3, Vec4};
use alberti_core::simd::LANES;

/// The purpose of a pass, which determines the instances, LODs and faces that it draws.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PassKind {
    /// A shaded image.
    Color,
    /// A shaded image in which individual triangles are visible, so LODs are disabled.
    Faceted,
    /// A shaded image in which every triangle is transparent except for its edges.
    Wireframe,
    /// The depth of opaque and alpha-tested triangles.
    Depth,
    /// Like `Depth`, without back-face culling. It runs inside a job of another pass, and therefore on one thread.
    Shadow,
}

/// The data of an instance that depends on the camera and the pass.
#[derive(Clone, Copy, Default)]
pub struct InstanceViewData {
    pub camera_from_object: Affine3,
    pub clip_from_object: ClipRows,
    /// Whether the transform reverses the winding of triangles.
    pub is_mirrored: bool,
    /// Half the width of the mesh's lines or points, in subpixels. Zero for triangles.
    pub half_width: i32,
    /// The material's alpha mode, unless the pass overrides it.
    pub alpha_mode: AlphaMode,
    /// Whether back faces are drawn. The material's setting, unless the pass overrides it.
    pub two_sided: bool,
    pub is_transmissive: bool,
    /// The selected LOD: 0 for the full mesh, [`HIERARCHY_LOD`], or one more than the index in `Mesh::lods`.
    lod: u8,
}

/// The value of [`InstanceViewData::lod`] for a mesh whose LOD is selected for each meshlet, from its hierarchy.
const HIERARCHY_LOD: u8 = u8::MAX;

/// Screen-space error up to which a shape's LOD is always used, in pixels. It is less than the spacing of MSAA samples.
const MAX_LOD_ERROR: f32 = 0.2;

/// Ratio of the shorter side of the frame to the width of a line: 2 pixels at 1080p.
const FRAME_SIZE_PER_LINE_WIDTH: f32 = 540.0;
/// Minimum width of a line or point, in pixels. Above 1, a line covers a pixel center in every row or column.
const MIN_LINE_WIDTH: f32 = 1.2;
/// Ratio of the shorter side of the frame to the maximum width of a point.
const FRAME_SIZE_PER_POINT_WIDTH: f32 = 100.0;
/// Lower bound of the maximum width of a point, in pixels, for small frames.
const MIN_POINT_WIDTH_LIMIT: f32 = 4.0;
/// Width of a point as a fraction of the estimated spacing between points.
const POINT_WIDTH_PER_SPACING: f32 = 0.7;
/// Minimum number of instances per rayon job, to amortize scheduling.
const MIN_INSTANCES_PER_JOB: usize = 256;

impl InstanceViewData {
    pub fn new(instance: &Instance, view_transform: &ViewTransform, pass_kind: PassKind) -> Self {
        let Instance { mesh, material, world_from_object, .. } = instance;
        let is_edges_only = pass_kind == PassKind::Wireframe && instance.supports_wireframe();
        let matrix = view_transform.view_rotation * world_from_object.matrix3 * view_transform.units_per_meter;
        let translation = view_transform.transform_to_camera(world_from_object.translation);
        let to_object = |row: Vec4| (matrix.transpose() * row.truncate()).extend(row.dot(translation.extend(1.0)));
        let ClipRows { x, y, z, w } = view_transform.clip_from_camera;
        let camera_from_object = Affine3::from_mat3_translation(matrix, translation);
        let mut view_data = Self {
            camera_from_object,
            half_width: (compute_primitive_width(mesh, &camera_from_object, view_transform)
                * 0.5
                * SUBPIXELS_PER_PIXEL as f32) as i32,
            clip_from_object: ClipRows { x: to_object(x), y: to_object(y), z: to_object(z), w: to_object(w) },
            alpha_mode: match (instance.get_alpha_mode(), pass_kind) {
                _ if is_edges_only => AlphaMode::Blend,
                (AlphaMode::Blend, PassKind::Depth | PassKind::Shadow) => AlphaMode::Mask { cutoff: MIN_OPAQUE_ALPHA },
                (alpha_mode, _) => alpha_mode,
            },
            is_transmissive: material.is_transmissive() && !is_edges_only,
            two_sided: match pass_kind {
                PassKind::Shadow => !crate::shadow::is_bulb(instance, view_transform, &camera_from_object),
                _ => material.two_sided || is_edges_only,
            },
            is_mirrored: matrix.as_dmat3().determinant() < 0.0,
            lod: match pass_kind {
                PassKind::Faceted | PassKind::Wireframe => 0,
                // The shadow filter blurs an edge over several texels, which hides a larger error.
                PassKind::Shadow => select_lod(mesh, &camera_from_object, view_transform, 2.0 * MAX_LOD_ERROR),
                PassKind::Color | PassKind::Depth => {
                    select_lod(mesh, &camera_from_object, view_transform, MAX_LOD_ERROR)
                }
            },
        };
        if view_transform.lod_tolerance > 0.0 {
            view_data.lod = view_data.lod.max(view_data.select_tolerated_lod(mesh, view_transform));
        }
        view_data
    }

    /// Returns the LOD of `mesh` that [`ViewTransform::lod_tolerance`] allows.
    fn select_tolerated_lod(&self, mesh: &Mesh, view_transform: &ViewTransform) -> u8 {
        if mesh.get_lod_hierarchy().is_some() {
            return HIERARCHY_LOD;
        }
        let (selector, aabb) = (LodSelector::new(self, view_transform), mesh.bounds());
        mesh.lods.iter().take_while(|&&(error, _)| selector.accepts(LodBounds { error, aabb })).count() as u8
    }

    /// The hierarchy of the mesh of `instance`, if the pass draws from it.
    #[inline(always)]
    pub fn get_hierarchy<'a>(&self, instance: &'a Instance) -> Option<&'a LodHierarchy> {
        if self.lod == HIERARCHY_LOD { instance.mesh.get_lod_hierarchy() } else { None }
    }

    /// Returns the numbers of triangle ids and meshlet groups that `instance` needs.
    fn count_elements(&self, instance: &Instance, view_transform: &ViewTransform) -> PrefixSums {
        let mesh = self.mesh(instance);
        let group_count = self.get_hierarchy(instance).map_or(mesh.meshlet_groups.len(), |hierarchy| {
            LodSelector::new(self, view_transform).count_candidates(hierarchy, instance.mesh.bounds()).div_ceil(LANES)
        });
        let id_count = mesh.triangles.len().min(group_count * LANES * MAX_MESHLET_TRIANGLES);
        PrefixSums { id_count: id_count as u64, group_count: group_count as u64 }
    }

    /// The selected LOD of the mesh of `instance`, or the meshlets of all LODs if it has a hierarchy.
    #[inline(always)]
    pub fn mesh<'a>(&self, instance: &'a Instance) -> &'a Mesh {
        match self.lod {
            0 => &instance.mesh,
            HIERARCHY_LOD => self.get_hierarchy(instance).map_or(&instance.mesh, |hierarchy| &hierarchy.mesh),
            lod => &instance.mesh.lods[usize::from(lod) - 1].1,
        }
    }

    /// Returns the camera-space units per unit of object space, averaged over the axes.
    pub fn compute_mean_scale(&self) -> f32 {
        let matrix = self.camera_from_object.matrix3;
        (matrix.x_axis.length() + matrix.y_axis.length() + matrix.z_axis.length()) / 3.0
    }

    /// Returns the matrix that transforms object-space normals to camera space, at a length of about 1.
    pub fn compute_normal_matrix(&self) -> Mat3 {
        let matrix = self.camera_from_object.matrix3;
        let max_element = matrix.abs().to_cols_array().into_iter().fold(0.0, f32::max);
        let [x, y, z] = [matrix.x_axis, matrix.y_axis, matrix.z_axis].map(|axis| axis / max_element);
        // The cofactor matrix, unlike the inverse transpose, exists for a singular transform.
        Mat3::from_cols(y.cross(z), z.cross(x), x.cross(y)) * if self.is_mirrored { -1.0 } else { 1.0 }
    }
}

/// Returns the number of LODs of `mesh` whose projected error is at most `max_error` pixels.
fn select_lod(mesh: &Mesh, camera_from_object: &Affine3, view_transform: &ViewTransform, max_error: f32) -> u8 {
    if mesh.lods.is_empty() {
        return 0;
    }
    let mut pixels_per_unit = compute_max_scale(camera_from_object.matrix3) * view_transform.focal_length.max_element();
    if view_transform.is_perspective {
        // Perspective magnification increases with proximity to the camera and with distance from the optical axis.
        let bounds = mesh.bounds().transformed(camera_from_object);
        let (min_depth, max_axis_offset) = (-bounds.max.z, bounds.min.abs().max(bounds.max.abs()).truncate());
        pixels_per_unit *= if min_depth > 0.0 {
            max_axis_offset.extend(min_depth).length() / (min_depth * min_depth)
        } else {
            f32::INFINITY
        };
    }
    mesh.lods.iter().take_while(|(error, _)| error * pixels_per_unit <= max_error).count() as u8
}

/// Returns the width of the lines or points of `mesh`, in pixels. Points grow to close the gaps in a scanned surface,
/// up to a size at which isolated points are easy to see.
fn compute_primitive_width(mesh: &Mesh, camera_from_object: &Affine3, view_transform: &ViewTransform) -> f32 {
    let shorter_side = view_transform.size[0].min(view_transform.size[1]) as f32;
    let line_width = (shorter_side / FRAME_SIZE_PER_LINE_WIDTH).max(MIN_LINE_WIDTH);
    match mesh.topology() {
        Topology::Triangles => 0.0,
        Topology::Lines => line_width,
        Topology::Points => {
            let bounds = mesh.bounds().transformed(camera_from_object);
            let diameter = 2.0 * bounds.half_size().length();
            let distance =
                if view_transform.is_perspective { bounds.center().length().max(0.5 * diameter) } else { 1.0 };
            let spacing = diameter / distance * view_transform.focal_length.y / (mesh.primitive_count() as f32).sqrt();
            let max_width = (shorter_side / FRAME_SIZE_PER_POINT_WIDTH).max(MIN_POINT_WIDTH_LIMIT);
            if spacing > 0.0 { (POINT_WIDTH_PER_SPACING * spacing).clamp(line_width, max_width) } else { max_width }
        }
    }
}

/// Prefix sums over the instances that survive frustum culling.
#[derive(Clone, Copy, Default)]
pub struct PrefixSums {
    /// Number of triangle slots. A triangle's id is the first id of its instance plus its slot index in the mesh.
    pub id_count: u64,
    /// Number of groups of 16 meshlets.
    pub group_count: u64,
}

/// The results of step 1 for every instance of a view.
#[derive(Default)]
pub struct InstanceSetup {
    pub view_data: Vec<InstanceViewData>,
    /// For each instance, the sums over the preceding instances. An extra last element holds the totals.
    pub prefix_sums: Vec<PrefixSums>,
    /// Whether the pass draws every instance, and not only the occluders.
    pub is_shaded: bool,
    /// Whether a transmissive instance is in the frustum.
    pub has_transmission: bool,
}

impl InstanceSetup {
    /// Sets up `instances` for a pass, and returns their total triangle count before culling.
    pub fn update(&mut self, instances: &[Instance], view_transform: &ViewTransform, pass_kind: PassKind) -> u64 {
        self.is_shaded = matches!(pass_kind, PassKind::Color | PassKind::Faceted | PassKind::Wireframe);
        self.view_data.resize(instances.len(), InstanceViewData::default());
        self.prefix_sums.resize(instances.len() + 1, PrefixSums::default());
        let has_transmission = AtomicBool::new(false);
        let triangle_count = (instances, &mut self.view_data, &mut self.prefix_sums[1..])
            .into_par_iter()
            .with_min_len(if pass_kind == PassKind::Shadow { usize::MAX } else { MIN_INSTANCES_PER_JOB })
            .map(|(instance, view_data, counts)| {
                let mesh = &instance.mesh;
                *view_data = InstanceViewData::new(instance, view_transform, pass_kind);
                let is_excluded = !self.is_shaded && !instance.is_occluder();
                let frustum =
                    || compute_object_frustum(&view_data.clip_from_object, view_transform, view_data.half_width);
                *counts = match is_excluded || is_box_outside(&frustum(), mesh.bounds()) {
                    true => PrefixSums::default(),
                    false => view_data.count_elements(instance, view_transform),
                };
                if view_data.is_transmissive && counts.id_count > 0 {
                    has_transmission.store(true, Ordering::Relaxed);
                }
                if mesh.topology() == Topology::Triangles { mesh.primitive_count() as u64 } else { 0 }
            })
            .sum();
        self.has_transmission = has_transmission.into_inner();
        let mut total = PrefixSums::default();
        for sums in &mut self.prefix_sums {
            total = PrefixSums {
                id_count: total.id_count + sums.id_count,
                group_count: total.group_count + sums.group_count,
            };
            *sums = total;
        }
        assert!(
            total.id_count < u64::from(u32::MAX),
            "the view needs {} triangle ids; the count must be less than {}",
            total.id_count,
            u32::MAX
        );
        triangle_count
    }

    /// Iterates over the indices of the transmissive instances in the frustum.
    pub fn iter_transmissive(&self) -> impl Iterator<Item = u32> {
        (0..self.view_data.len() as u32).filter(|&index| {
            self.view_data[index as usize].is_transmissive && self.first_id(index + 1) > self.first_id(index)
        })
    }

    /// Returns the number of leading meshlet groups of the instance at `instance_index` that the pass may draw.
    pub fn count_groups(&self, instance_index: usize) -> usize {
        (self.prefix_sums[instance_index + 1].group_count - self.prefix_sums[instance_index].group_count) as usize
    }

    /// Returns the id of the first triangle of the instance at `instance_index`.
    pub fn first_id(&self, instance_index: u32) -> u32 {
        self.prefix_sums[instance_index as usize].id_count as u32
    }
}
