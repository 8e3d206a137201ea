//! `alberti.Window` and `World.preview`.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};

use alberti::render::Renderer;
use alberti::scene::RenderOptions;
use alberti::window::{FrameInput, Key, Viewer};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arguments::{Any, parse};
use crate::camera::ImageSide;
use crate::errors::{OrRaise, WindowError};
use crate::image_files::read_color_image;
use crate::renderer::read_options;
use crate::threads::{Executor, get_pool, require_inline_pool};
use crate::world::World;

static NEXT_WINDOW_ID: AtomicU64 = AtomicU64::new(0);

thread_local! {
    /// The open windows by id. A window can be used only by the thread that opened it.
    static VIEWERS: RefCell<HashMap<u64, Viewer>> = RefCell::default();
}

#[pymethods]
impl World {
    /// Opens the window of `alberti preview` on a copy of the world, and returns when it is closed.
    ///
    /// The keywords are those of `Renderer`. `Window` shows a world that Python steps itself.
    #[pyo3(signature = (*, title="alberti", **options))]
    fn preview(&self, py: Python, title: &str, options: Option<Bound<PyDict>>) -> PyResult<()> {
        require_inline_pool()?;
        let (options, mut world, renderer) = (read_options(py, options)?, self.clone_world(py)?, create_renderer()?);
        let mut signal_result = Ok(());
        py.detach(|| {
            world.prepare_view(&options).or_raise()?;
            let should_continue = || {
                signal_result = Python::attach(|py| py.check_signals());
                signal_result.is_ok()
            };
            let result = alberti::cli::preview_world(&world, title, renderer, should_continue);
            result.map_err(|error| WindowError::new_err(error.to_string()))
        })?;
        signal_result
    }
}

/// A window that shows a world or an image each time that it is asked to. Only the thread that opens it can use it.
///
/// The other keywords are those of `Renderer`. Use it in a `with` statement, or call `close`.
#[pyclass(frozen, module = "alberti")]
pub struct Window {
    id: u64,
    options: RenderOptions,
}

#[pymethods]
impl Window {
    #[new]
    #[pyo3(signature = (width, height, *, title="alberti", **options))]
    fn new(py: Python, width: Any, height: Any, title: &str, options: Option<Bound<PyDict>>) -> PyResult<Self> {
        parse!(width: ImageSide, height: ImageSide);
        require_inline_pool()?;
        let window = Self { id: NEXT_WINDOW_ID.fetch_add(1, Ordering::Relaxed), options: read_options(py, options)? };
        let viewer = Viewer::open(title, [width.0, height.0], create_renderer()?).or_raise()?;
        VIEWERS.with_borrow_mut(|viewers| viewers.insert(window.id, viewer));
        Ok(window)
    }

    /// Draws `world`, whose camera the mouse can orbit. Returns `False` once the user has closed the window.
    ///
    /// It waits as needed to show at most 144 frames per second.
    fn show(&self, py: Python, world: Any) -> PyResult<bool> {
        parse!(world: Py<World>);
        let (world, executor) = (world.get(), Executor::select(true)?);
        py.detach(|| {
            self.with_viewer(|viewer| viewer.show_world(&*world.lock_for_view(&self.options, &executor)?).or_raise())
        })
    }

    /// Like `show`, for a uint8 `image` of shape (H, W), (H, W, 3) or (H, W, 4). It is scaled to fit the window.
    fn show_image(&self, py: Python, image: Any) -> PyResult<bool> {
        let image = read_color_image(&image)?;
        py.detach(|| self.with_viewer(|viewer| viewer.show_image(&image).or_raise()))
    }

    /// The names of the keys that were down in the last frame, such as "W", "Space" or "Left".
    #[getter]
    fn held_keys(&self) -> PyResult<Vec<String>> {
        self.list_keys(|input| &input.held_keys)
    }

    /// The names of the keys that were pressed in the last frame.
    #[getter]
    fn pressed_keys(&self) -> PyResult<Vec<String>> {
        self.list_keys(|input| &input.pressed_keys)
    }

    /// Closes the window.
    fn close(&self) {
        // The thread's storage may already be destroyed, which has closed the window.
        VIEWERS.try_with(|viewers| viewers.borrow_mut().remove(&self.id)).ok();
    }

    fn __enter__(this: Bound<Self>) -> Bound<Self> {
        this
    }

    #[pyo3(signature = (*_exception))]
    fn __exit__(&self, _exception: Any) {
        self.close();
    }
}

impl Window {
    fn with_viewer<T>(&self, run: impl FnOnce(&mut Viewer) -> PyResult<T>) -> PyResult<T> {
        VIEWERS.with_borrow_mut(|viewers| match viewers.get_mut(&self.id) {
            Some(viewer) => run(viewer),
            None => Err(WindowError::new_err("the window is closed, or was opened by another thread")),
        })
    }

    fn list_keys(&self, get_keys: fn(&FrameInput) -> &[Key]) -> PyResult<Vec<String>> {
        self.with_viewer(|viewer| Ok(get_keys(viewer.input()).iter().map(|key| format!("{key:?}")).collect()))
    }
}

impl Drop for Window {
    fn drop(&mut self) {
        self.close();
    }
}

/// A window stays on its thread, so its renderer moves each frame to the pool itself.
fn create_renderer() -> PyResult<Renderer> {
    Ok(Renderer::new().with_thread_pool(get_pool(None)?))
}
