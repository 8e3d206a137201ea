//! The animation players of the objects that play clips.

use std::ops::Range;

use alberti_asset::Pose;

use super::Entities;
use super::render_list::RenderList;
use crate::archive::Archive;
use crate::render::Instance;
use crate::scene::graph::{Node, ObjectGraph};
use crate::scene::{AnimationPlayer, ClipTiming, ObjectId, for_each_with_instances};

/// An object that has played a clip.
#[derive(Clone, Debug, Archive)]
pub(crate) struct AnimatedObject {
    pub object: ObjectId,
    /// The object's instances in the render list.
    pub instance_range: Range<usize>,
    pub player: AnimationPlayer,
    /// Whether the last update changed the pose.
    has_changed: bool,
}

impl AnimatedObject {
    pub(super) fn update_instance_range(&mut self, graph: &ObjectGraph) {
        self.instance_range = graph[self.object.index].geometry.as_ref().map_or_default(|g| g.instance_range());
    }
}

impl RenderList {
    /// Finds the index of `node` among the animated objects, or else the index at which to insert it.
    pub fn find_animated_object(&self, node: &Node) -> Result<usize, usize> {
        // Objects with geometry get their ids in the order of their instances.
        self.animated_objects.binary_search_by_key(&node.id, |animated| animated.object)
    }

    pub fn get_player(&self, node: &Node) -> Option<&AnimationPlayer> {
        Some(&self.animated_objects[self.find_animated_object(node).ok()?].player)
    }

    /// The current pose of the model of `node`; `None` for a group.
    pub fn get_pose<'a>(&'a self, node: &'a Node) -> Option<&'a Pose> {
        Some(self.get_player(node).map_or(&node.geometry.as_ref()?.asset.rest_pose, AnimationPlayer::pose))
    }
}

impl Entities {
    /// Cross-fades the object in `slot` to `clips`, starting at `time` in seconds. It does nothing for a group.
    pub fn play_clips(&mut self, slot: u32, clips: &[usize], timing: ClipTiming, time: f64, fade_seconds: f64) {
        self.modify_player(slot, |player| player.play(clips, timing, time, fade_seconds));
    }

    /// Calls `modify` with the animation player of the object in `slot`, creating it if needed, and poses the object.
    pub fn modify_player(&mut self, slot: u32, modify: impl FnOnce(&mut AnimationPlayer)) {
        let found_index = self.render_list.find_animated_object(&self.graph[slot]);
        if found_index.is_err() {
            self.invalidate_level(slot);
        }
        let (list, node) = (&mut self.render_list, &mut self.graph[slot]);
        let Some(geometry) = &mut node.geometry else { return };
        let index = found_index.unwrap_or_else(|index| {
            let player = AnimationPlayer::new(geometry.asset.model.clone(), geometry.appearance.get_material_lock());
            let instance_range = geometry.instance_range();
            list.animated_objects
                .insert(index, AnimatedObject { object: node.id, instance_range, player, has_changed: false });
            index
        });
        geometry.is_animated = true;
        let player = &mut list.animated_objects[index].player;
        modify(player);
        player.update(self.display_time, &mut list.instances[geometry.instance_range()]);
        self.write_transforms(slot, false);
    }

    /// Poses the animated objects at `time` in seconds. Returns whether any pose changed.
    pub fn update_animations(&mut self, time: f64) -> bool {
        self.display_time = time;
        let RenderList { animated_objects, instances, .. } = &mut self.render_list;
        let update = |animated: &mut AnimatedObject, instances: &mut [Instance]| {
            animated.has_changed = animated.player.update(time, &mut instances[..animated.instance_range.len()]);
        };
        for_each_with_instances(animated_objects, instances, 0, |animated| animated.instance_range.start, &update);
        let mut has_any_changed = false;
        for index in 0..animated_objects.len() {
            let AnimatedObject { object, has_changed, .. } = self.render_list.animated_objects[index];
            if has_changed {
                self.write_transforms(object.index, true);
            }
            has_any_changed |= has_changed;
        }
        has_any_changed
    }
}
