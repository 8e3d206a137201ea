//! Construction of a body's collider from the rendered geometry of its objects.

use std::f32::consts::TAU;
use std::sync::{Arc, PoisonError};

use alberti_asset::to_f32_affine;

use super::character_shape::{CharacterShape, compute_upright_pose, select_character_parts};
use crate::archive::Archive;
use crate::math::{Aabb, Affine3, DAffine3, DMat3, DVec3, Isometry, Mat3, Quat, Vec2, Vec3, vec3};
use crate::model::{Mesh, Shape};
use crate::physics::{Collider, Invalid};
use crate::scene::UprightBasis;
use crate::scene::desc::ColliderKind;
use crate::scene::graph::{Geometry, ObjectGraph};

/// The radius of the collider of a body without geometry, in meters.
const PLACEHOLDER_RADIUS: f32 = 1e-3;
/// The maximum number of colliders that one model caches. It bounds the memory of objects with ever new scales.
const MAX_CACHED_COLLIDERS: usize = 1024;
/// The maximum total number of mesh collider triangles in a scene. A shared collider counts once.
const MAX_TRIANGLE_COUNT: u64 = 20_000_000;
/// The number of convex segments in the collider of a distorted torus.
const TORUS_SEGMENT_COUNT: u32 = 16;
/// The number of vertices around each end of such a segment.
const TORUS_TUBE_VERTEX_COUNT: u32 = 12;
/// The relative difference below which two scale factors are equal, so that a sphere or a cylinder stays round.
const SCALE_TOLERANCE: f32 = 1e-5;
/// The magnitude below which a transform component is `f64` rounding error: relative to the axis length for axes, and
/// in meters for translation.
const ROUNDING_TOLERANCE: f64 = 1e-9;
/// The offset, relative to the AABB diagonal, below which a fitted primitive counts as centered on the body.
const CENTER_TOLERANCE: f32 = 1e-6;
/// The height, in radii, below which a fitted capsule has a negligible cylinder and becomes a sphere.
const MIN_CAPSULE_HEIGHT: f32 = 2.002;

/// The keys of a body that select its collider.
#[derive(Clone, Copy, Debug, Default, Archive)]
pub(crate) struct ColliderOptions {
    pub kind: Option<ColliderKind>,
    /// Whether models and tori default to compounds of convex shapes, because a triangle mesh has no interior.
    pub needs_volume: bool,
    /// Whether a body without geometry gets a placeholder, as that of a keyframed group that carries a light does.
    pub allows_empty: bool,
    /// Present for a walker, whose collider matches its cylinder.
    pub character_shape: Option<CharacterShape>,
}

/// A rendered object that belongs to a body.
#[derive(Clone, Copy)]
struct BodyPart<'a> {
    geometry: &'a Geometry,
    file_from_object: &'a DAffine3,
    basis: UprightBasis,
}

/// Identifies a collider of one model: the requested collider type and the bits of the model's transform.
pub(crate) type ColliderKey = (Option<ColliderKind>, [u32; 12]);

/// Builds colliders, and shares the expensive ones between parts with the same geometry.
#[derive(Default)]
pub(crate) struct ColliderBuilder {
    triangle_count: u64,
}

