//! A scene's lighting mode and its default environment.

use serde::Deserialize;

use super::{EnvironmentChoice, RenderOptions, Scene};

alberti_core::keyword_enum! {
    /// How the lights that models define are used.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
    #[serde(rename_all = "lowercase")]
    pub enum ModelLights {
        /// Added to the studio's lights, and scaled down if they would overexpose the image
        Auto = "auto",
        /// As stored, in lux and candela, instead of the studio's lights
        Physical = "physical",
    }
}

impl Scene {
    /// Whether the studio rig lights the scene: it lists no lights, and has no model lights at physical intensity.
    pub(crate) fn has_studio_lighting(&self) -> bool {
        self.selects_studio_lighting(&self.options)
    }

    fn selects_studio_lighting(&self, options: &RenderOptions) -> bool {
        !self.has_lights && (options.model_lights != Some(ModelLights::Physical) || !self.contents.flattened.has_lights)
    }

    /// The selected environment, or the default one.
    pub(crate) fn environment(&self) -> &EnvironmentChoice {
        self.resolve_environment(&self.options)
    }

    /// Returns the environment that `options` select, or the default one.
    pub(super) fn resolve_environment<'a>(&self, options: &'a RenderOptions) -> &'a EnvironmentChoice {
        let default =
            if self.selects_studio_lighting(options) { &EnvironmentChoice::Studio } else { &EnvironmentChoice::None };
        options.environment.as_ref().unwrap_or(default)
    }
}
