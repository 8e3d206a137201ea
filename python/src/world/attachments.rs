//! Lights, lines and particle emitters.

use alberti::math::{Color, DVec3};
use alberti::scene::desc::{AnchorDesc, ArrowEnds, EmitterDesc, LightDesc, LineDesc};
use alberti::scene::{EmitterId, LightId, LineId, Switch};
use alberti::world::{self, EditError};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::keys::resolve_parent;
use super::{ObjectKey, World};
use crate::arguments::{Any, Parse, parse};
use crate::errors::{OrRaise, create_id_error};
use crate::tables::AsInFile;

#[pymethods]
impl World {
    /// Adds a light whose parallel rays travel along `direction`, and returns its id.
    ///
    /// The keywords are `intensity`, `color`, `shadows`, `name` and `parent`. At the default intensity, π, a surface that
    /// faces the light shows its base color. A world has studio lighting only while it has no lights.
    #[pyo3(signature = (direction, **keys))]
    fn add_directional_light(&self, direction: Any, keys: Option<Bound<PyDict>>) -> PyResult<u64> {
        self.add_light(direction.py(), LightDesc::directional(direction.parse("direction")?), keys)
    }

    /// Adds a light that shines in all directions, and returns its id. Its `intensity` is that at a distance of 1 m.
    ///
    /// It has the keywords of `add_directional_light`, and a `range` in meters, beyond which it costs no time. With
    /// `attenuation=(c, l, q)`, the intensity is divided by c + l d + q d² at d meters, instead of by d².
    #[pyo3(signature = (position, **keys))]
    fn add_point_light(&self, position: Any, keys: Option<Bound<PyDict>>) -> PyResult<u64> {
        self.add_light(position.py(), LightDesc::point(position.parse("position")?), keys)
    }

    /// Adds a cone of light, and returns its id.
    ///
    /// It has the keywords of `add_point_light`, and fades from `inner_angle` to `outer_angle`, in radians from its axis.
    #[pyo3(signature = (position, direction, **keys))]
    fn add_spot_light(&self, py: Python, position: Any, direction: Any, keys: Option<Bound<PyDict>>) -> PyResult<u64> {
        parse!(position: DVec3, direction: DVec3);
        self.add_light(py, LightDesc::spot(position, direction), keys)
    }

    /// Changes the given properties of a light. They are the arguments that it was added with.
    #[pyo3(signature = (light, **keys))]
    fn update_light(&self, py: Python, light: Any, keys: Option<Bound<PyDict>>) -> PyResult<()> {
        parse!(light: u64);
        let changes = LightChanges::read(keys)?;
        self.edit(py, |world| {
            let id = LightId::from_bits(light);
            let current = world.light(id).map_err(|_| create_id_error("light", "light", light))?;
            let desc = changes.apply(current.clone(), world)?;
            world.set_light(id, &desc).or_raise()
        })
    }

    /// Removes a light.
    fn remove_light(&self, py: Python, light: Any) -> PyResult<()> {
        self.remove_item(py, light, "light", |world, bits| world.remove_light(LightId::from_bits(bits)))
    }

    /// The ids of all lights, in order of creation.
    #[getter]
    fn lights(&self, py: Python) -> PyResult<Vec<u64>> {
        self.read(py, |world| Ok(world.lights().map(LightId::to_bits).collect()))
    }

    /// Returns the id of the light called `name`, or `None`.
    fn find_light(&self, py: Python, name: Any) -> PyResult<Option<u64>> {
        parse!(name: String);
        self.read(py, |world| Ok(world.find_light(&name).map(LightId::to_bits)))
    }

    /// The names of the scene file's cameras, which `Renderer.render` accepts.
    #[getter]
    fn camera_names(&self, py: Python) -> PyResult<Vec<String>> {
        self.read(py, |world| Ok(world.cameras().filter_map(|id| world.camera_desc(id).ok()?.name.clone()).collect()))
    }

    /// Adds an unlit line of `width` meters, with an arrowhead at `end` if `arrow` is set, and returns its id.
    #[pyo3(signature = (start, end, *, color=None, width=None, arrow=false))]
    fn add_line(&self, start: Any, end: Any, color: Option<Any>, width: Option<Any>, arrow: bool) -> PyResult<u64> {
        let py = start.py();
        parse!(start: DVec3, end: DVec3, color: Option<Color>, width: Option<f64>);
        let [from, to] = [start, end].map(|point| AnchorDesc { object: None, offset: Some(point) });
        let desc =
            LineDesc { from, to: Some(to), color, width, arrow: arrow.then_some(ArrowEnds::To), projection: None };
        self.edit(py, |world| {
            world.add_line(&desc).map(LineId::to_bits).or_raise_as(&[("from.offset", "start"), ("to.offset", "end")])
        })
    }

