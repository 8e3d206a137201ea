//! `alberti.Renderer`.

use std::sync::{Mutex, PoisonError};

use alberti::math::{Color, SimdLevel};
use alberti::render::{self, RenderTarget};
use alberti::scene::desc::{CameraConvention, CameraDesc};
use alberti::scene::{EnvironmentChoice, RenderOptions};
use alberti::world::{self, CameraView};
use alberti::{Error, formats::FileSystemSource};
use bytemuck::cast_slice_mut;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyString};
use rayon::prelude::*;
use toml::{Table, Value};

use crate::arguments::{Any, FromArgument, Parse, parse};
use crate::array_pool::ArrayPool;
use crate::arrays::create_array;
use crate::camera::{self, Camera, CameraData, ImageSide};
use crate::errors::{OrRaise, create_id_error, create_type_error, create_value_error};
use crate::outputs::{Output, OutputArrays};
use crate::pickling::impl_pickling;
use crate::tables::deserialize;
use crate::threads::{Executor, check_thread_count, run_in_slices, run_interruptibly};
use crate::world::World;

/// The number of pixels that a batch renders, at least, before it first checks for Ctrl-C.
const MIN_SLICE_PIXELS: usize = 1 << 20;

/// Renders worlds into NumPy arrays. Reuse one: it keeps its buffers and shadow maps between frames.
///
/// `threads` is by default one per core. `simd` selects an instruction set, as `--simd` does. Neither changes any pixel.
///
/// The other keywords are the keys of a scene file's `[render]` table, and override those of each world, such as
/// `shading="lambert"`, `antialias="off"`, `shadows=False` or `ambient=0.2`. Colors may be linear numbers,
/// `environment_rotation` is in radians, and `size=(width, height)` applies to a world's own cameras.
#[pyclass(frozen, module = "alberti")]
pub struct Renderer {
    renderer: Mutex<render::Renderer>,
    array_pool: ArrayPool,
    options: RenderOptions,
    thread_count: Option<usize>,
}

#[pymethods]
impl Renderer {
    #[new]
    #[pyo3(signature = (*, threads=None, simd=None, **options))]
    fn new(py: Python, threads: Option<Any>, simd: Option<Any>, options: Option<Bound<PyDict>>) -> PyResult<Self> {
        parse!(threads: Option<usize>, simd: Option<String>);
        let simd = simd.as_deref().unwrap_or("auto");
        let simd = SimdLevel::from_name(simd).ok_or_else(|| {
            let names = Vec::from_iter(SimdLevel::available().into_iter().map(SimdLevel::name)).join(", ");
            create_value_error("simd", format_args!("must be auto or one of {names} on this CPU, got {simd:?}"))
        })?;
        let (renderer, thread_count) = (render::Renderer::with_simd(simd), check_thread_count(threads, "threads")?);
        Ok(Self {
            renderer: Mutex::new(renderer),
            array_pool: ArrayPool::default(),
            options: read_options(py, options)?,
            thread_count,
        })
    }

    /// Renders `world` through `camera`: a `Camera`, the name of one in the scene file, or by default the world's own.
    ///
    /// `outputs` names the arrays of the returned `Frame`, by default only "rgb". Only those are computed. `out` is an
    /// earlier `Frame`, or a dict of arrays by output name, to render into instead of new arrays.
    #[pyo3(signature = (world, camera=None, outputs=None, *, out=None))]
    fn render<'py>(
        &self,
        world: Any<'py>,
        camera: Option<Any>,
        outputs: Option<Any>,
        out: Option<Any<'py>>,
    ) -> PyResult<Any<'py>> {
        let py = world.py();
        parse!(world: Py<World>, camera: Option<CameraChoice>);
        self.render_jobs(py, &[(world.get(), &camera.unwrap_or_default())], &[], outputs, out)
    }

    /// Like `render`, for N views of one image size, in parallel. Each array of the result has N as its first dimension.
    ///
    /// `worlds` and `cameras` are each one item, which every view uses, or a sequence of N.
    #[pyo3(signature = (worlds, cameras=None, outputs=None, *, out=None))]
    fn render_batch<'py>(
        &self,
        worlds: Any<'py>,
        cameras: Option<Any>,
        outputs: Option<Any>,
        out: Option<Any<'py>>,
    ) -> PyResult<Any<'py>> {
        let py = worlds.py();
        let worlds = read_one_or_many::<Py<World>>(&worlds, "worlds")?;
        let cameras =
            cameras.map_or(Ok(vec![CameraChoice::Default]), |cameras| read_one_or_many(&cameras, "cameras"))?;
        let view_count = worlds.len().max(cameras.len());
        if worlds.len().min(cameras.len()) > 1 && worlds.len() != cameras.len() {
            let requirement = format!("must have 1 or {} items, as `worlds` has, got {}", worlds.len(), cameras.len());
            return Err(create_value_error("cameras", requirement));
        }
        let jobs = worlds.iter().map(Py::get).cycle().zip(cameras.iter().cycle()).take(view_count);
        self.render_jobs(py, &Vec::from_iter(jobs), &[view_count], outputs, out)
    }
}

