//! The render-ready form of a mesh: meshlets, each with its own copy of its vertices, and their culling bounds.
//!
//! Backface culling of meshlets uses normal cones, from Shirman and Abi-Ezzi, "The Cone of Normals Technique for Fast
//! Processing of Curved Patches" (1993).

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock};

use alberti_core::archive::Archive;
use alberti_core::math::{Aabb, Affine3, Vec3};
use alberti_core::simd::{LANES, SimdArray};
use rayon::prelude::*;

use crate::lod::HierarchyCell;
use crate::meshlet::{MAX_MESHLET_TRIANGLES, MAX_MESHLET_VERTICES, MeshletBuilder, write_attribute, write_triangles};
use crate::skinning::{Rig, transform_normal, update_xyz};
use crate::{MeshData, MeshError, Topology};

/// Padding of a meshlet's AABB relative to its largest coordinate. It covers rounding here and in the transform.
const BOUNDS_PADDING: f32 = 1e-6;
/// Padding of the sine of a normal cone's half angle. It covers rounding here and in the transform.
const CONE_SINE_PADDING: f32 = 0.01;
/// The cosine of the largest half angle of a normal cone, about 87°. A wider cone would almost never be culled.
const MIN_CONE_COSINE: f32 = 0.05;

/// One element of a vertex attribute array: the 16 bytes that a lane loads in a gather.
pub type Float4 = [f32; 4];

/// Validated geometry that is ready to render.
// Meshlet `m` owns a fixed-size range of each vertex array and of the triangle array, so a triangle's index is enough
// to locate its vertices. The array of an attribute that the mesh lacks is empty.
#[derive(Clone, Archive)]
pub struct Mesh {
    /// The position, and the U coordinate of UV set 0.
    #[doc(hidden)]
    pub position_u: Vec<Float4>,
    /// The normal, and the V coordinate of UV set 0.
    #[doc(hidden)]
    pub normal_v: Vec<Float4>,
    /// UV set 1, padded with zeros.
    #[doc(hidden)]
    pub second_uv: Vec<Float4>,
    /// Linear RGBA vertex colors.
    #[doc(hidden)]
    pub colors: Vec<Float4>,
    /// The tangent, and the sign of the bitangent.
    #[doc(hidden)]
    pub tangents: Vec<Float4>,
    /// Three meshlet-local vertex indices, and a padding byte. A line or a point repeats its last index.
    #[doc(hidden)]
    pub triangles: Vec<[u8; 4]>,
    /// The element counts of each meshlet.
    #[doc(hidden)]
    pub meshlets: Vec<Meshlet>,
    /// The culling data. Meshlet `m` is in lane `m % LANES` of group `m / LANES`.
    #[doc(hidden)]
    pub meshlet_groups: Vec<MeshletGroup>,
    /// The AABB of the whole mesh, in lane 0.
    #[doc(hidden)]
    pub root_group: MeshletGroup,
    /// Whether `normal_v` holds normals. It may hold only V coordinates.
    #[doc(hidden)]
    pub has_normals: bool,
    /// The least and the greatest alpha of the vertex colors.
    #[doc(hidden)]
    pub alpha_range: [f32; 2],
    /// A cache key: two meshes with the same id have the same geometry.
    #[doc(hidden)]
    #[archive(skip, default = allocate_geometry_id)]
    pub geometry_id: u64,
    /// The levels of detail (LODs), in order of decreasing triangle count, each with its geometric error in object
    /// space. They have the same attributes as this mesh.
    #[doc(hidden)]
    pub lods: Vec<(f32, Mesh)>,
    pub(crate) lod_hierarchy: HierarchyCell,
    rig: Option<Arc<Rig>>,
    topology: Topology,
    bounds: Aabb,
    primitive_count: usize,
}

/// Returns a geometry id that is unique within this process.
fn allocate_geometry_id() -> u64 {
    static NEXT_GEOMETRY_ID: AtomicU64 = AtomicU64::new(0);
    NEXT_GEOMETRY_ID.fetch_add(1, Ordering::Relaxed)
}

