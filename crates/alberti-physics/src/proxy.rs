//! A body's entry in the broad phase: its fat AABBs and its collision filter.

use alberti_core::archive::Archive;
use alberti_core::math::Aabb;

/// A body's fat AABBs, which are padded so that they need not change at every step.
#[derive(Clone, Copy, Debug, Archive)]
pub struct ProxyBounds {
    /// Bounds the motion over the whole next step.
    pub swept: Aabb,
    /// Bounds the start of the motion. Static bodies beyond it are left to continuous collision detection.
    pub near: Aabb,
}

impl ProxyBounds {
    pub const EMPTY: Self = Self { swept: Aabb::EMPTY, near: Aabb::EMPTY };

    #[inline]
    pub fn overlap(&self, other: &Self, has_static: bool) -> bool {
        if has_static { self.near.overlaps(other.near) } else { self.swept.overlaps(other.swept) }
    }
}

/// Which BVH of a `ProxyTree` holds a body.
#[derive(Clone, Copy, Debug, PartialEq, Archive)]
pub enum TreeLocation {
    None,
    Main,
    Tier(u8),
    Recent,
}

/// A body's entry in the broad phase.
#[derive(Clone, Debug, Archive)]
pub struct Proxy {
    pub bounds: ProxyBounds,
    /// The bounds when pairs were last found.
    pub previous: ProxyBounds,
    /// The collision layer, as a mask with one bit set.
    pub layer: u32,
    pub ignores: u32,
    pub location: TreeLocation,
}

impl Proxy {
    pub fn new(layer: u32, ignores: u32) -> Self {
        Self {
            bounds: ProxyBounds::EMPTY,
            previous: ProxyBounds::EMPTY,
            layer: 1 << layer,
            ignores,
            location: TreeLocation::None,
        }
    }
}

/// Whether a body's pairs are limited. Unless it is `None`, the body is listed in `Simulation::pair_limited`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Archive)]
pub enum PairLimit {
    None,
    /// It was added or teleported, and has not been tested yet.
    Untested,
    Limited,
    /// It was limited until this step, which restores its missing pairs.
    Released,
}

impl PairLimit {
    /// Whether this module selects the pair of two such bodies, instead of the broad phase.
    #[inline]
    pub fn selects_pairs(self) -> bool {
        matches!(self, Self::Limited | Self::Released)
    }
}
