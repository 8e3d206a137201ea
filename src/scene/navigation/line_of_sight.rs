//! Line-of-sight tests: ray casts against a two-level BVH, whose leaves are the level's objects and doors.

use std::collections::BTreeMap;
use std::sync::Arc;

use alberti_core::bvh::{Bvh, SweptAabb};

use crate::Invalid;
use crate::archive::Archive;
use crate::math::{Aabb, DVec3, Plane, Ray, SimdLevel, Vec3};
use crate::scene::ObjectId;

/// The occluders of a scene: the triangles of its level and of its doors, all two-sided.
#[derive(Clone, Debug, Archive)]
pub struct LineOfSight {
    /// Sorted by object.
    occluders: Vec<(ObjectId, (OccluderKind, Arc<OccluderMesh>))>,
    /// Its leaf ids are indices in `occluders`.
    bvh: Bvh,
    simd: SimdLevel,
    /// The vertical offset from the floor to the lowest obstacle that an agent cannot step over, in meters.
    walk_ray_offset: DVec3,
}

#[derive(Clone, Copy, Debug, Archive)]
pub(crate) enum OccluderKind {
    Static,
    Door { starts_open: bool },
}

/// An object, its kind, and its triangles in world space.
type OccluderInput = (ObjectId, (OccluderKind, Vec<[DVec3; 3]>));

impl LineOfSight {
    /// Fails if a coordinate is out of range, or if there are only degenerate triangles.
    pub(crate) fn new(occluders: impl Iterator<Item = OccluderInput>, walk_ray_offset: DVec3) -> Result<Self, Invalid> {
        let mut this = Self { occluders: Vec::new(), bvh: Bvh::default(), simd: SimdLevel::default(), walk_ray_offset };
        let (mut input_count, mut result) = (0, Ok(()));
        this.set_occluders(occluders.inspect(|(_, (_, triangles))| {
            input_count += triangles.len();
            if result.is_ok() {
                let mut vertices = triangles.as_flattened().iter();
                result = vertices.try_for_each(|vertex| Invalid::check_finite(vertex.as_vec3(), "triangles"));
            }
        }));
        result?;
        Invalid::check(
            input_count == 0 || !this.occluders.is_empty(),
            "triangles",
            format_args!("must include one with nonzero area, got {input_count} degenerate triangles"),
        )?;
        Ok(this)
    }

    /// Adds or replaces occluders, and removes those without triangles. The meshes of the others are kept.
    pub(crate) fn set_occluders(&mut self, changes: impl Iterator<Item = OccluderInput>) {
        let mut occluders = BTreeMap::from_iter(self.occluders.drain(..));
        for (object, (kind, triangles)) in changes {
            match OccluderMesh::new(&triangles) {
                Some(mesh) => occluders.insert(object, (kind, Arc::new(mesh))),
                None => occluders.remove(&object),
            };
        }
        self.occluders.extend(occluders);
        self.bvh = Bvh::from_aabbs(self.occluders.iter().map(|(_, (_, mesh))| mesh.bvh.bounds()));
    }

    /// Whether the segment from `from` to `to` intersects neither the level nor an initially closed door.
    pub fn is_visible(&self, from: DVec3, to: DVec3) -> bool {
        self.find_hit(create_segment_ray(from, to), 1.0, |_, starts_open| starts_open).is_none()
    }

    /// Like [`LineOfSight::is_visible`] for two points on the floor, such as waypoints. The segment is raised to just
    /// above the agent's step height.
    pub fn can_walk(&self, from: DVec3, to: DVec3) -> bool {
        self.is_visible(from + self.walk_ray_offset, to + self.walk_ray_offset)
    }

    /// Like [`LineOfSight::is_visible`], with the given state of each door.
    pub(crate) fn is_visible_with_doors(
        &self,
        from: DVec3,
        to: DVec3,
        is_door_open: impl Fn(ObjectId) -> bool,
    ) -> bool {
        self.find_hit(create_segment_ray(from, to), 1.0, |door, _| is_door_open(door)).is_none()
    }

    /// Returns the closest point at which `ray` hits the level or a closed door.
    pub(crate) fn cast_ray(&self, ray: Ray, is_door_open: impl Fn(ObjectId) -> bool) -> Option<DVec3> {
        self.find_hit(ray, f32::MAX, |door, _| is_door_open(door)).map(|distance| ray.at(distance).as_dvec3())
    }

    /// Returns the distance to the closest hit. `is_door_open` receives a door and its initial state.
    fn find_hit(&self, ray: Ray, max_distance: f32, is_door_open: impl Fn(ObjectId, bool) -> bool) -> Option<f32> {
        find_closest_hit(&self.bvh, self.simd, ray, max_distance, |index, limit| match &self.occluders[index] {
            (door, (OccluderKind::Door { starts_open }, _)) if is_door_open(*door, *starts_open) => None,
            (_, (_, mesh)) => find_closest_hit(&mesh.bvh, self.simd, ray, limit, |triangle, _| {
                ray.hit_triangle(mesh.triangles[triangle]).map(|hit| hit.distance)
            }),
        })
    }
}

/// A triangle soup with a BVH whose leaf ids are triangle indices.
#[derive(Debug, Archive)]
struct OccluderMesh {
    triangles: Vec<[Vec3; 3]>,
    bvh: Bvh,
}

impl OccluderMesh {
    /// Drops degenerate and non-finite triangles. Returns `None` if none remains.
    fn new(triangles: &[[DVec3; 3]]) -> Option<Self> {
        let is_valid = |&triangle: &[Vec3; 3]| {
            triangle.iter().all(|vertex| vertex.is_finite()) && Plane::through(triangle).is_some()
        };
        let triangles = Vec::from_iter(triangles.iter().map(|triangle| triangle.map(DVec3::as_vec3)).filter(is_valid));
        let bvh = Bvh::from_aabbs(triangles.iter().map(|&triangle| Aabb::from_points(triangle)));
        (!triangles.is_empty()).then_some(Self { triangles, bvh })
    }
}

/// The ray that reaches `to` at a distance of 1.
fn create_segment_ray(from: DVec3, to: DVec3) -> Ray {
    Ray { origin: from.as_vec3(), direction: (to - from).as_vec3() }
}

/// Returns the distance to the closest hit in `[0, max_distance]`, in multiples of `ray.direction`. `hit_leaf` receives
/// a leaf id and the distance to the closest hit so far. A non-finite ray hits nothing. `max_distance` must be finite.
fn find_closest_hit(
    bvh: &Bvh,
    simd: SimdLevel,
    ray: Ray,
    max_distance: f32,
    hit_leaf: impl Fn(usize, f32) -> Option<f32>,
) -> Option<f32> {
    let sweep = SweptAabb::moving(Aabb::from_points([ray.origin]), ray.direction, max_distance);
    if !(sweep.center.is_finite() && ray.direction.is_finite()) {
        return None;
    }
    let mut closest: Option<f32> = None;
    bvh.cast_aabb(simd, &sweep, u32::MAX, &mut |index| {
        let limit = closest.unwrap_or(max_distance);
        closest = hit_leaf(index as usize, limit).filter(|&distance| distance <= limit).or(closest);
        closest.unwrap_or(max_distance)
    });
    closest
}