/// The number of elements that a meshlet uses in its ranges of the vertex and triangle arrays.
#[derive(Clone, Copy, Archive)]
pub struct Meshlet {
    pub vertex_count: u8,
    pub triangle_count: u8,
}

/// The object-space culling data of 16 meshlets, one per lane.
#[derive(Clone, Copy, Default, Archive)]
pub struct MeshletGroup {
    /// The center of the AABB.
    pub center: [SimdArray<f32>; 3],
    /// The padded half extents of the AABB.
    pub half_size: [SimdArray<f32>; 3],
    /// The axis of the cone that bounds the triangle normals, or zero if the cone is too wide.
    pub cone_axis: [SimdArray<f32>; 3],
    /// The padded sine of the cone's half angle.
    pub cone_sine: SimdArray<f32>,
}

impl MeshletGroup {
    fn set_lane(&mut self, lane: usize, bounds: Aabb, cone: Option<(Vec3, f32)>) {
        let (center, half_size, (axis, sine)) = (bounds.center(), bounds.half_size(), cone.unwrap_or_default());
        let half_size = half_size + (center.abs() + half_size).max_element() * BOUNDS_PADDING;
        self.cone_sine.0[lane] = sine + CONE_SINE_PADDING;
        for component in 0..3 {
            self.center[component].0[lane] = center[component];
            self.half_size[component].0[lane] = half_size[component];
            self.cone_axis[component].0[lane] = axis[component];
        }
    }
}

impl Mesh {
    /// Validates `data` and partitions it into meshlets.
    pub fn new(data: &MeshData) -> Result<Self, MeshError> {
        Self::partition_with(data, &mut MeshletBuilder::default())
    }

    /// Like [`Mesh::new`], and leaves the partition in `meshlets`.
    pub(crate) fn partition_with(data: &MeshData, meshlets: &mut MeshletBuilder) -> Result<Self, MeshError> {
        data.validate()?;
        meshlets.partition(data);
        meshlets.release_keys();
        let mut mesh = Self {
            position_u: Vec::new(),
            normal_v: Vec::new(),
            second_uv: Vec::new(),
            colors: Vec::new(),
            tangents: Vec::new(),
            triangles: Vec::new(),
            meshlets: Vec::new(),
            meshlet_groups: Vec::new(),
            root_group: MeshletGroup::default(),
            has_normals: false,
            alpha_range: [1.0; 2],
            geometry_id: 0,
            lods: Vec::new(),
            lod_hierarchy: HierarchyCell::new(),
            bounds: Aabb::EMPTY,
            rig: None,
            topology: data.topology,
            primitive_count: 0,
        };
        mesh.write_geometry(data, meshlets);
        Ok(mesh)
    }

    /// Replaces the geometry with that of `data`, reusing this mesh's buffers and those of `meshlets`. On failure the
    /// mesh is unchanged. The result is never simplified, like that of [`Mesh::with_full_detail`].
    #[doc(hidden)]
    pub fn rebuild(&mut self, data: &MeshData, meshlets: &mut MeshletBuilder) -> Result<(), MeshError> {
        data.validate()?;
        meshlets.partition(data);
        self.write_geometry(data, meshlets);
        self.lod_hierarchy = None.into();
        Ok(())
    }