impl ColliderBuilder {
    /// Builds the collider of the body of the object in `slot`, from that object and those that follow it.
    pub fn build_collider(&mut self, graph: &ObjectGraph, slot: u32) -> Result<Collider, Invalid> {
        let basis = graph.basis;
        let ColliderOptions { kind: requested, needs_volume, allows_empty, character_shape } =
            graph[slot].collider_options;
        let mut nodes = match character_shape {
            Some(_) => select_character_parts(graph, slot),
            None => Vec::from_iter(graph.followers(slot).map(|slot| &graph[slot])),
        };
        if let (Some(shape), Some(kind)) = (character_shape, requested)
            && !matches!(kind, ColliderKind::Hull | ColliderKind::Mesh | ColliderKind::Plane)
            && (shape.is_explicit() || !nodes.is_empty())
        {
            return fit_character(kind, shape, graph, slot);
        }
        nodes.sort_unstable_by_key(|node| node.id);
        let parts = nodes.iter().filter_map(|node| {
            Some(BodyPart { geometry: node.geometry.as_ref()?, file_from_object: &node.world_from_object, basis })
        });
        let (parts, file_from_body) =
            (&Vec::from_iter(parts)[..], &basis.decompose_rigid(&graph[slot].world_from_object).0);
        let body_from_file = file_from_body.inverse();
        let needs_triangles = |part: &BodyPart| match part.geometry.shape {
            Some(Shape::Plane { .. }) => true,
            None | Some(Shape::Torus { .. }) => !needs_volume,
            Some(_) => false,
        };
        match (requested.or(parts.iter().any(needs_triangles).then_some(ColliderKind::Mesh)), parts) {
            (Some(ColliderKind::Plane), _) => {
                Ok(if basis.up() == Vec3::Z { Collider::plane_z() } else { Collider::plane() })
            }
            (_, []) if allows_empty => Ok(Collider::sphere(PLACEHOLDER_RADIUS)),
            (_, []) => {
                Err(collider_error("requires a `shape` or a `model` on the body's object or on one of its descendants"))
            }
            (Some(name), _) => self.build_enclosing(name, parts, &body_from_file),
            (None, [part]) if basis.decompose_rigid(part.file_from_object).0 == *file_from_body => {
                self.build_matching(*part, &body_from_file)
            }
            (None, _) => {
                let children = parts.iter().map(|&part| {
                    let (file_from_part, _) = basis.decompose_rigid(part.file_from_object);
                    Ok((
                        self.build_matching(part, &file_from_part.inverse())?,
                        basis.decompose_rigid(&(body_from_file * file_from_part)).1,
                    ))
                });
                Collider::compound(&children.collect::<Result<Vec<_>, Invalid>>()?)
            }
        }
    }

    /// Builds a collider with volume that matches the geometry of `part`. `local_from_file` must cancel the part's
    /// rotation and translation, leaving only scale and shear.
    fn build_matching(&mut self, part: BodyPart, local_from_file: &DAffine3) -> Result<Collider, Invalid> {
        let basis = part.basis;
        let linear = snap_to_f32(basis.to_upright(*local_from_file * *part.file_from_object)).matrix3;
        let scale = linear.diagonal().abs();
        let is_axis_aligned = linear == Mat3::from_diagonal(linear.diagonal());
        let is_same_scale = |a: f32, b: f32| is_axis_aligned && (a - b).abs() <= SCALE_TOLERANCE * a;
        let (is_uniform_xz, is_uniform) =
            (is_same_scale(scale.x, scale.z), is_same_scale(scale.x, scale.z) && is_same_scale(scale.x, scale.y));
        let Some(shape) = part.geometry.shape else {
            // A model of points or lines has no surface to decompose.
            if part.geometry.asset.counts.triangles == 0 {
                return self.build_enclosing(ColliderKind::Hull, &[part], local_from_file);
            }
            return self.get_or_build((part, None, local_from_file), |_| {
                Collider::convex_decomposition(iter_triangles(&collect_meshes(&[part], local_from_file)))
            });
        };
        match shape {
            Shape::Box { size } if is_axis_aligned => Ok(Collider::cuboid(basis.to_world(size * scale).abs())),
            Shape::Sphere { radius } if is_uniform => Ok(Collider::sphere(radius * scale.x)),
            Shape::Capsule { radius, length } if is_uniform => {
                orient_collider(Collider::capsule(radius * scale.x, length * scale.y), basis)
            }
            Shape::Cylinder { radius, length } if is_uniform_xz => {
                orient_collider(Collider::cylinder(radius * scale.x, length * scale.y), basis)
            }
            Shape::Torus { radius, tube_radius } => self.get_or_build((part, None, local_from_file), |_| {
                let torus = if is_uniform {
                    Collider::torus(radius * scale.x, tube_radius * scale.x)
                } else {
                    build_distorted_torus(radius, tube_radius, linear)
                };
                orient_collider(torus?, basis)
            }),
            _ => self.build_enclosing(ColliderKind::Hull, &[part], local_from_file),
        }
    }

