//! Exact binary serialization of worlds, snapshots, descriptions and maps, for transport between processes.
//!
//! A restored value continues with the same bits and ids as the original, and whatever was shared within it is still
//! shared. An archive is not a storage format: only the same build of alberti can read it.
//!
//! ```
//! use alberti::archive::{from_bytes, to_bytes};
//! use alberti::scene::Scene;
//! use alberti::world::{Input, World};
//!
//! let mut world = World::new(&Scene::load("tower")?);
//! let mut restored: World = from_bytes(&to_bytes(&world)?)?;
//! world.step(&Input::default());
//! restored.step(&Input::default());
//! assert_eq!(restored.hash(), world.hash());
//! # Ok::<(), alberti::Error>(())
//! ```

pub use alberti_core::archive::{Archive, FieldCodec, Layout, Reader, Writer, from_bytes, to_bytes};
