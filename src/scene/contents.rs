//! What a scene's default camera and render settings are derived from: its objects as they were drawn at one time.

use super::animated_bounds::sample_animated_bounds;
use super::framing::FramingSubject;
use crate::archive::Archive;
use crate::math::{Aabb, Affine3, DAffine3, Vec3};
use crate::model::{Light, NodeCamera};
use crate::render::{Camera, Instance};
use crate::world::Entities;

#[derive(Debug, Archive)]
pub(crate) struct SceneContents {
    /// Whether this is a single model without a scene file.
    pub is_bare_model: bool,
    /// Whether anything in the simulation can move.
    pub is_dynamic: bool,
    pub world_from_file: DAffine3,
    pub flattened: FlattenedScene,
    /// Further volumes to frame: those that animations sweep, if computed, and those of water and effects.
    extra_bounds: Vec<Aabb>,
    /// The union of the instances' AABBs and `extra_bounds`.
    bounds: Aabb,
}

/// The objects' visible instances, and their models' lights and cameras, in world space. Each list is in object order.
#[derive(Debug, Default, Archive)]
pub(crate) struct FlattenedScene {
    pub instances: Vec<Instance>,
    /// Whether any model has a light.
    pub has_lights: bool,
    /// The lights that emit at some time, each with the greatest intensity that the clips give it.
    pub peak_lights: Vec<Light>,
    pub cameras: Vec<Camera>,
    /// `cameras`, as their models store them.
    pub node_cameras: Vec<NodeCamera>,
}

impl FlattenedScene {
    fn new(entities: &Entities) -> Self {
        let instances = entities.render_list.object_instances().iter();
        let visible_instances = instances.filter(|instance| instance.world_from_object != Affine3::ZERO);
        let mut flattened = Self { instances: visible_instances.cloned().collect(), ..Self::default() };
        entities.collect_model_items(&mut flattened.peak_lights, &mut flattened.cameras);
        entities.raise_lights_to_peak(&mut flattened.peak_lights);
        flattened.has_lights = !flattened.peak_lights.is_empty();
        flattened.peak_lights.retain(|light| light.intensity > 0.0);
        Self { node_cameras: entities.iter_model_cameras().cloned().collect(), ..flattened }
    }
}

impl SceneContents {
    /// Captures the current objects of `entities`.
    pub fn new(entities: &Entities) -> Self {
        let flattened = FlattenedScene::new(entities);
        let instances = flattened.instances.iter();
        let aabbs = instances.map(|instance| instance.mesh.bounds().transformed(&instance.world_from_object));
        let mut contents = Self {
            is_bare_model: false,
            is_dynamic: entities.state.can_move(),
            world_from_file: DAffine3::from_translation(-entities.render_list.origin),
            extra_bounds: Vec::new(),
            bounds: aabbs.fold(Aabb::EMPTY, Aabb::union),
            flattened,
        };
        let effect_bounds = entities.state.iter_effect_bounds().map(|aabb| contents.translate_to_world(aabb));
        contents.extend_bounds(Vec::from_iter(effect_bounds));
        contents.extend_bounds(entities.sample_keyframe_bounds());
        contents.extend_bounds(entities.iter_line_bounds());
        contents
    }

    /// Captures the current objects of `entities`, which started as this scene's.
    pub fn refit(&self, entities: &Entities) -> Self {
        Self { is_bare_model: self.is_bare_model, world_from_file: self.world_from_file, ..Self::new(entities) }
    }

    /// Converts `aabb` from the coordinates of a scene file, which differ from world space only by a translation.
    pub fn translate_to_world(&self, aabb: Aabb) -> Aabb {
        let translate = |point: Vec3| (point.as_dvec3() + self.world_from_file.translation).as_vec3();
        Aabb { min: translate(aabb.min), max: translate(aabb.max) }
    }

    /// Extends the framing subject to the volume that the playing clips of `entities` sweep.
    pub fn include_animated_bounds(&mut self, entities: &Entities) {
        self.extend_bounds(sample_animated_bounds(entities));
    }

    /// Extends the framing subject to contain `aabbs`.
    pub(super) fn extend_bounds(&mut self, aabbs: impl IntoIterator<Item = Aabb>) {
        self.extra_bounds.extend(aabbs);
        self.bounds = self.extra_bounds.iter().copied().fold(self.bounds, Aabb::union);
    }

    pub fn framing_subject(&self) -> FramingSubject<'_> {
        FramingSubject { instances: &self.flattened.instances, extra_bounds: &self.extra_bounds, bounds: self.bounds }
    }
}