    /// Builds one collider of type `name` around all `parts`. Only single parts are cached.
    fn build_enclosing(
        &mut self,
        name: ColliderKind,
        parts: &[BodyPart],
        local_from_file: &DAffine3,
    ) -> Result<Collider, Invalid> {
        let build = |cache: &mut Self| cache.build_uncached(name, parts, local_from_file);
        match parts {
            [part] => self.get_or_build((*part, Some(name), local_from_file), build),
            _ => build(self),
        }
    }

    /// Returns the cached collider of type `kind` for `part`, or else calls `build`.
    fn get_or_build(
        &mut self,
        (part, kind, local_from_file): (BodyPart, Option<ColliderKind>, &DAffine3),
        build: impl FnOnce(&mut Self) -> Result<Collider, Invalid>,
    ) -> Result<Collider, Invalid> {
        let key = (kind, snap_to_f32(*local_from_file * part.file_from_model()).to_cols_array().map(f32::to_bits));
        let lock_cache = || part.geometry.asset.colliders.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(collider) = lock_cache().get(&key) {
            return Ok(collider.clone());
        }
        let (collider, mut cache) = (build(self)?, lock_cache());
        if cache.len() == MAX_CACHED_COLLIDERS {
            cache.clear();
        }
        cache.insert(key, collider.clone());
        Ok(collider)
    }

    fn build_uncached(
        &mut self,
        name: ColliderKind,
        parts: &[BodyPart],
        local_from_file: &DAffine3,
    ) -> Result<Collider, Invalid> {
        let meshes = collect_meshes(parts, local_from_file);
        let points = meshes
            .iter()
            .flat_map(|(mesh, transform)| mesh.positions().map(move |position| transform.transform_point3(position)));
        match name {
            ColliderKind::Hull => Collider::hull(&points.collect::<Vec<_>>()),
            ColliderKind::Mesh => {
                self.triangle_count += parts.iter().map(|part| part.geometry.asset.counts.triangles).sum::<u64>();
                if self.triangle_count > MAX_TRIANGLE_COUNT {
                    return Err(collider_error(&format!(
                        "brings the scene to {} collision triangles; the limit is {MAX_TRIANGLE_COUNT}",
                        self.triangle_count
                    )));
                }
                Collider::mesh(iter_triangles(&meshes))
            }
            _ => fit_primitive(name, Aabb::from_points(points), parts[0].basis),
        }
    }
}

impl BodyPart<'_> {
    fn file_from_model(self) -> DAffine3 {
        self.geometry.world_from_model(self.file_from_object)
    }
}

/// Returns each mesh of `parts` in its rest pose, with its transform to local space.
fn collect_meshes(parts: &[BodyPart], local_from_file: &DAffine3) -> Vec<(Arc<Mesh>, Affine3)> {
    let meshes = parts.iter().flat_map(|part| {
        let local_from_model = *local_from_file * part.file_from_model();
        part.geometry.asset.primitives.iter().map(move |(primitive, model_from_primitive)| {
            (primitive.mesh.clone(), snap_to_f32(local_from_model * *model_from_primitive))
        })
    });
    meshes.collect()
}

/// Yields the transformed triangles of `meshes`.
fn iter_triangles(meshes: &[(Arc<Mesh>, Affine3)]) -> impl Iterator<Item = [Vec3; 3]> {
    meshes.iter().flat_map(|(mesh, transform)| {
        mesh.triangle_positions().map(move |vertices| vertices.map(|vertex| transform.transform_point3(vertex)))
    })
}

/// Converts to `f32`, zeroing the rounding residue left by composing a transform with its inverse.
fn snap_to_f32(transform: DAffine3) -> Affine3 {
    let DAffine3 { matrix3: DMat3 { x_axis, y_axis, z_axis }, translation } = transform;
    let snap = |vector: DVec3, size: f64| {
        vector.map(|value| if value.abs() < ROUNDING_TOLERANCE * size { 0.0 } else { value })
    };
    let [x, y, z] = [x_axis, y_axis, z_axis].map(|axis| snap(axis, axis.length()));
    to_f32_affine(DAffine3::from_cols(x, y, z, snap(translation, 1.0)))
}

