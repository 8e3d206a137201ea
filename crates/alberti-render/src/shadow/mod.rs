//! Virtual shadow maps with percentage-closer filtering (PCF) and a normal-offset bias.
//!
//! Each pixel reads the level whose texels are about its own size, so shadows have the same screen-space resolution on
//! a tabletop and across a city. The filter width varies continuously within a level, which hides the transitions
//! between levels. A light can have several maps, of which each SIMD lane selects one: see `light_cameras`.
//!
//! Williams, "Casting Curved Shadows on Curved Surfaces", 1978. Reeves, Salesin and Cook, "Rendering Antialiased
//! Shadows with Depth Maps", 1987. Fernando, Fernandez, Bala and Greenberg, "Adaptive Shadow Maps", 2001.

mod cache;
mod casters;
mod light_cameras;
mod map;
mod page;
mod page_pool;
mod page_renderer;
mod sampler;
mod transform;

use crate::view::View;
use crate::view_transform::ViewTransform;
pub use cache::ShadowCache;
use casters::Casters;
pub use casters::is_bulb;
use light_cameras::{MAX_MAPS, fit_light_cameras};
use map::ShadowMap;
use page_pool::{PageBudget, PagePool};
pub use sampler::{ShadowSampler, UNDECIDED};
use transform::LightTransforms;

/// The shadow maps of a scene's lights. A page stays cached until the light, or a caster that overlaps the page,
/// changes.
#[derive(Default)]
pub struct ShadowMaps {
    casters: Casters,
    /// The maps of each light.
    maps: Vec<[ShadowMap; MAX_MAPS]>,
    pool: PagePool,
}

impl ShadowMaps {
    /// Invalidates the pages that the instances and lights of `view` make obsolete.
    fn update(&mut self, view: &View, budget: PageBudget) {
        self.casters.update(view.instances);
        self.maps.resize_with(view.lights.len(), Default::default);
        self.pool.begin_batch(budget, view.instances.len());
        for (maps, light) in self.maps.iter_mut().zip(view.lights) {
            let bounds = self.casters.bounds.filter(|_| light.casts_shadows);
            let cameras = bounds.map(|bounds| fit_light_cameras(light.kind, bounds)).unwrap_or_default();
            for (map, camera) in maps.iter_mut().zip(cameras) {
                map.update(camera, view.settings.get_shadow_lod_error(), &self.casters, &mut self.pool);
            }
        }
        self.pool.update_counts(self.maps.iter().flatten());
    }
}

/// For each light, the transforms from the camera space of one view to its maps, or `None` if it casts no shadow.
#[derive(Default)]
pub struct ShadowTransforms(Vec<Option<LightTransforms>>);

impl ShadowTransforms {
    /// Computes the transforms to `maps` for a camera's `view_transform`. `softness` is the filter width in pixels.
    pub fn update<'a>(
        &'a mut self,
        maps: Option<&'a ShadowMaps>,
        view_transform: &ViewTransform,
        softness: f32,
    ) -> ViewShadows<'a> {
        self.0.clear();
        let light_maps = maps.map_or(&[][..], |maps| &maps.maps);
        self.0.extend(light_maps.iter().map(|maps| LightTransforms::new(maps, view_transform, softness)));
        ViewShadows { maps, transforms: &self.0 }
    }
}

/// The shadows of all lights in one view.
pub struct ViewShadows<'a> {
    maps: Option<&'a ShadowMaps>,
    transforms: &'a [Option<LightTransforms>],
}

impl ViewShadows<'_> {
    /// Returns the shadow of the light at `light_index`, or `None` if it casts none.
    pub fn get_shadow(&self, light_index: usize) -> Option<Shadow<'_>> {
        let (transforms, ShadowMaps { maps, pool, .. }) = (self.transforms.get(light_index)?.as_ref()?, self.maps?);
        Some(Shadow { transforms, maps: &maps[light_index], pool })
    }
}

/// The shadow maps of one light, with their transforms for one view.
#[derive(Clone, Copy)]
pub struct Shadow<'a> {
    transforms: &'a LightTransforms,
    maps: &'a [ShadowMap; MAX_MAPS],
    pool: &'a PagePool,
}
