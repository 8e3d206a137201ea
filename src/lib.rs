//! A 3D rasterizer and simulator that needs no GPU, with bit-identical results on every CPU and thread count.
//!
//! A [`Scene`](scene::Scene) is constant data, loaded from TOML or from a glTF, OBJ, STL or PLY model. A
//! [`World`](world::World) simulates it, and a [`Renderer`](render::Renderer) renders that world's view into a
//! [`Frame`](render::Frame). This example drops a sphere and renders it two seconds later:
//!
//! ```
//! use alberti::render::{Frame, Renderer};
//! use alberti::{scene::Scene, world::World};
//!
//! let text = r#"
//!     [[object]]
//!     shape = "plane"
//!     size = 4
//!     body = { type = "static" }
//!
//!     [[object]]
//!     name = "ball"
//!     shape = "sphere"
//!     position = [0, 2, 0]
//!     body = { type = "dynamic" }
//! "#;
//! let mut world = World::new(&Scene::parse(text, "drop.toml")?); // Or `Scene::load`.
//! world.seek(2.0);
//! let ball = &world.simulation()[world.body("ball").unwrap()];
//! assert!((ball.position().y - 0.5).abs() < 0.01);
//!
//! let mut frame = Frame::new(320, 180)?;
//! Renderer::new().render(&world.view(), &mut frame);
//! # let directory = tempfile::tempdir()?;
//! # let path = directory.path().join("drop.png");
//! frame.save(path)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | Module | Purpose |
//! | --- | --- |
//! | [`scene`] | Loading a scene file or a model file |
//! | [`world`] | Simulating a scene: time, bodies, agents, players and the camera |
//! | [`render`] | Rendering a world or your own meshes, and 2D drawing |
//! | [`output`] | Writing images, videos, depth maps, plots and batches |
//! | `window` | A window, its input and the game loop. Requires the `window` feature. |
//! | [`physics`] | Rigid bodies, joints, projectiles and queries, with or without a scene |
//! | [`pathfinding`] | Paths on graphs, tile grids and navmeshes, and crowds, with or without a scene |
//! | [`formats`] | Reading models, textures, maps and recordings |
//! | [`model`] | Meshes, materials, textures and animation clips, as plain data |
//! | `cli` | The `alberti` command and its preview window, for another program to host. Requires the `cli` feature. |
//! | [`math`] | Vectors, transforms, rays, planes and AABBs |
//!
//! Both Cargo features are on by default: `window`, and `cli`, which builds the `alberti` command and depends on clap.
//!
//! Units are meters, kilograms, seconds and radians. Space is right-handed with +Y up, and a camera looks along -Z.
//! Pixel coordinates start at the top left. Work runs on the current `rayon` thread pool. A failure to load or write a
//! file is an [`Error`], and an out-of-range parameter is an [`Invalid`].

pub mod archive;
#[cfg(feature = "cli")]
pub mod cli;
pub mod formats;
#[cfg(feature = "cli")]
mod keyword_parser;
pub mod math;
pub mod model;
pub mod output;
pub mod pathfinding;
pub mod physics;
pub mod render;
pub mod scene;
#[cfg(feature = "window")]
pub mod window;
pub mod world;

pub use alberti_core::{Error, ErrorKind, Invalid, Result, escape_control_characters};

/// Compiles the README's example along with the other examples.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;

#[cfg(doctest)]
#[doc = include_str!("../docs/physics.md")]
struct PhysicsManual;

#[cfg(doctest)]
#[doc = include_str!("../docs/pathfinding.md")]
struct PathfindingManual;

#[cfg(doctest)]
#[doc = include_str!("../docs/worlds.md")]
struct WorldsManual;

#[cfg(doctest)]
#[doc = include_str!("../docs/games.md")]
struct GamesManual;

#[cfg(doctest)]
#[doc = include_str!("../docs/golden-images.md")]
struct GoldenImagesManual;

#[cfg(doctest)]
#[doc = include_str!("../docs/mathematics.md")]
struct MathematicsManual;