    /// Fills every field from `data` and its partition into `meshlets`.
    fn write_geometry(&mut self, data: &MeshData, meshlets: &MeshletBuilder) {
        let get_uv = |vertex: usize| data.uvs[0].get(vertex).copied().unwrap_or_default();
        let get_normal = |vertex: usize| data.normals.get(vertex).map_or(Vec3::ZERO, |normal| sanitize_normal(*normal));
        write_attribute(&mut self.position_u, meshlets, true, |vertex| {
            data.positions[vertex].extend(get_uv(vertex).x).into()
        });
        write_attribute(&mut self.normal_v, meshlets, data.normals.len() + data.uvs[0].len() > 0, |vertex| {
            get_normal(vertex).extend(get_uv(vertex).y).into()
        });
        write_attribute(&mut self.second_uv, meshlets, !data.uvs[1].is_empty(), |vertex| {
            data.uvs[1][vertex].extend(0.0).extend(0.0).into()
        });
        write_attribute(&mut self.colors, meshlets, !data.colors.is_empty(), |vertex| data.colors[vertex].into());
        write_attribute(&mut self.tangents, meshlets, !data.tangents.is_empty(), |vertex| {
            sanitize_normal(data.tangents[vertex].truncate()).extend(data.tangents[vertex].w).into()
        });
        write_triangles(&mut self.triangles, meshlets);
        self.meshlets.clear();
        self.meshlets.extend(meshlets.iter().map(|meshlet| Meshlet {
            vertex_count: meshlet.vertex_count as u8,
            triangle_count: meshlet.triangle_count as u8,
        }));
        self.meshlet_groups.clear();
        self.meshlet_groups.resize(self.meshlets.len().div_ceil(LANES), MeshletGroup::default());
        self.lods.clear();
        self.has_normals = !data.normals.is_empty();
        self.alpha_range = compute_alpha_range(data.colors.iter().map(|color| color.w));
        self.rig = Rig::new(data, meshlets).map(Arc::new);
        (self.topology, self.primitive_count) = (data.topology, data.primitive_count());
        self.update_bounds(data.topology == Topology::Triangles);
    }

    /// Returns a shared mesh with no vertices, which replaces the mesh of a hidden instance.
    #[doc(hidden)]
    pub fn get_empty(topology: Topology) -> Arc<Self> {
        static MESHES: LazyLock<[Arc<Mesh>; 3]> = LazyLock::new(|| {
            [Topology::Triangles, Topology::Lines, Topology::Points].map(|topology| {
                Arc::new(Mesh::new(&MeshData { topology, ..MeshData::default() }).expect("an empty mesh is valid"))
            })
        });
        MESHES[topology as usize].clone()
    }

    /// The AABB of the vertices that the indices reference.
    pub fn bounds(&self) -> Aabb {
        self.bounds
    }

    /// A point and the normal of the mesh's plane, if it is one meshlet of coplanar triangles, such as a card.
    #[doc(hidden)]
    pub fn find_plane(&self) -> Option<(Vec3, Vec3)> {
        let group = self.meshlet_groups.first().filter(|_| self.meshlets.len() == 1)?;
        let normal = Vec3::from(group.cone_axis.map(|component| component.0[0]));
        let is_flat = normal != Vec3::ZERO && group.cone_sine.0[0] < 2.0 * CONE_SINE_PADDING;
        is_flat.then(|| (Vec3::from_slice(&self.position_u[0]), normal))
    }

    /// Whether the mesh consists of triangles, lines or points.
    pub fn topology(&self) -> Topology {
        self.topology
    }

    /// The number of triangles, lines or points in the source data, including degenerate ones.
    pub fn primitive_count(&self) -> usize {
        self.primitive_count
    }

    /// The position of every referenced vertex. A vertex is repeated for each meshlet that uses it.
    pub fn positions(&self) -> impl Iterator<Item = Vec3> {
        (0..self.meshlets.len()).flat_map(|meshlet_index| self.meshlet_positions(meshlet_index))
    }

    /// The vertex positions of every triangle. It is empty for a mesh of lines or points.
    pub fn triangle_positions(&self) -> impl Iterator<Item = [Vec3; 3]> {
        let meshlet_count = if self.topology == Topology::Triangles { self.meshlets.len() } else { 0 };
        (0..meshlet_count).flat_map(|meshlet_index| self.meshlet_triangles(meshlet_index))
    }

    /// The attribute array whose last component is the V coordinate of UV set 0. If `normal_v` is empty, this is
    /// `position_u`, whose U coordinates are then zero.
    #[doc(hidden)]
    pub fn attribute_with_v(&self) -> &[Float4] {
        if self.normal_v.is_empty() { &self.position_u } else { &self.normal_v }
    }

