//! Spawning, removing and changing objects.

use super::EditError;
use crate::math::{Color, DQuat, DVec3};
use crate::scene::desc::{MaterialChoice, ObjectDesc};
use crate::scene::graph::Appearance;
use crate::scene::{DescError, ObjectId, Transform};
use crate::world::World;

impl World {
    /// Adds an object, with its body, agent, door or controller. Its `parent` may be any object of the world. Paths
    /// and material names resolve as in the scene that the world was created from.
    ///
    /// ```
    /// use alberti::math::dvec3;
    /// use alberti::model::Shape;
    /// use alberti::physics::BodyKind;
    /// use alberti::scene::desc::{BodyDesc, ObjectDesc};
    /// use alberti::world::{EditError, Input, World};
    ///
    /// let mut world = World::default();
    /// let ball = world.spawn(&ObjectDesc {
    ///     position: Some(dvec3(0.0, 2.0, 0.0)),
    ///     body: Some(BodyDesc::new(BodyKind::Dynamic)),
    ///     ..ObjectDesc::from_shape(Shape::Sphere { radius: 0.5 })
    /// })?;
    /// world.step(&Input::default());
    /// assert!(world.object(ball)?.transform().position.y < 2.0);
    /// world.remove(ball)?;
    /// assert!(matches!(world.object(ball), Err(EditError::StaleObject(_))));
    /// # Ok::<(), EditError>(())
    /// ```
    pub fn spawn(&mut self, desc: &ObjectDesc) -> Result<ObjectId, EditError> {
        Ok(self.spawn_objects(std::slice::from_ref(desc), |error, _| error)?[0])
    }

    /// Adds all of `descs` or none, and returns their ids. They may refer to each other by name, in any order, so this
    /// can create a group whose body is made of its children.
    pub fn spawn_all(&mut self, descs: &[ObjectDesc]) -> Result<Vec<ObjectId>, EditError> {
        self.spawn_objects(descs, |error, index| error.in_item("object", index))
    }

    fn spawn_objects(
        &mut self,
        descs: &[ObjectDesc],
        locate_error: fn(DescError, usize) -> DescError,
    ) -> Result<Vec<ObjectId>, EditError> {
        self.check_references(descs.iter().flat_map(|desc| &desc.parent))?;
        let ids = self.entities.spawn(descs, self.time()).map_err(|(index, error)| locate_error(error, index))?;
        self.has_unfitted_objects = true;
        self.is_simulated |= descs.iter().any(ObjectDesc::can_move);
        self.commit_edit();
        Ok(ids)
    }

    /// Removes an object and its descendants, with their bodies, joints, agents, lights and emitters. It fails if an
    /// ancestor's body would be left without geometry.
    pub fn remove(&mut self, object: ObjectId) -> Result<(), EditError> {
        self.entities.remove_object(object)?;
        self.has_unfitted_objects = true;
        self.commit_edit();
        Ok(())
    }

    /// Sets an object's transform relative to its parent. Its descendants move with it.
    ///
    /// A body is teleported and keeps its velocity, and an agent moves to the nearest walkable point. A collider is
    /// rebuilt if the edit scales it or moves one of its parts. The path of an object with `keyframes` moves rigidly with
    /// it, and playback continues.
    pub fn set_transform(&mut self, object: ObjectId, transform: Transform) -> Result<(), EditError> {
        self.set_transforms(&[object], &[transform])
    }

    /// Like [`World::set_transform`], for many objects in one call.
    pub fn set_transforms(&mut self, objects: &[ObjectId], transforms: &[Transform]) -> Result<(), EditError> {
        check_length("transforms", objects.len(), transforms.len())?;
        self.entities.set_transforms(objects, |index, _| transforms[index]).map(|()| self.commit_edit())
    }