impl_pickling!(Renderer, |_py, renderer| (renderer.options.clone(), renderer.thread_count), |(
    options,
    thread_count,
)| {
    Renderer { renderer: Mutex::default(), array_pool: ArrayPool::default(), options, thread_count }
});

type Job<'a> = (&'a World, &'a CameraChoice);

/// The buffers of one view, and the matrices of its camera by rows.
struct ViewResult<'a> {
    buffers: Vec<(Output, &'a mut [u8])>,
    intrinsics: [f64; 9],
    camera_pose: [f64; 16],
}

impl Renderer {
    /// Renders `jobs` into a frame whose arrays have the leading dimensions `batch_shape`.
    fn render_jobs<'py>(
        &self,
        py: Python<'py>,
        jobs: &[Job],
        batch_shape: &[usize],
        outputs: Option<Any>,
        out: Option<Any<'py>>,
    ) -> PyResult<Any<'py>> {
        static FRAME_TYPE: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let executor = Executor::new(self.thread_count)?;
        let size = self.find_image_size(py, jobs, &executor)?;
        let [width, height] = size.map(|side| side as usize);
        let mut arrays =
            OutputArrays::new(py, outputs, out, &[batch_shape, &[height, width]].concat(), &self.array_pool)?;
        let create_result = |buffers| ViewResult { buffers, intrinsics: [0.0; 9], camera_pose: [0.0; 16] };
        let mut results = Vec::from_iter(arrays.split_by_view(jobs.len()).into_iter().map(create_result));

        let min_slice_length = (MIN_SLICE_PIXELS / (width * height)).max(executor.thread_count());
        run_in_slices(py, jobs.len(), min_slice_length, |range| {
            self.render_slice(&jobs[range.clone()], size, &mut results[range], &executor)
        })?;
        let intrinsics = results.iter().flat_map(|result| result.intrinsics).collect();
        let intrinsics = create_array(py, intrinsics, &[batch_shape, &[3, 3]].concat())?;
        let camera_poses = results.iter().flat_map(|result| result.camera_pose).collect();
        let camera_poses = create_array(py, camera_poses, &[batch_shape, &[4, 4]].concat())?;
        FRAME_TYPE.import(py, "alberti.frame", "Frame")?.call1((&arrays.arrays, intrinsics, camera_poses))
    }

    /// Returns the image size that all `jobs` share.
    fn find_image_size(&self, py: Python, jobs: &[Job], executor: &Executor) -> PyResult<[u32; 2]> {
        let get_size = |&(world, camera): &Job| match camera {
            CameraChoice::Desc(data) => Ok(data.0.size.unwrap_or_default()),
            _ => py.detach(|| camera.get_image_size(&*world.lock_for_view(&self.options, executor)?)),
        };
        let size = get_size(&jobs[0])?;
        for job in &jobs[1..] {
            let other_size = get_size(job)?;
            if other_size != size {
                let requirement = format!("must all have the same image size, got {size:?} and {other_size:?}");
                return Err(create_value_error("cameras", requirement));
            }
        }
        Ok(size)
    }

    /// Must be called without the GIL.
    fn render_slice(
        &self,
        jobs: &[Job],
        size: [u32; 2],
        results: &mut [ViewResult],
        executor: &Executor,
    ) -> PyResult<()> {
        let mut renderer = self.renderer.lock().unwrap_or_else(PoisonError::into_inner);
        // Each world is locked once, and in the order of addresses, so that two batches cannot deadlock.
        let get_address = |world: &&World| std::ptr::from_ref(*world).addr();
        let mut worlds = Vec::from_iter(jobs.iter().map(|job| job.0));
        worlds.sort_unstable_by_key(get_address);
        worlds.dedup_by_key(|world| get_address(world));
        let guards =
            worlds.iter().map(|world| world.lock_for_view(&self.options, executor)).collect::<PyResult<Vec<_>>>()?;
        let jobs = Vec::from_iter(jobs.iter().map(|(world, camera)| {
            (&*guards[worlds.partition_point(|other| get_address(other) < get_address(world))], *camera)
        }));
        let renderer = &mut *renderer;
        executor.run(|| render_views(renderer, &jobs, size, results))
    }
}

