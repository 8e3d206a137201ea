//! Samples the volume that animated geometry sweeps, so that a static camera can frame the whole animation.

use rayon::prelude::*;

use super::AnimationPlayer;
use crate::math::{Aabb, DAffine3};
use crate::render::Instance;
use crate::world::Entities;

/// The approximate total number of vertices to pose. Larger scenes are sampled less often, which bounds load time.
const VERTEX_BUDGET: usize = 1 << 19;
/// The minimum number of uniform time intervals in a clip.
const MIN_INTERVAL_COUNT: usize = 2;
/// The maximum number of uniform time intervals in a clip.
const MAX_INTERVAL_COUNT: usize = 24;
/// The approximate number of AABBs that cover the animated vertices of one pose.
const AABBS_PER_POSE: usize = 512;

/// Returns small AABBs that together contain the animated instances at sample times throughout their clips.
pub(super) fn sample_animated_bounds(entities: &Entities) -> Vec<Aabb> {
    let (objects, instances) = (&entities.render_list.animated_objects, &entities.render_list.instances);
    let vertex_count: usize = objects.iter().map(|animated| animated.player.count_animated_vertices()).sum();
    let interval_count = (VERTEX_BUDGET / (2 * vertex_count).max(1)).clamp(MIN_INTERVAL_COUNT, MAX_INTERVAL_COUNT);
    let vertices_per_aabb = vertex_count.div_ceil(AABBS_PER_POSE).max(1);
    (objects.par_iter())
        .filter_map(|animated| {
            let (world_from_object, is_shown) = entities.compute_display_transform(animated.object.index);
            let geometry = entities.graph[animated.object.index].geometry.as_ref().filter(|_| is_shown)?;
            let (player, instances) = (animated.player.clone(), instances[animated.instance_range.clone()].to_vec());
            let world_from_model = geometry.world_from_model(&world_from_object);
            Some(sample_player_bounds(player, world_from_model, instances, interval_count, vertices_per_aabb))
        })
        .flatten_iter()
        .collect()
}

/// Samples uniform times, and up to `interval_count` keyframe times, because extrema usually lie at keyframes.
fn sample_player_bounds(
    mut player: AnimationPlayer,
    world_from_model: DAffine3,
    mut instances: Vec<Instance>,
    interval_count: usize,
    vertices_per_aabb: usize,
) -> Vec<Aabb> {
    let uniform_fractions = (0..=interval_count).map(|index| index as f64 / interval_count as f64);
    let mut aabbs = Vec::new();
    for fraction in uniform_fractions.chain(player.select_keyframe_fractions(interval_count)) {
        player.sample_clips(&mut instances, |duration| (fraction * duration) as f32);
        player.write_transforms(&world_from_model, &mut instances, true);
        let mut points = player.animated_instances(&instances).flat_map(|instance| {
            instance.mesh.positions().map(|position| instance.world_from_object.transform_point3(position))
        });
        let chunks = std::iter::repeat_with(|| Aabb::from_points(points.by_ref().take(vertices_per_aabb)));
        aabbs.extend(chunks.take_while(|aabb| !aabb.is_empty()).filter(|aabb| aabb.size().is_finite()));
    }
    aabbs
}
