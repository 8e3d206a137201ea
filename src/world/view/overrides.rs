//! Render options that belong to a renderer, and so replace each other instead of accumulating in the world.

use crate::Result;
use crate::archive::Archive;
use crate::scene::{CameraOptions, RenderOptions};
use crate::world::World;

/// The options that are in effect, and the values that they have replaced.
#[derive(Clone, Debug, Archive)]
pub(in crate::world) struct OptionOverrides {
    options: RenderOptions,
    base_options: RenderOptions,
    base_size_override: Option<[u32; 2]>,
    base_image_size: [u32; 2],
    base_file_count: usize,
}

impl World {
    /// Readies the world for a renderer with its own settings. `overrides` apply as in [`World::apply_options`], but
    /// replace those of the previous call, and their camera options are ignored. If objects were added or removed, it
    /// also calls [`World::refit_view`].
    pub fn prepare_view(&mut self, overrides: &RenderOptions) -> Result<()> {
        if self.has_unfitted_objects {
            self.refit_view();
        }
        if self.is_view_prepared(overrides) {
            return Ok(());
        }
        self.remove_option_overrides();
        let applied = OptionOverrides {
            options: overrides.clone(),
            base_options: self.scene.options.clone(),
            base_size_override: self.scene.size_override,
            base_image_size: self.image_size,
            base_file_count: self.scene.files.len(),
        };
        self.apply_options(&RenderOptions { camera: CameraOptions::default(), ..overrides.clone() })?;
        self.option_overrides = Some(Box::new(applied));
        Ok(())
    }

    /// Whether [`World::prepare_view`] would change nothing.
    pub fn is_view_prepared(&self, overrides: &RenderOptions) -> bool {
        let has_overrides = match &self.option_overrides {
            Some(applied) => applied.options == *overrides,
            None => *overrides == RenderOptions::default(),
        };
        has_overrides && !self.has_unfitted_objects
    }

    pub(super) fn remove_option_overrides(&mut self) {
        let Some(applied) = self.option_overrides.take() else { return };
        (self.scene.options, self.scene.size_override) = (applied.base_options, applied.base_size_override);
        self.scene.files.truncate(applied.base_file_count);
        self.image_size = applied.base_image_size;
        self.rebuild_camera_track();
        self.rebuild_presentation();
    }
}
