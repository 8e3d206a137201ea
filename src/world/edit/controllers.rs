//! Reading and changing the state of an object's walker controller.

use super::EditError;
use crate::math::{DQuat, DVec3, Vec3};
use crate::physics::CharacterContact;
use crate::scene::desc::{ControllerDesc, ControllerKind};
use crate::scene::{CameraRigKind, Controller, DescError, ObjectId, Transform};
use crate::world::World;
use crate::world::controllers::{WalkerState, compute_heading, compute_yaw};

/// The state of a walker after the last step, from [`World::walker_status`].
#[doc(alias = "CharacterStatus")]
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct WalkerStatus {
    /// What it stands on; `None` in the air, on a steep slope, afloat, and until the step after a spawn or a teleport.
    pub ground: Option<WalkerGround>,
    /// Whether static or kinematic bodies leave no room for it.
    pub is_crushed: bool,
    /// Its `speed` on land, in meters per second.
    pub speed: f64,
}

/// The surface that a walker stands on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct WalkerGround {
    /// The object that owns the body; `None` for a body that was added to the simulation directly.
    pub object: Option<ObjectId>,
    /// The body, and the world-space point and normal.
    pub contact: CharacterContact,
}

impl WalkerStatus {
    /// Whether it stands on walkable ground, and so can jump.
    pub fn is_grounded(&self) -> bool {
        self.ground.is_some()
    }
}

impl World {
    /// Returns the state of an object's walker controller.
    #[doc(alias = "is_grounded", alias = "is_crushed")]
    pub fn walker_status(&self, object: ObjectId) -> Result<WalkerStatus, EditError> {
        let (index, state) = (self.find_walker_index(object)?, &self.entities.state);
        let (Some(walker), Some(Controller::Character(settings))) =
            (&state.player_states[index].walker, state.players[index].controller)
        else {
            unreachable!("the player is a walker");
        };
        let contact = walker.character.ground().filter(|contact| state.simulation.get(contact.body).is_some());
        let ground = contact.map(|contact| WalkerGround {
            object: state.body_names.get(contact.body).map(|body| body.object),
            contact,
        });
        Ok(WalkerStatus { ground, is_crushed: walker.character.is_crushed(), speed: settings.speed.into() })
    }

    /// Sets the `speed` on land of an object's walker controller, in meters per second, such as for a sprint.
    #[doc(alias = "set_character_speed")]
    pub fn set_walker_speed(&mut self, object: ObjectId, speed: f64) -> Result<(), EditError> {
        let index = self.find_walker_index(object)?;
        ControllerDesc { speed: Some(speed), ..ControllerDesc::new(ControllerKind::Walker) }.validate()?;
        if let Some(Controller::Character(settings)) = &mut self.entities.state.players[index].controller {
            settings.speed = speed as f32;
        }
        Ok(())
    }

    /// Moves a walker's origin to the world-space `position`, and stops it. If `direction` is given, the walker and its
    /// view turn to face the horizontal part of it. The next step pushes it out of anything that it overlaps.
    #[doc(alias = "teleport_character")]
    pub fn teleport_walker(
        &mut self,
        object: ObjectId,
        position: DVec3,
        direction: Option<DVec3>,
    ) -> Result<(), EditError> {
        let (index, graph, state) = (self.find_walker_index(object)?, &self.entities.graph, &self.entities.state);
        let (player, basis) = (&state.players[index], graph.basis);
        let compute_facing_yaw = |direction: DVec3| {
            let horizontal = basis.to_upright(direction).with_y(0.0).try_normalize().ok_or_else(|| {
                DescError::new("direction", format!("`direction` must be finite and not vertical, got {direction}"))
            });
            horizontal.map(|horizontal| compute_yaw(horizontal.as_vec3()))
        };
        let yaw = direction.map(compute_facing_yaw).transpose()?;
        let pose = player.compute_pose(&state.simulation, &state.agents).unwrap_or(player.initial_pose);
        let angle = yaw.map_or(0.0, |yaw| yaw - compute_heading(player, pose));
        let parent_from_world =
            graph[object.index].parent.map_or_default(|slot| graph[slot].world_from_object.inverse());
        // A reflection reverses the direction of a rotation.
        let axis = parent_from_world.transform_vector3(basis.up().as_dvec3()).normalize()
            * parent_from_world.matrix3.determinant().signum();
        let transform = graph.get_transform(object.index);
        let rotation = DQuat::from_axis_angle(axis, angle.into()) * transform.rotation;
        let position = parent_from_world.transform_point3(position);
        self.entities.set_transforms(&[object], |_, _| Transform { position, rotation, ..transform })?;
        // A top-down view never turns.
        let view_yaw = yaw.filter(|_| !self.entities.state.players[index].has_camera_rig(CameraRigKind::TopDown));
        self.entities.state.player_states[index].reset_walker(view_yaw);
        self.commit_edit();
        Ok(())
    }

    /// Adds `velocity` to a walker, in meters per second. An upward component lifts it off the ground. The horizontal
    /// component persists in the air, and on the ground decays over the distance that it would cover in 0.2 s.
    #[doc(alias = "knockback", alias = "knock_back_character")]
    pub fn knock_back_walker(&mut self, object: ObjectId, velocity: Vec3) -> Result<(), EditError> {
        let index = self.find_walker_index(object)?;
        if let Some(WalkerState { character, .. }) = &mut self.entities.state.player_states[index].walker {
            character.knock_back(velocity).map_err(DescError::from_invalid)?;
        }
        Ok(())
    }

    /// Finds the index of the player of `object`, which must be a walker.
    fn find_walker_index(&self, object: ObjectId) -> Result<usize, EditError> {
        self.entities.get_node(object)?;
        let index =
            self.entities.state.players.iter().position(|player| player.object == object && player.is_character());
        index.ok_or_else(|| DescError::new("object", format!("{object} has no walker `controller`")).into())
    }
}
