//! Approximate convex decomposition of a triangle mesh, by hierarchical plane splitting and merging, after Wei, Liu,
//! Ling and Su, "Approximate Convex Decomposition for 3D Meshes with Collision-Aware Concavity and Tree Search", 2022.
//!
//! 1. A distance field of the solid is built. It needs neither connectivity nor a consistent winding.
//! 2. The part with the highest concavity is split by a plane, until all are nearly convex or the limit is reached. A
//!    part's concavity is the largest distance from the surface of its hull to the solid.
//! 3. Parts whose common hull is nearly convex are merged.
//!
//! Hulls are built from the clipped triangles, so they do not show the grid. The submodules work in grid space, where a
//! cell of the distance field has unit size.

mod distance_field;
mod part;
mod split_plane;
mod triangle;

use std::sync::Arc;

use self::distance_field::DistanceField;
use self::part::{Part, PartHull};
use super::collider::Collider;
use super::compound::{CompoundChild, CompoundShape};
use super::convex::{ConvexShape, SIZE_RANGE};
use super::convex_hull::ConvexHull;
use super::mass_properties::MassProperties;
use alberti_core::Invalid;
use alberti_core::math::{Aabb, Affine3, DVec3, Vec3};
use part::MAX_CONCAVITY;
use triangle::{Triangle, collect_unique_vertices, compute_area_vector};

/// The most hulls in a decomposition, which bounds the cost of colliding with it.
const MAX_PART_COUNT: usize = 64;
/// The cell count along the edge of a cube that has the volume of the mesh's AABB.
const MEAN_RESOLUTION: f32 = 48.0;
/// The most cells along any axis, which applies to flat and elongated meshes.
const MAX_RESOLUTION: f32 = 128.0;
/// The smallest cell, in meters. With it, the thinnest part still has a supported size.
const MIN_CELL_SIZE: f32 = 4.0 * *SIZE_RANGE.start();
/// A mesh is closed if its area vectors sum to less than this fraction of its area.
const CLOSED_TOLERANCE: f64 = 1e-5;
/// A closed mesh is convex if its volume is within this fraction of that of its hull.
const CONVEX_VOLUME_TOLERANCE: f32 = 1e-3;
/// The plausible volume of a closed mesh, divided by that of its parts. A double-sided sheet has less, and a mesh that
/// overlaps itself has more.
const VOLUME_RATIO_RANGE: std::ops::RangeInclusive<f32> = 0.02..=1.05;

impl Collider {
    /// Approximates a triangle mesh by a compound of at most 64 convex hulls, so that a concave shape can be dynamic.
    /// A convex mesh gives a single hull. Concavities shallower than about 2% of the mesh's size are filled.
    ///
    /// The mesh may be open, non-manifold or inconsistently wound. A closed mesh has its exact mass properties. Sheets
    /// and very thin walls are thickened to about 1% of the mesh's size. Fails if a vertex is not finite, the size is
    /// out of range, or every triangle is degenerate.
    #[doc(alias = "vhacd", alias = "coacd", alias = "concave")]
    pub fn convex_decomposition(triangles: impl IntoIterator<Item = [Vec3; 3]>) -> Result<Self, Invalid> {
        let mut triangles: Vec<Triangle> = triangles.into_iter().collect();
        triangles.as_flattened().iter().try_for_each(|&vertex| Invalid::check_finite(vertex, "triangles"))?;
        triangles.retain(|triangle| compute_area_vector(triangle) != Vec3::ZERO);
        Invalid::check(!triangles.is_empty(), "collider", "must have at least 1 triangle of nonzero area, got 0")?;
        let vertices = collect_unique_vertices(&triangles);
        let bounds = Aabb::from_points(vertices.iter().copied());
        Invalid::check_range(bounds.size().max_element(), SIZE_RANGE, "size")?;

        let solid = is_closed(&triangles).then(|| integrate_solid(&triangles, bounds.center()));
        let outer_hull = Self::hull(&vertices).ok().filter(|hull| hull.check().is_ok());
        if let (Some((properties, _)), Some(hull)) = (solid, &outer_hull)
            && (properties.volume / hull.volume() - 1.0).abs() < CONVEX_VOLUME_TOLERANCE
        {
            return Ok(hull.clone());
        }

        let cell_size = (libm::cbrtf(bounds.size().element_product()) / MEAN_RESOLUTION)
            .max(bounds.size().max_element() / MAX_RESOLUTION)
            .max(MIN_CELL_SIZE);
        let origin = bounds.min - distance_field::PADDING * cell_size;
        triangles.as_flattened_mut().iter_mut().for_each(|vertex| *vertex = (*vertex - origin) / cell_size);
        let field = DistanceField::new(&triangles, solid.is_some());
        let hulls = merge_hulls(split_into_hulls(triangles, &field)?, &field);
        if let ([_], Some(hull)) = (&*hulls, outer_hull) {
            return Ok(hull);
        }
        let to_child = |hull: &PartHull| {
            let (hull, center) =
                ConvexHull::from_points(&hull.vertices.iter().map(|&vertex| vertex * cell_size).collect::<Vec<_>>())?;
            Ok(CompoundChild::new(ConvexShape::Hull(Arc::new(hull)), Affine3::from_translation(origin + center)))
        };
        Ok(build_compound(hulls.iter().map(to_child).collect::<Result<_, Invalid>>()?, solid))
    }
}

