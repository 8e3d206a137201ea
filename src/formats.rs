//! File input and output: models, maps, images and text.
//!
//! ```
//! use alberti::formats::{LoadOptions, load_model};
//!
//! # let directory = tempfile::tempdir()?;
//! # let path = directory.path().join("square.obj");
//! std::fs::write(&path, "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nf 1 2 3 4")?;
//! let loaded = load_model(&path, &LoadOptions::default())?;
//! assert_eq!((loaded.model.counts().triangles, loaded.warnings.len()), (2, 0));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`load_model_from`] reads a model and the files that it references from any [`AssetSource`], such as memory:
//!
//! ```
//! use alberti::formats::{LoadOptions, MemorySource, load_model_from};
//!
//! let mut source = MemorySource::new();
//! source.insert("triangle.obj", b"mtllib red.mtl\nusemtl red\nv 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3");
//! source.insert("red.mtl", b"newmtl red\nKd 1 0 0");
//! let loaded = load_model_from(&source, "triangle.obj", &LoadOptions::default())?;
//! assert_eq!((loaded.files.len(), loaded.warnings.len()), (2, 0));
//! # Ok::<(), alberti::Error>(())
//! ```
//!
//! [`maps`] reads pathfinding maps as plain data:
//!
//! ```
//! use alberti::{formats::maps::read_tiles, pathfinding::Tiles};
//!
//! # let directory = tempfile::tempdir()?;
//! # let path = directory.path().join("wall.map");
//! std::fs::write(&path, "type octile\nheight 1\nwidth 3\nmap\n.@.")?;
//! let file = read_tiles(&path, &[])?;
//! assert_eq!(Tiles::new(file.size, file.characters)?.cost([1, 0]), f32::INFINITY);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub use alberti_formats::{
    AssetSource, EntryKind, FileSystemSource, LoadOptions, LoadedModel, MemorySource, MeshArrays, UpAxis,
    default_material, load_environment, load_environment_from, load_model, load_model_from, load_texture,
    load_texture_from, maps,
};
pub use alberti_fs::{read_text, remove_temp_files, write_atomically, write_if_absent};
pub use alberti_image::load_sprite;

pub use crate::scene::recording::{Recorder, Recording};