    /// The range of the vertex array `attribute` that a meshlet uses. It is empty if the mesh lacks the attribute.
    #[doc(hidden)]
    #[inline]
    pub fn meshlet_attribute<'a>(&self, attribute: &'a [Float4], meshlet_index: usize) -> &'a [Float4] {
        let start = meshlet_index * MAX_MESHLET_VERTICES;
        attribute.get(start..start + usize::from(self.meshlets[meshlet_index].vertex_count)).unwrap_or_default()
    }

    /// Returns the center and the padded half extents of a meshlet's AABB.
    #[doc(hidden)]
    pub fn get_meshlet_bounds(&self, meshlet_index: usize) -> (Vec3, Vec3) {
        let (group, lane) = (&self.meshlet_groups[meshlet_index / LANES], meshlet_index % LANES);
        let get_lane = |[x, y, z]: &[SimdArray<f32>; 3]| Vec3::new(x.0[lane], y.0[lane], z.0[lane]);
        (get_lane(&group.center), get_lane(&group.half_size))
    }

    /// The positions of a meshlet's vertices.
    #[doc(hidden)]
    pub fn meshlet_positions(&self, meshlet_index: usize) -> impl Iterator<Item = Vec3> {
        self.meshlet_attribute(&self.position_u, meshlet_index).iter().map(|position_u| Vec3::from_slice(position_u))
    }

    fn meshlet_triangles(&self, meshlet_index: usize) -> impl Iterator<Item = [Vec3; 3]> {
        let vertices = &self.position_u[meshlet_index * MAX_MESHLET_VERTICES..];
        let triangles = &self.triangles[meshlet_index * MAX_MESHLET_TRIANGLES..]
            [..self.meshlets[meshlet_index].triangle_count.into()];
        triangles.iter().map(|&[a, b, c, _]| [a, b, c].map(|index| Vec3::from_slice(&vertices[usize::from(index)])))
    }

    /// Recomputes the bounds of the mesh and its meshlets from the vertices, and assigns a new geometry id.
    pub(crate) fn update_bounds(&mut self, with_cones: bool) {
        self.geometry_id = allocate_geometry_id();
        let mut groups = std::mem::take(&mut self.meshlet_groups);
        self.bounds = (groups.par_iter_mut().enumerate().with_min_len(8))
            .map(|(group_index, group)| {
                let meshlet_indices = (group_index * LANES..self.meshlets.len()).take(LANES);
                meshlet_indices
                    .map(|index| self.update_meshlet_bounds(index, with_cones, group))
                    .fold(Aabb::EMPTY, Aabb::union)
            })
            .reduce(|| Aabb::EMPTY, Aabb::union);
        self.meshlet_groups = groups;
        self.root_group.set_lane(0, self.bounds, None);
    }

    /// Writes a meshlet's culling data to its lane of `group`, and returns its AABB.
    fn update_meshlet_bounds(&self, meshlet_index: usize, with_cone: bool, group: &mut MeshletGroup) -> Aabb {
        let bounds = Aabb::from_points(self.meshlet_positions(meshlet_index));
        let cone = with_cone.then(|| self.compute_normal_cone(meshlet_index, bounds.half_size().max_element()));
        group.set_lane(meshlet_index % LANES, bounds, cone.flatten());
        bounds
    }

    /// Returns the axis and the sine of the half angle of a meshlet's normal cone, or `None` if the cone is too wide.
    fn compute_normal_cone(&self, meshlet_index: usize, half_extent: f32) -> Option<(Vec3, f32)> {
        // Scaling the edges to about 1 keeps the cross products of tiny or huge meshes within the range of `f32`.
        let scale = half_extent.recip();
        // One array per component, so that the normalization vectorizes.
        let [mut x, mut y, mut z] = [[0.0; MAX_MESHLET_TRIANGLES]; 3];
        let count = MAX_MESHLET_TRIANGLES.min(self.meshlets[meshlet_index].triangle_count.into());
        for (index, [a, b, c]) in (0..count).zip(self.meshlet_triangles(meshlet_index)) {
            (x[index], y[index], z[index]) = ((b - a) * scale).cross((c - a) * scale).into();
        }
        for index in 0..count {
            let normal = Vec3::new(x[index], y[index], z[index]);
            let inverse_length = normal.length_recip();
            (x[index], y[index], z[index]) =
                (normal * if inverse_length < f32::MAX { inverse_length } else { 0.0 }).into();
        }
        let axis = (0..count).map(|index| Vec3::new(x[index], y[index], z[index])).sum::<Vec3>().try_normalize()?;
        let mut cosines = [1.0; MAX_MESHLET_TRIANGLES];
        for index in 0..count {
            let normal = Vec3::new(x[index], y[index], z[index]);
            cosines[index] = if normal.length_squared() == 0.0 { 1.0 } else { normal.dot(axis) };
        }
        let cosine = cosines[..count].iter().fold(1.0, |min, &cosine| if cosine < min { cosine } else { min });
        (cosine > MIN_CONE_COSINE).then(|| (axis, (1.0 - cosine * cosine).max(0.0).sqrt()))
    }

    /// One more than the highest joint index that influences any vertex.
    #[doc(hidden)]
    pub fn joint_count(&self) -> usize {
        self.rig.as_ref().map_or(0, |rig| rig.joint_count())
    }

    /// The number of morph targets.
    #[doc(hidden)]
    pub fn morph_target_count(&self) -> usize {
        self.rig.as_ref().map_or(0, |rig| rig.morph_target_count())
    }

    /// Overwrites `posed`, a clone of this mesh, with this mesh after morphing and then skinning. It does not allocate.
    ///
    /// `posed_from_rest` holds one skinning matrix per joint. Morph targets beyond the end of `morph_weights` are
    /// skipped, and a vertex that references a joint beyond the end of `posed_from_rest` is not skinned.
    ///
    /// # Panics
    /// If `posed` was not cloned from this mesh.
    pub fn deform_into(&self, posed: &mut Mesh, posed_from_rest: &[Affine3], morph_weights: &[f32]) {
        let Some(rig) = &self.rig else { return };
        let attributes = [
            (&mut posed.position_u, &self.position_u),
            (&mut posed.normal_v, &self.normal_v),
            (&mut posed.tangents, &self.tangents),
        ];
        for (attribute_index, (posed, rest)) in attributes.into_iter().enumerate() {
            posed.copy_from_slice(rest);
            rig.apply_morph_targets(attribute_index, morph_weights, posed);
        }
        if rig.has_color_targets() {
            posed.colors.copy_from_slice(&self.colors);
            rig.apply_color_targets(morph_weights, &mut posed.colors);
            let colors = (0..self.meshlets.len()).flat_map(|index| self.meshlet_attribute(&posed.colors, index));
            posed.alpha_range = compute_alpha_range(colors.map(|&[.., alpha]| alpha));
        }
        let meshlets = self.meshlets.iter().enumerate().filter(|_| !posed_from_rest.is_empty());
        for (meshlet_index, meshlet) in meshlets {
            for vertex in (meshlet_index * MAX_MESHLET_VERTICES..).take(meshlet.vertex_count.into()) {
                let Some(transform) = rig.blend_joint_matrices(vertex, posed_from_rest) else { continue };
                update_xyz(&mut posed.position_u[vertex], |point| transform.transform_point3(point));
                if self.has_normals {
                    update_xyz(&mut posed.normal_v[vertex], |normal| transform_normal(transform.matrix3, normal));
                }
                if let Some(tangent) = posed.tangents.get_mut(vertex) {
                    update_xyz(tangent, |vector| transform.transform_vector3(vector));
                }
            }
        }
        // Recomputing the normal cones for every pose would cost more than their culling saves.
        posed.update_bounds(false);
    }
}

impl fmt::Debug for Mesh {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "Mesh({} {:?} in {} meshlets)", self.primitive_count, self.topology, self.meshlets.len())
    }
}

/// Returns the least and the greatest of `alphas`, or 1 for both if there are none.
fn compute_alpha_range(alphas: impl Iterator<Item = f32>) -> [f32; 2] {
    alphas.map(|alpha| [alpha; 2]).reduce(|[min, max], [alpha, _]| [min.min(alpha), max.max(alpha)]).unwrap_or([1.0; 2])
}

/// Normalizes `normal` unless its length is in about [1e-4, 1], where it is safe to square. A short normal stays short,
/// so that it has little weight in interpolation, as the apex of a cone requires.
pub(crate) fn sanitize_normal(normal: Vec3) -> Vec3 {
    let is_in_range = (1e-8..=1.01).contains(&normal.length_squared());
    if is_in_range { normal } else { normal.as_dvec3().normalize_or_zero().as_vec3() }
}