/// Splits the most concave part until all are convex, or there are [`MAX_PART_COUNT`].
fn split_into_hulls(triangles: Vec<Triangle>, field: &DistanceField) -> Result<Vec<PartHull>, Invalid> {
    let root = Part::new(triangles, Vec::new(), field)
        .ok_or_else(|| Invalid::new("collider", "has no volume: its triangles are degenerate"))?;
    let (mut parts, mut hulls) = (vec![root], Vec::new());
    while parts.len() + hulls.len() < MAX_PART_COUNT
        && let Some(index) = (0..parts.len())
            .filter(|&index| parts[index].concavity > MAX_CONCAVITY)
            .max_by(|&a, &b| parts[a].concavity.total_cmp(&parts[b].concavity))
    {
        let part = parts.remove(index);
        match part.split(split_plane::select_split_plane(&part, field), field) {
            Some(halves) => parts.extend(halves),
            None => hulls.push(part.hull),
        }
    }
    hulls.extend(parts.into_iter().map(|part| part.hull));
    Ok(hulls)
}

/// Greedily merges adjacent hulls whose common hull is within [`MAX_CONCAVITY`] of the solid.
fn merge_hulls(hulls: Vec<PartHull>, field: &DistanceField) -> Vec<PartHull> {
    let mut merged: Vec<PartHull> = Vec::new();
    for mut hull in hulls {
        while let Some((index, union)) =
            merged.iter().enumerate().find_map(|(index, other)| Some((index, hull.merge(other, field)?)))
        {
            merged.remove(index);
            hull = union;
        }
        merged.push(hull);
    }
    merged
}

/// Builds the collider with the mass properties and center of `solid` if they are plausible, and otherwise with those
/// of `children`.
fn build_compound(children: Vec<CompoundChild>, solid: Option<(MassProperties, Vec3)>) -> Collider {
    let sum =
        MassProperties::from_children(children.iter().map(|child| (child.shape.mass_properties(), &child.transform)));
    let is_plausible = |(MassProperties { volume, inertia }, _): &(MassProperties, Vec3)| {
        // Sylvester's criterion. Shells of opposite winding can give a tensor that is not positive definite.
        let inertia = inertia.as_dmat3();
        let minors = [inertia.x_axis.x, inertia.x_axis.cross(inertia.y_axis).z, inertia.determinant()];
        VOLUME_RATIO_RANGE.contains(&(volume / sum.0.volume)) && minors.iter().all(|&minor| minor > 0.0)
    };
    let (mass_properties, center) = solid.filter(is_plausible).unwrap_or(sum);
    Collider::from_compound(CompoundShape::approximate_solid(children, mass_properties, center), center)
}

/// Tests whether the area vectors cancel. Unlike edge matching, this tolerates T-junctions and unwelded seams.
fn is_closed(triangles: &[Triangle]) -> bool {
    let area_vectors = triangles.iter().map(|triangle| compute_area_vector(triangle).as_dvec3());
    let (sum, area) = area_vectors.fold((DVec3::ZERO, 0.0), |(sum, area), next| (sum + next, area + next.length()));
    sum.length() < CLOSED_TOLERANCE * area
}

/// Returns the mass properties and center of mass of a closed mesh of either winding. `origin` must be near the mesh.
fn integrate_solid(triangles: &[Triangle], origin: Vec3) -> (MassProperties, Vec3) {
    let (MassProperties { volume, inertia }, offset) =
        MassProperties::from_closed_mesh(triangles.iter().map(|triangle| triangle.map(|vertex| vertex - origin)));
    (MassProperties { volume: volume.abs(), inertia: inertia * volume.signum() }, origin + offset)
}