/// Rotates `collider`, whose axis is Y, so that its axis is the world's up axis.
fn orient_collider(collider: Collider, basis: UprightBasis) -> Result<Collider, Invalid> {
    match basis.orient_rotation(Quat::IDENTITY) {
        rotation if rotation == Quat::IDENTITY => Ok(collider),
        rotation => Collider::compound(&[(collider, Isometry::new(Vec3::ZERO, rotation))]),
    }
}

/// Fits an upright primitive of type `name` to `bounds`.
fn fit_primitive(name: ColliderKind, bounds: Aabb, basis: UprightBasis) -> Result<Collider, Invalid> {
    let (size, center) = (basis.to_upright(bounds).size(), bounds.center());
    let radius = size.x.max(size.z) / 2.0;
    let collider = match name {
        ColliderKind::Sphere => Collider::sphere(size.max_element() / 2.0),
        ColliderKind::Capsule if size.y < MIN_CAPSULE_HEIGHT * radius => Collider::sphere(radius),
        ColliderKind::Capsule => orient_collider(Collider::capsule(radius, size.y - 2.0 * radius), basis)?,
        ColliderKind::Cylinder => orient_collider(Collider::cylinder(radius, size.y), basis)?,
        _ => Collider::cuboid(bounds.size()),
    };
    if center.length() <= CENTER_TOLERANCE * size.length() {
        Ok(collider)
    } else {
        Collider::compound(&[(collider, center.into())])
    }
}

/// Fits a primitive of type `kind` to the walker in `slot`. It is upright even if the walker's object is tilted.
fn fit_character(
    kind: ColliderKind,
    shape: CharacterShape,
    graph: &ObjectGraph,
    slot: u32,
) -> Result<Collider, Invalid> {
    let bounds = shape.compute_bounds(graph, slot);
    let size = bounds.size();
    // A capsule that is wider than tall would be a sphere that reaches into the floor.
    let is_too_wide = kind == ColliderKind::Capsule && MIN_CAPSULE_HEIGHT * size.y < 2.0 * size.x.max(size.z);
    let collider =
        fit_primitive(if is_too_wide { ColliderKind::Cylinder } else { kind }, bounds, UprightBasis::default())?;
    let (_, pose) = graph.basis.decompose_rigid(&graph[slot].world_from_object);
    let body_from_player = (pose.rotation.inverse() * compute_upright_pose(graph, slot).rotation).normalize();
    if body_from_player.xyz().length() <= CENTER_TOLERANCE {
        return Ok(collider);
    }
    Collider::compound(&[(collider, Isometry::new(Vec3::ZERO, body_from_player))])
}

/// Builds a torus under the non-uniform scale or shear `linear`, as a compound of hulls. They do not overlap, so mass
/// and buoyancy are correct.
fn build_distorted_torus(radius: f32, tube_radius: f32, linear: Mat3) -> Result<Collider, Invalid> {
    // Returns a vertex of the regular polygon that has the area of the unit circle, as a sine and a cosine.
    let compute_vertex = |index: u32, count: u32| {
        let step = TAU / count as f32;
        Vec2::from(libm::sincosf(step * (index % count) as f32)) * (step / libm::sinf(step)).sqrt()
    };
    let iter_ring = |major_index: u32| {
        let radial = compute_vertex(major_index, TORUS_SEGMENT_COUNT);
        (0..TORUS_TUBE_VERTEX_COUNT).map(move |minor_index| {
            let offset = compute_vertex(minor_index, TORUS_TUBE_VERTEX_COUNT) * tube_radius;
            linear * (vec3(radial.x, 0.0, radial.y) * (radius + offset.x)).with_y(offset.y)
        })
    };
    let segments = (0..TORUS_SEGMENT_COUNT).map(|index| {
        Ok((Collider::hull(&iter_ring(index).chain(iter_ring(index + 1)).collect::<Vec<_>>())?, Isometry::default()))
    });
    Collider::compound(&segments.collect::<Result<Vec<_>, Invalid>>()?)
}

fn collider_error(message: &str) -> Invalid {
    Invalid::new("collider", message)
}
