//! Directs the agents of objects, with points in world space.

use super::EditError;
use crate::math::DVec3;
use crate::pathfinding::Task;
use crate::scene::transform::MAX_TRANSFORM_COMPONENT;
use crate::scene::{DescError, ObjectId};
use crate::world::World;

impl World {
    /// Replaces the task of the agent of `object`, and ends any chase. The points of `task` are in world space.
    pub fn set_agent_task(&mut self, object: ObjectId, task: Task) -> Result<(), EditError> {
        let index = self.find_agent_index(object)?;
        let convert = |point| self.to_crowd_point(point, "task");
        let task = match task {
            Task::Stand => Task::Stand,
            Task::GoTo(point) => Task::GoTo(convert(point)?),
            Task::Patrol(points) => Task::Patrol(points.into_iter().map(convert).collect::<Result<_, _>>()?),
        };
        self.entities.state.crowd_mut().set_task(index, task);
        Ok(())
    }

    /// Suspends the task of the agent of `object`, and sends it to the world-space `target`. Call this in every step in
    /// which the target is visible. The agent resumes its task once it reaches the last `target`.
    pub fn chase_point(&mut self, object: ObjectId, target: DVec3) -> Result<(), EditError> {
        let (index, target) = (self.find_agent_index(object)?, self.to_crowd_point(target, "target")?);
        self.entities.state.crowd_mut().chase(index, target);
        Ok(())
    }

    fn find_agent_index(&self, object: ObjectId) -> Result<usize, EditError> {
        let index = self.object(object)?.agent_index();
        let index = index.filter(|&index| index < self.state().crowd().members().len());
        index.ok_or_else(|| DescError::new("object", format!("{object} has no `agent`")).into())
    }

    /// Checks `point`, the value of `argument`, and converts it to upright space.
    fn to_crowd_point(&self, point: DVec3, argument: &'static str) -> Result<DVec3, DescError> {
        if !point.abs().cmple(DVec3::splat(MAX_TRANSFORM_COMPONENT)).all() {
            let message = format!("`{argument}` must be within ±{MAX_TRANSFORM_COMPONENT:e}, got {point}");
            return Err(DescError::new(argument, message));
        }
        Ok(self.state().upright_basis().to_upright(point))
    }
}
