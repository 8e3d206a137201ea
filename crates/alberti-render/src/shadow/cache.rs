//! The shadow maps of a batch of views. Views with the same instances and lights share one set of maps.

use rayon::prelude::*;

use super::ShadowMaps;
use super::page_pool::PageBudget;
use crate::target::RenderTarget;
use crate::view::View;

/// The most pixels for which a group's views together raise its page limit: those of a 4K frame.
const MAX_SHARED_PIXELS: usize = 3840 * 2160;

/// The views of a batch that share shadow maps.
struct ViewGroup {
    first_view_index: usize,
    /// The number of pixels that read the maps, for the page limit.
    pixel_count: usize,
}

/// One set of shadow maps for each group of views, in the order of the groups' first views. A set detects changes in
/// its casters and lights, so a different order in the next batch affects only speed.
#[derive(Default)]
pub struct ShadowCache {
    maps: Vec<ShadowMaps>,
    groups: Vec<ViewGroup>,
    /// The group of each view, or `None` if the view needs no shadows.
    group_indices: Vec<Option<usize>>,
    /// The indices of the views that need shadows, sorted by the address of their instances.
    sorted_views: Vec<usize>,
    batch_index: u64,
}

impl ShadowCache {
    /// Groups the views of `batch`, and invalidates the pages that they make obsolete.
    pub fn update(&mut self, batch: &[(View, RenderTarget)]) {
        self.group_views(batch);
        self.batch_index += 1;
        self.maps.resize_with(self.maps.len().max(self.groups.len()), ShadowMaps::default);
        let (batch_index, group_count) = (self.batch_index, self.groups.len());
        self.maps.par_iter_mut().zip(&self.groups).for_each(|(maps, group)| {
            let budget = PageBudget { pixel_count: group.pixel_count, pool_count: group_count, batch_index };
            maps.update(&batch[group.first_view_index].0, budget);
        });
    }

    /// Returns the maps of the view at `view_index` in the last batch, or `None` if it needs no shadows.
    pub fn get_maps(&self, view_index: usize) -> Option<&ShadowMaps> {
        self.group_indices[view_index].map(|group_index| &self.maps[group_index])
    }

    fn group_views(&mut self, batch: &[(View, RenderTarget)]) {
        let Self { groups, group_indices, sorted_views, .. } = self;
        let get_address = |index: usize| (batch[index].0.instances.as_ptr(), batch[index].0.instances.len());
        sorted_views.clear();
        sorted_views.extend((0..batch.len()).filter(|&index| needs_shadows(&batch[index])));
        sorted_views.sort_unstable_by_key(|&index| (get_address(index), index));

        // Each element is first the index of the group's first view, and then that of the group.
        group_indices.clear();
        group_indices.resize(batch.len(), None);
        for indices in sorted_views.chunk_by(|&first, &second| get_address(first) == get_address(second)) {
            for &index in indices {
                let is_in_group = |&other: &usize| other == index || has_same_lights(&batch[other].0, &batch[index].0);
                group_indices[index] = indices.iter().copied().find(is_in_group);
            }
        }
        groups.clear();
        for (index, (_, target)) in batch.iter().enumerate() {
            let Some(first_view_index) = group_indices[index] else { continue };
            group_indices[index] = if first_view_index == index {
                groups.push(ViewGroup { first_view_index, pixel_count: 0 });
                Some(groups.len() - 1)
            } else {
                group_indices[first_view_index]
            };
            if let Some(ViewGroup { pixel_count, .. }) = group_indices[index].map(|group| &mut groups[group]) {
                let sum = (*pixel_count + target.pixel_count()).min(MAX_SHARED_PIXELS);
                *pixel_count = sum.max(*pixel_count).max(target.pixel_count());
            }
        }
    }
}

fn needs_shadows((view, target): &(View, RenderTarget)) -> bool {
    view.settings.shadows && target.planes.has_color() && view.lights.iter().any(|light| light.casts_shadows)
}

/// Returns whether the lights of two views have the same shadows. Color and intensity do not affect those.
fn has_same_lights(first: &View, second: &View) -> bool {
    let has_same_lods = first.settings.get_shadow_lod_error() == second.settings.get_shadow_lod_error();
    let [first, second] = [first, second].map(|view| view.lights.iter().map(|light| (light.kind, light.casts_shadows)));
    has_same_lods && first.eq(second)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Camera, Instance, Settings};
    use alberti_asset::{Light, LightKind, Material, Shape};
    use alberti_core::math::{Affine3, Vec3};
    use alberti_image::Frame;

    #[test]
    fn views_with_same_instances_and_lights_share_maps() {
        let mesh = Shape::Sphere { radius: 1.0 }.mesh().unwrap();
        let instances = vec![Instance::new(mesh.into(), Material::default().into(), Affine3::IDENTITY); 2];
        let lights = [(Vec3::NEG_Y, 1.0), (Vec3::NEG_Y, 2.0), (Vec3::X, 1.0)].map(|(direction, intensity)| Light {
            kind: LightKind::Directional { direction },
            color: Vec3::ONE,
            intensity,
            attenuation: Light::INVERSE_SQUARE,
            casts_shadows: true,
        });
        let settings = &Settings { shadows: true, ..Settings::default() };
        let (mut frames, mut cache) = (vec![Frame::new(1, 1).unwrap(); 6], ShadowCache::default());
        let views = [(1, 0), (0, 0), (1, 2), (1, 1), (0, 1), (0, 0)].map(|(instance, light)| View {
            camera: Camera::default(),
            instances: &instances[instance..=instance],
            lights: &lights[light..=light],
            settings,
        });
        let mut batch = Vec::from_iter(views.into_iter().zip(frames.iter_mut().map(RenderTarget::from)));
        batch[5].1 = RenderTarget::new(1, 1).unwrap();
        cache.update(&batch);
        assert_eq!(cache.group_indices, [Some(0), Some(1), Some(2), Some(0), Some(1), None]);
    }
}
