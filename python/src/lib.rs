//! The native module of the Python package. It converts arguments and results, and leaves all else to `alberti`.
//!
//! The doc comments of classes and methods are their Python docstrings. `alberti/_native.pyi` has their types.

mod arguments;
mod array_pool;
mod arrays;
mod body;
mod camera;
mod deformable_mesh;
mod errors;
mod image_files;
mod material;
mod mesh;
mod outputs;
mod pathfinding;
mod pickling;
mod renderer;
mod tables;
mod texture;
mod threads;
mod window;
mod world;

use std::ffi::OsString;

use pyo3::prelude::*;

/// Runs the `alberti` command with `arguments`, of which the first is its name, and returns its exit status.
#[pyfunction]
fn run_command(py: Python, arguments: Vec<OsString>) -> u8 {
    py.detach(|| alberti::cli::run_command(arguments))
}

/// The native part of `alberti`, which re-exports it.
#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{
        body::RigidBody,
        camera::Camera,
        deformable_mesh::DeformableMesh,
        image_files::{encode_png, measure_segments, save_image},
        material::Material,
        mesh::Mesh,
        pathfinding::{Graph, GridMap, NavMesh},
        renderer::Renderer,
        run_command,
        texture::Texture,
        threads::set_thread_count,
        window::Window,
        world::{World, WorldState},
    };

    #[pymodule_export]
    #[expect(non_upper_case_globals, reason = "the name is Python's convention")]
    const __version__: &str = env!("CARGO_PKG_VERSION");
}
