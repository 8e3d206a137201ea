//! Random edits give the same frames and colliders as a world that is built directly in their final state.

use alberti::math::{Color, DQuat, DVec3, Ray, Rng, Vec3, dvec3, vec3};
use alberti::model::Shape;
use alberti::physics::{BodyKind, Filter};
use alberti::render::{RenderTarget, Renderer};
use alberti::scene::desc::{BodyDesc, LightDesc, MaterialChoice, MaterialDesc, ObjectDesc, ObjectRef};
use alberti::scene::{LightId, ObjectId, Scene, SceneDesc, Transform};
use alberti::world::{EditError, World};

const SIZE: [u32; 2] = [80, 60];
const EDIT_COUNT: usize = 120;

/// The descs of what the edited world should contain, in order of creation.
#[derive(Clone, Default)]
struct Expected {
    objects: Vec<(ObjectId, ObjectDesc)>,
    lights: Vec<(LightId, LightDesc)>,
}

struct Outputs {
    rgb: Vec<u8>,
    depth: Vec<f32>,
    class_ids: Vec<u32>,
    /// The name of the object in each pixel, because removals leave gaps in the ids.
    names: Vec<String>,
}

fn render_outputs(world: &World) -> Outputs {
    let pixel_count = (SIZE[0] * SIZE[1]) as usize;
    let (mut rgb, mut depth) = (vec![0; 3 * pixel_count], vec![0.0; pixel_count]);
    let (mut object_ids, mut class_ids) = (vec![0; pixel_count], vec![0; pixel_count]);
    let target =
        RenderTarget::new(SIZE[0], SIZE[1]).unwrap().with_rgb(&mut rgb).unwrap().with_depth(&mut depth).unwrap();
    let mut target = target.with_object_ids(&mut object_ids).unwrap().with_class_ids(&mut class_ids).unwrap();
    Renderer::new().render_into(&world.view(), &mut target);
    let get_name = |&id: &u32| if id == 0 { String::new() } else { world.find_segment(id).unwrap().name().to_owned() };
    Outputs { rgb, depth, class_ids, names: object_ids.iter().map(get_name).collect() }
}

fn count_differences<T: PartialEq>(actual: &[T], expected: &[T]) -> usize {
    actual.iter().zip(expected).filter(|(actual, expected)| actual != expected).count()
}

fn generate_vector(rng: &mut Rng, range: std::ops::Range<f32>) -> DVec3 {
    Vec3::from([(); 3].map(|()| rng.next_in_range(range.clone()))).into()
}

fn generate_color(rng: &mut Rng) -> Color {
    let [red, green, blue, ..] = rng.next_u64().to_le_bytes();
    Color([red, green, blue, if rng.next_index(5) == 0 { 128 } else { 255 }])
}

fn generate_transform(rng: &mut Rng) -> Transform {
    let rotation =
        DQuat::from_axis_angle(rng.next_unit_vector().as_dvec3().normalize(), rng.next_in_range(0.0..6.0).into());
    let scale = match rng.next_index(4) {
        0 => generate_vector(rng, 0.7..1.4),
        1 => dvec3(-1.0, 1.0, 1.0),
        _ => DVec3::ONE,
    };
    Transform { position: generate_vector(rng, -1.5..1.5), rotation, scale }
}

fn generate_material(rng: &mut Rng) -> Option<MaterialChoice> {
    let checker = (rng.next_index(3) == 0).then(|| [Color::rgb(255, 255, 255), Color::rgb(20, 20, 20)]);
    let desc = MaterialDesc { metallic: Some(rng.next_f32().into()), checker, ..MaterialDesc::default() };
    [None, Some("red".into()), Some(desc.into())][rng.next_index(3)].clone()
}

fn set_desc_transform(desc: &mut ObjectDesc, transform: Transform) {
    (desc.position, desc.rotation) = (Some(transform.position), Some(transform.rotation.into()));
    desc.scale = Some(transform.scale);
}

impl Expected {
    fn select_parent(&self, rng: &mut Rng) -> Option<(ObjectId, ObjectRef)> {
        let (id, desc) = self.objects.get(rng.next_index(2 * self.objects.len() + 1))?;
        Some((*id, desc.name.clone()?.into()))
    }

    fn generate_light(&self, rng: &mut Rng) -> LightDesc {
        let (position, direction) = (generate_vector(rng, -3.0..3.0), rng.next_unit_vector().into());
        let lights =
            [LightDesc::directional(direction), LightDesc::point(position), LightDesc::spot(position, direction)];
        let parent = self.select_parent(rng).map(|(_, name)| name);
        LightDesc { color: Some(generate_color(rng)), parent, ..lights[rng.next_index(3)].clone() }
    }

    fn spawn_object(&mut self, world: &mut World, rng: &mut Rng, name: String) {
        let shapes = [Shape::Box { size: vec3(0.8, 0.5, 0.6) }, Shape::Sphere { radius: 0.4 }];
        let mut desc = shapes.get(rng.next_index(3)).map_or_default(|&shape| ObjectDesc {
            material: generate_material(rng),
            body: [BodyKind::Static, BodyKind::Dynamic].get(rng.next_index(6)).map(|&kind| BodyDesc::new(kind)),
            ..ObjectDesc::from_shape(shape)
        });
        set_desc_transform(&mut desc, generate_transform(rng));
        (desc.name, desc.parent) = (Some(name), self.select_parent(rng).map(|(_, name)| name));
        self.objects.push((world.spawn(&desc).unwrap(), desc));
    }