    /// Like [`World::set_transforms`], but each object keeps its scale.
    pub fn set_poses(
        &mut self,
        objects: &[ObjectId],
        positions: &[DVec3],
        rotations: &[DQuat],
    ) -> Result<(), EditError> {
        check_length("positions", objects.len(), positions.len())?;
        check_length("rotations", objects.len(), rotations.len())?;
        self.entities.set_transforms(objects, |index, node| Transform {
            position: positions[index],
            rotation: rotations[index],
            scale: node.transform.scale,
        })?;
        self.commit_edit();
        Ok(())
    }

    /// Like [`World::set_transforms`], with each transform computed from the object's index and its current transform.
    pub fn update_transforms(
        &mut self,
        objects: &[ObjectId],
        get_transform: impl Fn(usize, Transform) -> Transform,
    ) -> Result<(), EditError> {
        let get_current =
            |&object| self.entities.get_node(object).map(|_| self.entities.graph.get_transform(object.index));
        let transforms =
            objects.iter().enumerate().map(|(index, object)| Ok(get_transform(index, get_current(object)?)));
        self.set_transforms(objects, &transforms.collect::<Result<Vec<_>, EditError>>()?)
    }

    /// Attaches an object to `parent`, or detaches it with `None`. It keeps its local transform, which is then
    /// relative to the new parent.
    pub fn set_parent(&mut self, object: ObjectId, parent: Option<ObjectId>) -> Result<(), EditError> {
        self.entities.set_parent(object, parent).map(|()| self.commit_edit())
    }

    /// Shows or hides an object, with its descendants and the lights attached to them. A hidden body still collides.
    pub fn set_visible(&mut self, object: ObjectId, is_visible: bool) -> Result<(), EditError> {
        self.entities.get_node(object)?;
        self.entities.graph[object.index].is_visible = is_visible;
        self.entities.commit_inherited(object.index);
        self.commit_edit();
        Ok(())
    }

    /// Sets the value of an object's pixels in the class id output. With `None` it has its parent's, or else 0.
    pub fn set_class_id(&mut self, object: ObjectId, class_id: Option<u32>) -> Result<(), EditError> {
        self.entities.get_node(object)?;
        self.entities.graph[object.index].class_id = class_id;
        self.entities.commit_inherited(object.index);
        self.commit_edit();
        Ok(())
    }

    /// Replaces every material of an object, or restores its own with `None`. Its [color](World::set_color) still
    /// applies.
    pub fn set_material(&mut self, object: ObjectId, material: Option<&MaterialChoice>) -> Result<(), EditError> {
        let appearance = self.get_appearance(object, "material")?.clone();
        let material = material.map(|choice| self.entities.assets.load_material(choice)).transpose();
        self.set_appearance(
            object,
            Appearance { material: material.map_err(|e| e.in_field("material"))?, ..appearance },
        );
        Ok(())
    }

    /// Overrides the base color of every material of an object, or restores it with `None`.
    pub fn set_color(&mut self, object: ObjectId, color: Option<Color>) -> Result<(), EditError> {
        let appearance = self.get_appearance(object, "color")?.clone();
        self.set_appearance(object, Appearance { color, ..appearance });
        Ok(())
    }

    /// Returns the appearance of `object`, which `field` is about to change.
    fn get_appearance(&self, object: ObjectId, field: &'static str) -> Result<&Appearance, EditError> {
        let geometry = self.entities.get_node(object)?.geometry.as_ref().ok_or_else(|| {
            DescError::new(field, format!("`{field}` does not apply to {object}, which has no `shape` or `model`"))
        })?;
        Ok(&geometry.appearance)
    }

    fn set_appearance(&mut self, object: ObjectId, appearance: Appearance) {
        if let Some(geometry) = &mut self.entities.graph[object.index].geometry {
            geometry.appearance = appearance;
        }
        self.entities.commit_appearance(object.index);
        self.commit_edit();
    }
}

fn check_length(argument: &'static str, expected: usize, actual: usize) -> Result<(), EditError> {
    (expected == actual).ok_or(EditError::LengthMismatch { argument, expected, actual })
}
