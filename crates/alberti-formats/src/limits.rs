//! Resource limits for one model. Each is far above realistic use, and is checked before memory is allocated.

use std::sync::atomic::{AtomicU64, Ordering};

use alberti_core::{Error, Result};

const GIB: u64 = 1 << 30;

/// The maximum number of triangles, lines and points in a model, counting each instance.
pub(crate) const MAX_TRIANGLES: u64 = 250_000_000;
/// The maximum number of primitives (meshes with one material) in a model, counting each instance.
pub(crate) const MAX_PRIMITIVE_INSTANCES: u64 = 10_000_000;
/// The maximum depth of the node hierarchy.
pub(crate) const MAX_NODE_DEPTH: u64 = 100_000;
/// The maximum vertex count of one concave face, because ear clipping takes superlinear time.
pub(crate) const MAX_CONCAVE_VERTICES: u64 = 100_000;
/// The maximum width and height of a texture, in texels.
pub(crate) const MAX_TEXTURE_SIDE: u32 = alberti_asset::Texture::MAX_DIMENSION;
/// The maximum decoded size of one model's meshes and textures, in bytes.
const MAX_DECODED_BYTES: u64 = 32 * GIB;

/// The maximum number of triangles, lines and points in a scene, which equals the limit for one model.
pub const MAX_SCENE_TRIANGLES: u64 = MAX_TRIANGLES;
/// The maximum number of primitive instances in a scene, which equals the limit for one model.
pub const MAX_SCENE_PRIMITIVE_INSTANCES: u64 = MAX_PRIMITIVE_INSTANCES;

/// The number of decoded bytes reserved so far for one model. Its loader creates one, which all threads share.
#[derive(Debug, Default)]
pub(crate) struct MemoryBudget(AtomicU64);

impl MemoryBudget {
    /// Accounts for `bytes` that are about to be allocated, unless the total would exceed [`MAX_DECODED_BYTES`].
    ///
    /// To fail early, reserve everything that a file declares before decoding any of it.
    pub fn try_reserve(&self, bytes: u64) -> Result<()> {
        // Clamped so that the sum cannot overflow.
        let bytes = bytes.min(MAX_DECODED_BYTES + 1);
        let add_bytes = |reserved: u64| Some(reserved + bytes).filter(|&total| total <= MAX_DECODED_BYTES);
        match self.0.try_update(Ordering::Relaxed, Ordering::Relaxed, add_bytes) {
            Ok(_) => Ok(()),
            Err(_) => Err(Error::limit_exceeded(format!(
                "the model needs more memory than the limit of {} GiB",
                MAX_DECODED_BYTES / GIB
            ))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn memory_budget_over_limit_returns_error() {
        let budget = MemoryBudget::default();
        assert!(budget.try_reserve(u64::MAX).is_err());
        assert_eq!(budget.try_reserve(MAX_DECODED_BYTES - 1), Ok(()));
        assert_eq!(budget.try_reserve(1), Ok(()));
        assert!(budget.try_reserve(1).is_err());
    }
}
