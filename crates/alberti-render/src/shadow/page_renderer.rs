//! Rasterization of shadow map pages.

use super::map::{PageAddress, REGION_SIZE, ShadowMap};
use super::page::{PAGE_STRIDE, Page};
use crate::instance_setup::PassKind;
use crate::pass::CullResults;
use crate::rasterizer::{Rasterizer, Surfaces};
use crate::shade::Shader;
use crate::tiling::{MAX_TILE_SIZE, Rect, SamplePattern, Tiling};
use crate::view::Instance;
use crate::view_transform::ViewTransform;
use alberti_core::math::Vec2;
use alberti_core::simd::{Simd, SimdLevel};

/// The inputs of the render pass that draws one region of a shadow map.
pub struct RegionPass<'a> {
    instances: &'a [Instance],
    view_transform: ViewTransform,
    tiling: Tiling,
}

impl<'a> RegionPass<'a> {
    /// Creates the pass of the region of `map` that contains `address`.
    pub fn new(map: &ShadowMap, instances: &'a [Instance], address: PageAddress) -> Self {
        let origin = [0, 1].map(|axis| (address.region[axis] * REGION_SIZE[axis] * PAGE_STRIDE[axis]) as f32);
        let size = [0, 1].map(|axis| (REGION_SIZE[axis] - 1) * PAGE_STRIDE[axis] + MAX_TILE_SIZE[axis]);
        let view_transform = map
            .view_transform
            .expect("a shadow map is sampled only if `view_transform` is set")
            .zoom_and_crop((1 << address.level) as f32, Vec2::from(origin), size)
            .with_lod_error(map.lod_error);
        Self { instances, view_transform, tiling: Tiling::new(size, SamplePattern::One) }
    }

    pub fn cull_instances<S: Simd>(&self, simd: S, cull_results: &mut CullResults) {
        let Self { instances, view_transform, tiling } = self;
        cull_results.update(SimdLevel(simd.level()), instances, view_transform, tiling, PassKind::Shadow, false);
    }
}

/// The buffers for rendering pages while a tile is being shaded, when the thread's own are in use. The shader only
/// performs alpha tests, so the recursion from shading to rasterization ends here.
#[derive(Default)]
pub struct PageRenderer {
    rasterizer: Rasterizer,
    shader: Shader,
}

impl PageRenderer {
    /// Renders the page at `address` into `page`. `cull_results` must be those of `region_pass`.
    #[inline(never)]
    pub fn render_page<S: Simd>(
        &mut self,
        simd: S,
        region_pass: &RegionPass,
        cull_results: &CullResults,
        address: PageAddress,
        page: &mut Page,
    ) {
        let [columns, rows] =
            [0, 1].map(|axis| [0, MAX_TILE_SIZE[axis] - 1].map(|texel| address.page[axis] * PAGE_STRIDE[axis] + texel));
        let pass = cull_results.pass(region_pass.instances, region_pass.view_transform, region_pass.tiling);
        self.rasterizer.rasterize_opaque(simd, &pass.tile(Rect { columns, rows }), Surfaces::Opaque, &mut self.shader);
        page.copy_from(simd, &self.rasterizer.visibility);
    }
}
