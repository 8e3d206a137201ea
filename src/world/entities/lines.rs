//! Lines, arrows and dots between points and objects. Each is drawn as instances of a unit cylinder, cone or sphere.

use std::sync::{Arc, LazyLock};

use alberti_asset::to_f32_affine;

use super::Entities;
use crate::archive::Archive;
use crate::math::{Aabb, Color, DAffine3, DQuat, DVec3, dvec3};
use crate::model::{AlphaMode, Material, Mesh, Shape};
use crate::render::Instance;
use crate::scene::desc::{AnchorDesc, ArrowEnds, LineDesc};
use crate::scene::{DescError, LineId, ObjectId};
use crate::world::EditError;

/// The default diameter, in meters.
const DEFAULT_WIDTH: f64 = 0.02;
/// Orange, which contrasts with both light and dark backgrounds.
const DEFAULT_COLOR: Color = Color::rgb(0xff, 0x8c, 0x1a);
/// The length of an arrowhead, in line widths.
const ARROWHEAD_LENGTH_WIDTHS: f64 = 8.0;
/// The diameter of an arrowhead's base, in line widths.
const ARROWHEAD_DIAMETER_WIDTHS: f64 = 3.5;
/// The maximum length of an arrowhead as a fraction of the line's, so that two of them leave part of the shaft.
const MAX_ARROWHEAD_FRACTION: f64 = 0.4;

/// The meshes of a shaft, an arrowhead and a dot, each 1 m wide and 1 m long.
static UNIT_MESHES: LazyLock<[Arc<Mesh>; 3]> = LazyLock::new(|| {
    let (radius, length) = (0.5, 1.0);
    [Shape::Cylinder { radius, length }, Shape::Cone { radius, length }, Shape::Sphere { radius }]
        .map(|shape| Arc::new(shape.mesh().expect("a shape is a valid mesh")))
});

#[derive(Clone, Debug, Archive)]
pub(crate) struct SceneLine {
    pub id: LineId,
    start: Anchor,
    /// `None` for a dot.
    end: Option<Anchor>,
    projection: Option<Projection>,
    width: f64,
    arrow: ArrowEnds,
    material: Arc<Material>,
}

/// The point at `offset` in the local space of `object`, or else in the scene graph's coordinates.
#[derive(Clone, Copy, Debug, Archive)]
struct Anchor {
    object: Option<ObjectId>,
    offset: DVec3,
}

#[derive(Clone, Copy, Debug, Archive)]
struct Projection {
    center: Anchor,
    plane: Anchor,
    /// In the space of `plane`.
    normal: DVec3,
}

impl SceneLine {
    fn iter_objects(&self) -> impl Iterator<Item = ObjectId> {
        let projection_anchors = self.projection.iter().flat_map(|projection| [projection.center, projection.plane]);
        [self.start].into_iter().chain(self.end).chain(projection_anchors).filter_map(|anchor| anchor.object)
    }

    pub fn depends_on(&self, object: ObjectId) -> bool {
        self.iter_objects().any(|id| id == object)
    }

    /// Appends the instances that draw the line from `start` to `end`.
    fn append_instances(&self, [start, end]: [DVec3; 2], instances: &mut Vec<Instance>) {
        let [cylinder, cone, sphere] = &*UNIT_MESHES;
        let mut append = |mesh: &Arc<Mesh>, center: DVec3, axis: DVec3, diameter: f64, length: f64| {
            let (scale, rotation) = (dvec3(diameter, length, diameter), DQuat::from_rotation_arc(DVec3::Y, axis));
            let transform = to_f32_affine(DAffine3::from_scale_rotation_translation(scale, rotation, center));
            instances.push(Instance { object_id: 0, ..Instance::new(mesh.clone(), self.material.clone(), transform) });
        };
        if self.end.is_none() {
            return append(sphere, start, DVec3::Y, self.width, self.width);
        }
        let (Some(axis), length) = ((end - start).try_normalize(), start.distance(end)) else { return };
        let head_length = (ARROWHEAD_LENGTH_WIDTHS * self.width).min(MAX_ARROWHEAD_FRACTION * length);
        let mut shaft = [(start, -axis, ArrowEnds::From), (end, axis, ArrowEnds::To)];
        for (tip, outward, side) in &mut shaft {
            if self.arrow == *side || self.arrow == ArrowEnds::Both {
                let center = *tip - *outward * (0.5 * head_length);
                append(cone, center, *outward, ARROWHEAD_DIAMETER_WIDTHS * self.width, head_length);
                *tip -= *outward * head_length;
            }
        }
        let [start, end] = shaft.map(|(point, ..)| point);
        append(cylinder, start.midpoint(end), axis, self.width, start.distance(end));
    }
}

