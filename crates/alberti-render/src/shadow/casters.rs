//! Shadow casters: the rule for light bulbs, and change detection between consecutive views.

use std::sync::Arc;

use rayon::prelude::*;

use crate::view::Instance;
use crate::view_transform::ViewTransform;
use alberti_asset::{AlphaMode, Material};
use alberti_core::math::{Aabb, Affine3, Vec3};

/// Returns whether `instance` is the bulb of the light whose view is `light_view`: it is emissive or unlit, and its
/// object-space AABB contains the light. A bulb emits the light from its front faces, so its back faces cast no shadow.
/// Its faces that are toward the light, such as those of a lamp's stand or of a room, still do.
pub fn is_bulb(instance: &Instance, light_view: &ViewTransform, camera_from_object: &Affine3) -> bool {
    light_view.is_perspective
        && is_luminous(&instance.material)
        && instance.mesh.bounds().contains(camera_from_object.as_daffine3().inverse().translation.as_vec3())
}

fn is_luminous(material: &Material) -> bool {
    material.unlit || material.emissive != Vec3::ZERO
}

/// Everything that the shadow of an instance depends on.
#[derive(Clone)]
struct Caster {
    mesh_version: u64,
    world_from_object: Affine3,
    is_luminous: bool,
    /// The material, only if it is alpha-tested. Holding the `Arc` prevents in-place mutation, so pointer equality
    /// implies equality.
    material: Option<Arc<Material>>,
}

/// The state for one index in the list of instances.
#[derive(Clone)]
struct CasterSlot {
    caster: Option<Caster>,
    /// The caster's AABB in world space.
    bounds: Aabb,
    /// The previous AABB, if the slot changed in the last update.
    previous_bounds: Option<Aabb>,
}

/// The shadow casters of the most recent view.
#[derive(Default)]
pub struct Casters {
    slots: Vec<CasterSlot>,
    /// The world-space AABB of all casters with finite bounds.
    pub bounds: Option<Aabb>,
    /// Number of slots that changed in the last update.
    pub change_count: usize,
}

/// Minimum numbers of slots per rayon job, to amortize scheduling.
const MIN_SLOTS_PER_UPDATE_JOB: usize = 2048;
const MIN_SLOTS_PER_BOUNDS_JOB: usize = 4096;

impl Casters {
    pub fn update(&mut self, instances: &[Instance]) {
        let used_count = self.slots.iter().rposition(|slot| slot.caster.is_some()).map_or(0, |last| last + 1);
        self.slots.resize(
            used_count.max(instances.len()),
            CasterSlot { caster: None, bounds: Aabb::EMPTY, previous_bounds: None },
        );
        let slots = self.slots.par_iter_mut().enumerate().with_min_len(MIN_SLOTS_PER_UPDATE_JOB);
        self.change_count = slots.map(|(index, slot)| usize::from(slot.update(instances.get(index)))).sum();
        if self.change_count > 0 {
            let aabbs = self.slots.par_iter().with_min_len(MIN_SLOTS_PER_BOUNDS_JOB).map(|slot| slot.bounds);
            let aabbs = aabbs.filter(|bounds| bounds.min.is_finite() && bounds.max.is_finite());
            self.bounds = aabbs.reduce_with(Aabb::union);
        }
    }

    /// Returns the previous and the current AABB of each caster that changed in the last update.
    pub fn changed_bounds(&self) -> impl Iterator<Item = Aabb> {
        let aabbs = self.slots.iter().filter_map(|slot| Some([slot.previous_bounds?, slot.bounds])).flatten();
        aabbs.filter(|&bounds| bounds != Aabb::EMPTY)
    }
}

impl CasterSlot {
    /// Updates the slot to `instance`, and returns whether it changed.
    fn update(&mut self, instance: Option<&Instance>) -> bool {
        let Some(Instance { mesh, material, world_from_object, .. }) =
            instance.filter(|instance| instance.is_occluder())
        else {
            self.previous_bounds = self.caster.take().map(|_| std::mem::replace(&mut self.bounds, Aabb::EMPTY));
            return self.previous_bounds.is_some();
        };
        let is_luminous = is_luminous(material);
        let material = Some(material).filter(|material| material.alpha_mode != AlphaMode::Opaque);
        let is_unchanged = self.caster.as_ref().is_some_and(|previous| {
            (previous.mesh_version, &previous.world_from_object) == (mesh.geometry_id, world_from_object)
                && previous.is_luminous == is_luminous
                && previous.material.as_ref().map(Arc::as_ptr) == material.map(Arc::as_ptr)
        });
        self.previous_bounds = (!is_unchanged).then(|| {
            let (mesh_version, material) = (mesh.geometry_id, material.cloned());
            self.caster = Some(Caster { mesh_version, world_from_object: *world_from_object, is_luminous, material });
            std::mem::replace(&mut self.bounds, mesh.bounds().transformed(world_from_object))
        });
        !is_unchanged
    }
}