    /// Drops the object at `index`, its descendants and their lights.
    fn remove_subtree(&mut self, index: usize) {
        let parent = self.objects.remove(index).1.name.map(ObjectRef::from);
        self.lights.retain(|(_, light)| light.parent != parent);
        while let Some(child) = self.objects.iter().position(|(_, desc)| desc.parent == parent) {
            self.remove_subtree(child);
        }
    }

    fn edit_object(&mut self, world: &mut World, rng: &mut Rng) {
        let (index, other_index) = (rng.next_index(self.objects.len()), rng.next_index(self.objects.len()));
        let (parent, other_id) = (self.select_parent(rng), self.objects[other_index].0);
        let (id, desc) = &mut self.objects[index];
        match rng.next_index(9) {
            0 => {
                world.remove(*id).unwrap();
                self.remove_subtree(index);
            }
            1 => {
                let transforms = [generate_transform(rng), generate_transform(rng)];
                world.set_transforms(&[*id, other_id], &transforms).unwrap();
                set_desc_transform(desc, transforms[0]);
                set_desc_transform(&mut self.objects[other_index].1, transforms[1]);
            }
            2 => {
                let Transform { position, rotation, .. } = generate_transform(rng);
                world.set_poses(&[*id], &[position], &[rotation]).unwrap();
                (desc.position, desc.rotation) = (Some(position), Some(rotation.into()));
            }
            3 => match world.set_parent(*id, parent.as_ref().map(|parent| parent.0)) {
                Ok(()) => desc.parent = parent.map(|parent| parent.1),
                Err(error) => assert!(matches!(error, EditError::ParentCycle { .. }), "{error}"),
            },
            4 => {
                desc.visible = Some(rng.next_index(3) > 0);
                world.set_visible(*id, desc.visible == Some(true)).unwrap();
            }
            5 => {
                desc.class_id = (rng.next_index(3) > 0).then(|| rng.next_index(9) as u32);
                world.set_class_id(*id, desc.class_id).unwrap();
            }
            6 if desc.shape.is_some() => {
                desc.color = (rng.next_index(4) > 0).then(|| generate_color(rng));
                world.set_color(*id, desc.color).unwrap();
            }
            7 if desc.shape.is_some() => {
                desc.material = generate_material(rng);
                world.set_material(*id, desc.material.as_ref()).unwrap();
            }
            _ => {
                let invalid = Transform::from_position(dvec3(0.0, f64::NAN, 0.0));
                world.set_transforms(&[*id, other_id], &[generate_transform(rng), invalid]).unwrap_err();
            }
        }
    }

    fn edit_lights(&mut self, world: &mut World, rng: &mut Rng) {
        let (desc, index) = (self.generate_light(rng), rng.next_index(self.lights.len() + 1));
        match self.lights.get_mut(index) {
            None => self.lights.push((world.add_light(&desc).unwrap(), desc)),
            Some(_) if rng.next_index(2) == 0 => world.remove_light(self.lights.remove(index).0).unwrap(),
            Some(light) => {
                world.set_light(light.0, &desc).unwrap();
                light.1 = desc;
            }
        }
    }
}

#[test]
fn random_edits_equal_a_directly_built_world() {
    let text =
        "render.size = '80x60'\ncamera = { position = [3, 3, 5], look_at = [0, 0, 0] }\nmaterial.red.color = 'red'";
    let base = SceneDesc::parse(text, "base.toml").unwrap();
    let (mut covered_count, mut hit_count) = (0, 0);
    for seed in 0..16 {
        let (mut rng, mut expected) = (Rng::new(seed), Expected::default());
        let mut world = World::new(&Scene::from_desc(&base).unwrap());
        let mut saved = (world.save_state(), expected.clone());
        for edit_index in 0..EDIT_COUNT {
            match rng.next_index(40) {
                _ if expected.objects.is_empty() => {
                    expected.spawn_object(&mut world, &mut rng, format!("{edit_index}"))
                }
                0 => saved = (world.save_state(), expected.clone()),
                1 if edit_index < EDIT_COUNT / 2 => {
                    world.restore_state(&saved.0);
                    expected = saved.1.clone();
                }
                2..5 => expected.edit_lights(&mut world, &mut rng),
                5..14 => expected.spawn_object(&mut world, &mut rng, format!("{edit_index}")),
                _ => expected.edit_object(&mut world, &mut rng),
            }
        }
        let objects = expected.objects.iter().map(|object| object.1.clone()).collect();
        let lights = expected.lights.iter().map(|light| light.1.clone()).collect();
        let direct = World::new(&Scene::from_desc(&SceneDesc { objects, lights, ..base.clone() }).unwrap());
        world.refit_view();
        let outputs = render_outputs(&world);
        let expected = render_outputs(&direct);
        let difference_counts = [
            count_differences(&outputs.rgb, &expected.rgb),
            count_differences(&outputs.depth, &expected.depth),
            count_differences(&outputs.class_ids, &expected.class_ids),
            count_differences(&outputs.names, &expected.names),
        ];
        assert_eq!(difference_counts, [0; 4], "seed {seed}");
        covered_count += outputs.names.iter().filter(|name| !name.is_empty()).count();

        for _ in 0..200 {
            let origin = rng.next_unit_vector() * 20.0;
            let ray = Ray::new(origin, (generate_vector(&mut rng, -2.0..2.0).as_vec3() - origin).normalize());
            let [actual, expected] = [&world, &direct].map(|world| {
                world.simulation().cast_ray(ray, 100.0, Filter::default()).map_or(0.0, |hit| hit.distance)
            });
            assert!((actual - expected).abs() < 0.01, "seed {seed}: a ray hits at {actual}, not at {expected}");
            hit_count += usize::from(expected > 0.0);
        }
    }
    assert!(covered_count > 2000 && hit_count > 200, "{covered_count} pixels and {hit_count} hits");
}
