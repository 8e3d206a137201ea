//! The mapping from collision layer names to the indices and bit masks that physics uses.

use crate::archive::Archive;
use crate::scene::desc::DescError;

/// The layer of a body without a `layer` key. Its index is 0.
const DEFAULT_LAYER: &str = "default";

/// The names of the layers after the default one, in index order.
#[derive(Clone, Debug, Default, Archive)]
pub(crate) struct Layers(Vec<String>);

impl Layers {
    /// Returns the index of the layer `name`, adding it if it is new. A mask is a `u32`, so at most 32 layers fit. The
    /// path of an error is relative to a body.
    pub fn insert(&mut self, name: &str) -> Result<u32, DescError> {
        if let Some(index) = self.find_index(name) {
            return Ok(index);
        }
        if self.0.len() + 1 == u32::BITS as usize {
            let message =
                format!("`layer` exceeds the limit of {} layers per scene, including `{DEFAULT_LAYER}`", u32::BITS);
            return Err(DescError::limit_exceeded("layer", message));
        }
        self.0.push(name.into());
        Ok(self.0.len() as u32)
    }

    /// Adds each of `names` that fits, so that a mask that ignores it also applies to the bodies that later use it.
    pub fn reserve<'a>(&mut self, names: impl IntoIterator<Item = &'a String>) {
        names.into_iter().for_each(|name| _ = self.insert(name));
    }

    /// Returns the index of a body's `layer`, which must have been inserted.
    pub fn get_index(&self, name: Option<&str>) -> u32 {
        name.and_then(|name| self.find_index(name)).unwrap_or(0)
    }

    /// Returns a mask with one bit per layer in `names`. Names that have not been inserted are ignored.
    pub fn get_mask(&self, names: &[String]) -> u32 {
        names.iter().filter_map(|name| self.find_index(name)).fold(0, |mask, index| mask | 1 << index)
    }

    fn find_index(&self, name: &str) -> Option<u32> {
        let mut names = [DEFAULT_LAYER].into_iter().chain(self.0.iter().map(String::as_str));
        names.position(|existing| existing == name).map(|index| index as u32)
    }
}
