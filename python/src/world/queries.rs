//! Contacts, ray casts and overlap tests.

use alberti::math::{DVec3, Ray, Vec3};
use alberti::physics::{Contact, Event, EventKind, Filter, Hit};
use pyo3::prelude::*;
use rayon::prelude::*;

use super::bodies::convert_vector;
use super::keys::find_body_owner;
use super::{ObjectKey, World};
use crate::arguments::{Any, parse};
use crate::arrays::{ANY, Array, create_array, create_matrix, get_result_type};
use crate::errors::create_value_error;
use crate::threads::{Executor, run_in_slices};

/// The number of rays below which a batch takes less time than waking other threads.
const MIN_PARALLEL_RAY_COUNT: usize = 256;
/// The number of rays that are cast, at least, before the first check for Ctrl-C.
const MIN_SLICE_RAY_COUNT: usize = 1 << 16;

#[pymethods]
impl World {
    /// Returns the contact points of the last step: all of them, or those of `object`, which is then first in each pair.
    #[pyo3(signature = (object=None))]
    fn get_contacts<'py>(&self, py: Python<'py>, object: Option<Any>) -> PyResult<Any<'py>> {
        parse!(object: Option<ObjectKey>);
        let (contacts, ids): (Vec<Contact>, Vec<_>) = self.read(py, |world| {
            let body = object.map(|object| object.get_body(world, "object")).transpose()?;
            let contacts = world
                .simulation()
                .contacts()
                .filter_map(|contact| body.map_or(Some(contact), |body| contact.seen_from(body)));
            Ok(contacts
                .map(|contact| (contact, contact.bodies.map(|body| find_body_owner(world, body).cast_signed())))
                .unzip())
        })?;
        let create_vectors = |get: fn(&Contact) -> Vec3| {
            create_matrix(py, contacts.iter().map(|contact| get(contact).as_dvec3().to_array()))
        };
        let distances = contacts.iter().map(|contact| f64::from(contact.distance)).collect();
        get_result_type(py, "Contacts")?.call1((
            create_matrix(py, ids)?,
            create_vectors(|contact| contact.point)?,
            create_vectors(|contact| contact.normal)?,
            create_array(py, distances, &[contacts.len()])?,
            create_vectors(|contact| contact.force)?,
        ))
    }

    /// Returns the pairs of objects that began or ceased to touch in the last step, including sensors.
    fn get_contact_events<'py>(&self, py: Python<'py>) -> PyResult<Vec<Any<'py>>> {
        let events = self.read(py, |world| {
            let add_ids = |event: &Event| (*event, event.bodies.map(|body| find_body_owner(world, body)));
            Ok(Vec::from_iter(world.simulation().events().iter().map(add_ids)))
        })?;
        let event_type = get_result_type(py, "ContactEvent")?;
        let convert = |(event, ids): (Event, [u32; 2])| {
            let (point, normal) = (convert_vector(py, event.point), convert_vector(py, event.normal));
            event_type.call1((
                (ids[0], ids[1]),
                event.kind == EventKind::Began,
                event.is_sensor,
                point,
                normal,
                event.speed,
            ))
        };
        events.into_iter().map(convert).collect()
    }

    /// Casts N rays against the bodies, in parallel, and returns the closest hit of each within `max_distance` meters.
    ///
    /// `origins` and `directions` have shape (N, 3), or (3,) for a value that all rays share. Rays pass through sensors,
    /// objects without a body, and the body of `exclude`.
    #[pyo3(signature = (origins, directions, *, max_distance=None, exclude=None))]
    fn cast_rays<'py>(
        &self,
        origins: Any<'py>,
        directions: Any,
        max_distance: Option<Any>,
        exclude: Option<Any>,
    ) -> PyResult<Any<'py>> {
        let py = origins.py();
        parse!(max_distance: Option<f32>, exclude: Option<ObjectKey>);
        let max_distance = max_distance.unwrap_or(f32::INFINITY);
        (max_distance >= 0.0).ok_or_else(|| create_value_error("max_distance", "must not be negative"))?;
        let origins = Array::read_any_of(&origins, "origins", &[&[ANY, 3], &[3]])?.check_finite("origins")?;
        let ray_count = if origins.shape() == [3] { ANY } else { origins.shape()[0] };
        let directions =
            Array::read_any_of(&directions, "directions", &[&[ray_count, 3], &[3]])?.check_finite("directions")?;
        let (origins, directions) = (origins.as_rows::<DVec3>(), directions.as_rows::<DVec3>());
        if let Some(index) = directions.iter().position(|direction| !direction.length_squared().is_normal()) {
            return Err(create_value_error(
                "directions",
                format_args!("must be nonzero, got {} at index {index}", directions[index]),
            ));
        }
        let excluded_body =
            self.read(py, |world| exclude.map(|object| object.get_body(world, "exclude")).transpose())?;
        let (ray_count, filter) = (
            if ray_count == ANY { directions.len() } else { ray_count },
            Filter { excluded_body, ..Filter::default() },
        );

        let (executor, mut hits) =
            (Executor::select(ray_count >= MIN_PARALLEL_RAY_COUNT)?, Vec::with_capacity(ray_count));
        run_in_slices(py, ray_count, MIN_SLICE_RAY_COUNT, |indices| {
            let world = &*self.lock_shared();
            let cast_ray = |index: usize| {
                let [origin, direction] = [origins, directions].map(|rows| rows[index.min(rows.len() - 1)]);
                let hit = world.simulation().cast_ray(
                    Ray::new(origin.as_vec3(), direction.normalize().as_vec3()),
                    max_distance,
                    filter,
                );
                hit.map(|hit| (find_body_owner(world, hit.body), hit))
            };
            executor.run(|| hits.par_extend(indices.into_par_iter().map(cast_ray)));
            Ok(())
        })?;
        let create_vectors = |get: fn(&Hit) -> Vec3| {
            create_matrix(py, hits.iter().map(|hit| hit.map_or(Vec3::NAN, |hit| get(&hit.1)).to_array()))
        };
        let ids = hits.iter().map(|hit| hit.map_or(0, |hit| hit.0.cast_signed())).collect();
        let distances = hits.iter().map(|hit| hit.map_or(f32::INFINITY, |hit| hit.1.distance)).collect();
        get_result_type(py, "RayHits")?.call1((
            create_array(py, ids, &[ray_count])?,
            create_array(py, distances, &[ray_count])?,
            create_vectors(|hit| hit.point)?,
            create_vectors(|hit| hit.normal)?,
        ))
    }

    /// Returns the ids of the objects whose bodies have a point within `radius` meters of `center`.
    fn overlap_sphere(&self, py: Python, center: Any, radius: Any) -> PyResult<Vec<u32>> {
        parse!(center: Vec3, radius: f32);
        (radius >= 0.0).ok_or_else(|| create_value_error("radius", "must not be negative"))?;
        self.read(py, |world| {
            let bodies = world.simulation().within_reach(center, radius, Filter::default());
            Ok(bodies.into_iter().map(|body| find_body_owner(world, body)).collect())
        })
    }
}
