//! Building the hierarchy of each mesh once, when a view first needs it.

use std::sync::{Arc, Mutex, OnceLock};
use std::thread;

use alberti_core::parallel::lock;
use rayon::ThreadPoolBuilder;
use rayon::prelude::*;

use super::LodHierarchy;
use super::hierarchy::build_hierarchy;
use crate::{Mesh, Topology};

/// A mesh with at most this many triangles, about four meshlets, is too small to repay a hierarchy.
const MAX_UNSIMPLIFIED_TRIANGLES: usize = 256;

/// It is empty until the hierarchy is built, and holds `None` for a mesh that is always drawn in full.
pub(crate) type HierarchyCell = OnceLock<Option<Arc<LodHierarchy>>>;

impl Mesh {
    /// Excludes the mesh from the simplification that the render setting `lod_error` enables. Use it for a mesh that
    /// is replaced every few frames, since simplifying a mesh takes much longer than drawing it.
    pub fn with_full_detail(mut self) -> Self {
        self.lod_hierarchy = None.into();
        self
    }

    /// The hierarchy, if [`build_lod_hierarchies`] has built one.
    #[doc(hidden)]
    #[inline]
    pub fn get_lod_hierarchy(&self) -> Option<&LodHierarchy> {
        self.lod_hierarchy.get()?.as_deref()
    }

    /// Deformable meshes get no hierarchy, because errors measured in the rest pose do not hold in other poses.
    fn needs_lod_hierarchy(&self) -> bool {
        self.lod_hierarchy.get().is_none()
            && self.topology() == Topology::Triangles
            && self.primitive_count() > MAX_UNSIMPLIFIED_TRIANGLES
            && self.lods.is_empty()
            && self.joint_count() + self.morph_target_count() == 0
    }
}

/// Builds the missing hierarchies of `meshes` in parallel. They are complete on return, even if another thread began
/// building them.
pub fn build_lod_hierarchies<'a>(meshes: impl Iterator<Item = &'a Mesh>) {
    /// Keeps concurrent renderers, such as the workers of a video, from each building the same hierarchy.
    static BUILD_LOCK: Mutex<()> = Mutex::new(());

    let mut meshes: Vec<&Mesh> = meshes.filter(|mesh| mesh.needs_lod_hierarchy()).collect();
    if meshes.is_empty() {
        return;
    }
    meshes.sort_unstable_by_key(|&mesh| std::ptr::from_ref(mesh));
    meshes.dedup_by_key(|mesh| std::ptr::from_ref(*mesh));
    let build_missing = || {
        meshes.par_iter().with_max_len(1).filter(|mesh| mesh.needs_lod_hierarchy()).for_each(|mesh| {
            let hierarchy = build_hierarchy(mesh).map(Arc::new);
            mesh.lod_hierarchy.get_or_init(|| hierarchy);
        });
    };
    // A rayon thread that waits for jobs steals others. If it held the lock, it could steal another frame and deadlock.
    // So a thread outside rayon holds the lock, and the jobs run on a pool of their own while this thread blocks.
    let pool_size = rayon::current_num_threads();
    let build_exclusively = || {
        let _guard = lock(&BUILD_LOCK);
        if meshes.iter().any(|mesh| mesh.needs_lod_hierarchy())
            && let Ok(pool) = ThreadPoolBuilder::new().num_threads(pool_size).build()
        {
            pool.install(build_missing);
        }
    };
    thread::scope(|scope| drop(thread::Builder::new().spawn_scoped(scope, build_exclusively)));
    // Hierarchies are still missing only if no thread could be spawned.
    build_missing();
}