    /// Removes a line.
    fn remove_line(&self, py: Python, line: Any) -> PyResult<()> {
        self.remove_item(py, line, "line", |world, bits| world.remove_line(LineId::from_bits(bits)))
    }

    /// Adds a particle emitter, and returns its id. `scene_keys` is an `[[emitter]]` table, written as in a scene file.
    fn add_emitter(&self, py: Python, scene_keys: Any) -> PyResult<u64> {
        parse!(scene_keys: AsInFile<EmitterDesc>);
        self.edit(py, |world| world.add_emitter(&scene_keys.0).map(EmitterId::to_bits).or_raise())
    }

    /// Removes an emitter and its particles.
    fn remove_emitter(&self, py: Python, emitter: Any) -> PyResult<()> {
        self.remove_item(py, emitter, "emitter", |world, bits| world.remove_emitter(EmitterId::from_bits(bits)))
    }
}

impl World {
    fn add_light(&self, py: Python, desc: LightDesc, keys: Option<Bound<PyDict>>) -> PyResult<u64> {
        let changes = LightChanges::read(keys)?;
        self.edit(py, |world| world.add_light(&changes.apply(desc, world)?).map(LightId::to_bits).or_raise())
    }

    /// Calls `remove` with the argument `id`, which is named after its `noun`.
    pub(super) fn remove_item(
        &self,
        py: Python,
        id: Any,
        noun: &str,
        remove: fn(&mut world::World, u64) -> Result<(), EditError>,
    ) -> PyResult<()> {
        let bits = id.parse(noun)?;
        self.edit(py, |world| remove(world, bits).map_err(|_| create_id_error(noun, noun, bits)))
    }
}

/// The keyword arguments of a light.
struct LightChanges {
    desc: LightDesc,
    parent: Option<ObjectKey>,
}

impl LightChanges {
    fn read(keys: Option<Bound<PyDict>>) -> PyResult<Self> {
        let (mut desc, mut parent) = (LightDesc::default(), None);
        for (key, value) in keys.iter().flatten().filter(|(_, value)| !value.is_none()) {
            let key = &key.extract::<String>()?;
            match key.as_str() {
                "position" => desc.position = Some(value.parse(key)?),
                "direction" => desc.direction = Some(value.parse(key)?),
                "color" => desc.color = Some(value.parse(key)?),
                "intensity" => desc.intensity = Some(value.parse(key)?),
                "attenuation" => desc.attenuation = Some(value.parse(key)?),
                "range" => desc.range = Some(value.parse(key)?),
                "inner_angle" => desc.inner_angle = Some(f64::to_degrees(value.parse(key)?)),
                "outer_angle" => desc.outer_angle = Some(f64::to_degrees(value.parse(key)?)),
                "shadows" => desc.shadows = Some(if value.parse(key)? { Switch::On } else { Switch::Off }),
                "name" => desc.name = Some(value.parse(key)?),
                "parent" => parent = Some(value.parse(key)?),
                _ => return Err(PyTypeError::new_err(format!("a light has no keyword argument `{key}`"))),
            }
        }
        Ok(Self { desc, parent })
    }

    fn apply(self, base: LightDesc, world: &world::World) -> PyResult<LightDesc> {
        let Self { desc, parent } = self;
        Ok(LightDesc {
            kind: base.kind,
            color: desc.color.or(base.color),
            intensity: desc.intensity.or(base.intensity),
            position: desc.position.or(base.position),
            direction: desc.direction.or(base.direction),
            attenuation: desc.attenuation.or(base.attenuation),
            range: desc.range.or(base.range),
            inner_angle: desc.inner_angle.or(base.inner_angle),
            outer_angle: desc.outer_angle.or(base.outer_angle),
            shadows: desc.shadows.or(base.shadows),
            name: desc.name.or(base.name),
            parent: resolve_parent(parent.as_ref(), world)?.map(Into::into).or(base.parent),
        })
    }
}