fn render_views(
    renderer: &mut render::Renderer,
    jobs: &[(&world::World, &CameraChoice)],
    size: [u32; 2],
    results: &mut [ViewResult],
) -> PyResult<()> {
    let views = jobs.iter().map(|(world, camera)| camera.create_view(world)).collect::<PyResult<Vec<_>>>()?;
    let has_output = |output| results[0].buffers.iter().any(|buffer| buffer.0 == output);
    let (has_points, has_depth) = (has_output(Output::Points), has_output(Output::Depth));
    let depth_length = if has_points && !has_depth { size[0] as usize * size[1] as usize } else { 0 };
    let mut scratch_depths = vec![vec![0.0; depth_length]; jobs.len()];

    let mut batch = Vec::with_capacity(jobs.len());
    for ((view, result), depth) in views.iter().zip(&mut *results).zip(&mut scratch_depths) {
        let scratch = (depth_length > 0).then_some((Output::Depth, cast_slice_mut::<f32, u8>(depth)));
        let mut buffers = result.buffers.iter_mut().map(|(output, bytes)| (*output, &mut **bytes)).chain(scratch);
        let target = RenderTarget::new(size[0], size[1]).map_err(Error::from).or_raise()?;
        let target = buffers.try_fold(target, |target, (output, bytes)| output.attach(target, bytes)).or_raise()?;
        batch.push((view.as_view(), target));
    }
    renderer.render_batch(&mut batch);

    let items = results.par_iter_mut().zip(&mut scratch_depths).zip(jobs).zip(&views);
    items.try_for_each(|(((result, scratch_depth), (world, choice)), view)| {
        let camera = world.to_object_space(view.camera());
        result.intrinsics = camera.intrinsics(size).to_matrix().as_dmat3().transpose().to_cols_array();
        let is_opencv =
            matches!(choice, CameraChoice::Desc(data) if data.0.convention == Some(CameraConvention::OpenCv));
        result.camera_pose =
            if is_opencv { camera.opencv_pose() } else { camera.pose() }.as_dmat4().transpose().to_cols_array();
        let (mut depth, mut points) = (&mut scratch_depth[..], None);
        for (output, bytes) in &mut result.buffers {
            match output {
                Output::Depth => depth = cast_slice_mut(bytes),
                Output::Points => points = Some(cast_slice_mut(bytes)),
                _ => {}
            }
        }
        points.map_or(Ok(()), |points| camera.unproject_depth(depth, size, points)).map_err(Error::from).or_raise()
    })
}

#[derive(Default)]
enum CameraChoice {
    #[default]
    Default,
    Named(String),
    Desc(Box<CameraData>),
}

impl FromArgument for CameraChoice {
    fn from_argument(value: &Any, name: &str) -> PyResult<Self> {
        match value.cast::<Camera>() {
            Ok(camera) => Ok(Self::Desc(Box::new(camera.get().get_data()))),
            Err(_) if value.is_none() => Ok(Self::Default),
            Err(_) => {
                value.extract().map(Self::Named).map_err(|_| create_type_error(name, "a Camera or a name", value))
            }
        }
    }
}

impl CameraChoice {
    fn get_image_size(&self, world: &world::World) -> PyResult<[u32; 2]> {
        let camera = if let Self::Named(name) = self { Some(find_camera(world, name)?) } else { None };
        world.image_size(camera).or_raise()
    }

    fn create_view<'a>(&self, world: &'a world::World) -> PyResult<CameraView<'a>> {
        match self {
            Self::Default => Ok(world.active_camera_view()),
            Self::Named(name) => world.camera_view(find_camera(world, name)?).or_raise(),
            Self::Desc(data) => {
                let parent = data.1.as_ref().map(|parent| parent.resolve(world, "parent")).transpose()?;
                let desc = CameraDesc { parent: parent.map(Into::into), ..data.0.clone() };
                world.view_from(&desc).or_raise_as(camera::ARGUMENT_NAMES)
            }
        }
    }
}

fn find_camera(world: &world::World, name: &str) -> PyResult<alberti::scene::CameraId> {
    world.find_camera(name).ok_or_else(|| create_id_error("camera", "camera", format_args!("{name:?}")))
}

/// Reads one item, or a nonempty sequence of them.
fn read_one_or_many<T: FromArgument>(value: &Any, name: &str) -> PyResult<Vec<T>> {
    let Some(items) = value.try_iter().ok().filter(|_| !value.is_instance_of::<PyString>()) else {
        return Ok(vec![value.parse(name)?]);
    };
    let items = items.map(|item| item?.parse(name)).collect::<PyResult<Vec<T>>>()?;
    if items.is_empty() { Err(create_value_error(name, "must not be empty")) } else { Ok(items) }
}

/// Reads keyword arguments that are keys of `[render]`, and loads the environment file if there is one.
pub fn read_options(py: Python, keys: Option<Bound<PyDict>>) -> PyResult<RenderOptions> {
    let mut table = Table::new();
    for (key, value) in keys.iter().flatten().filter(|(_, value)| !value.is_none()) {
        let key: String = key.extract()?;
        let value: Value = match key.as_str() {
            "environment_rotation" => f64::from_argument(&value, &key)?.to_degrees().into(),
            _ if value.is_instance_of::<PyString>() => value.parse(&key)?,
            "background" | "fog_color" | "wireframe_color" => Color::from_argument(&value, &key)?.to_string().into(),
            "size" => {
                let sides: [Any; 2] =
                    value.extract().map_err(|_| create_type_error(&key, "(width, height)", &value))?;
                let [width, height] = sides.map(|side| ImageSide::from_argument(&side, &key));
                format!("{}x{}", width?.0, height?.0).into()
            }
            _ => value.parse(&key)?,
        };
        table.insert(key, value);
    }
    let options: RenderOptions = deserialize(table, "")?;
    options.validate().or_raise()?;
    if let Some(EnvironmentChoice::File(file)) = options.environment.clone() {
        run_interruptibly(py, move || file.load(&FileSystemSource))?.or_raise()?;
    }
    Ok(options)
}