impl Entities {
    pub fn add_line(&mut self, desc: &LineDesc) -> Result<LineId, DescError> {
        desc.validate()?;
        let projection = desc.projection.as_ref().map(|projection| {
            Ok::<_, DescError>(Projection {
                center: self.resolve_anchor(&projection.center, "center")?,
                plane: self.resolve_anchor(&projection.plane, "plane")?,
                normal: projection.normal,
            })
        });
        let base_color = desc.color.unwrap_or(DEFAULT_COLOR).to_linear();
        let alpha_mode = if base_color.w < 1.0 { AlphaMode::Blend } else { AlphaMode::Opaque };
        let line = SceneLine {
            start: self.resolve_anchor(&desc.from, "from")?,
            end: desc.to.as_ref().map(|anchor| self.resolve_anchor(anchor, "to")).transpose()?,
            projection: projection.transpose().map_err(|error| error.in_field("projection"))?,
            width: desc.width.unwrap_or(DEFAULT_WIDTH),
            arrow: desc.arrow.unwrap_or_default(),
            material: Arc::new(Material { base_color, alpha_mode, unlit: true, ..Material::default() }),
            id: LineId(self.issue_serial_id()),
        };
        line.iter_objects().for_each(|object| _ = self.mark_attachment(object.index));
        Ok(self.lines.push_mut(line).id)
    }

    pub fn remove_line(&mut self, id: LineId) -> Result<(), EditError> {
        let index = self.lines.binary_search_by_key(&id, |line| line.id).map_err(|_| EditError::StaleLine(id))?;
        self.lines.remove(index);
        Ok(())
    }

    /// Appends the instances of the lines from `first_index` on to the render list, and returns their number.
    pub fn append_line_instances(&mut self, first_index: usize) -> usize {
        let initial_count = self.render_list.instances.len();
        for line in &self.lines[first_index..] {
            if let Some(ends) = self.compute_line_ends(line) {
                line.append_instances(ends, &mut self.render_list.instances);
            }
        }
        self.render_list.instances.len() - initial_count
    }

    /// Iterates over the AABBs of the visible lines, in the renderer's coordinates.
    pub fn iter_line_bounds(&self) -> impl Iterator<Item = Aabb> {
        self.lines.iter().filter_map(|line| {
            let diameter = line.width * if line.arrow == ArrowEnds::None { 1.0 } else { ARROWHEAD_DIAMETER_WIDTHS };
            Some(Aabb::from_points(self.compute_line_ends(line)?.map(DVec3::as_vec3)).expanded(0.5 * diameter as f32))
        })
    }

    fn resolve_anchor(&self, desc: &AnchorDesc, field: &'static str) -> Result<Anchor, DescError> {
        let slot = desc.object.as_ref().map(|object| self.resolve_object(object, field)).transpose()?;
        Ok(Anchor { object: slot.map(|slot| self.graph[slot].id), offset: desc.offset.unwrap_or_default() })
    }

    /// Returns the ends of `line` at the display time, in the renderer's coordinates. Returns `None` if one of its
    /// objects is hidden, or if the ray from the center of projection through an end misses the plane.
    fn compute_line_ends(&self, line: &SceneLine) -> Option<[DVec3; 2]> {
        let locate = |anchor| self.compute_anchor_transform(anchor).map(|transform| transform.translation);
        let (start, end) = (locate(line.start)?, locate(line.end.unwrap_or(line.start))?);
        let Some(Projection { center, plane, normal }) = line.projection else { return Some([start, end]) };
        let (center, world_from_plane) = (locate(center)?, self.compute_anchor_transform(plane)?);
        let normal = world_from_plane.matrix3.inverse().transpose() * normal;
        let project = |point: DVec3| {
            let scale = (world_from_plane.translation - center).dot(normal) / (point - center).dot(normal);
            let image = center + (point - center) * scale;
            (scale > 0.0 && image.as_vec3().is_finite()).then_some(image)
        };
        Some([project(start)?, project(end)?])
    }

    /// Returns the display transform of the object of `anchor`, with its origin moved to the anchor, or `None` if the
    /// object is hidden.
    fn compute_anchor_transform(&self, Anchor { object, offset }: Anchor) -> Option<DAffine3> {
        let (transform, is_shown) = match object {
            Some(object) => self.compute_display_transform(object.index),
            None => (DAffine3::from_translation(-self.render_list.origin), true),
        };
        is_shown.then(|| DAffine3 { translation: transform.transform_point3(offset), ..transform })
    }
}
