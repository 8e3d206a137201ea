//! Archives of worlds, descriptions, assets and maps: a restored value behaves exactly like the original.

use std::borrow::Cow;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::{env, fs, io, thread};

use alberti::ErrorKind;
use alberti::archive::{Archive, from_bytes, to_bytes};
use alberti::formats::{AssetSource, EntryKind, FileSystemSource, MemorySource};
use alberti::math::{DVec3, Vec3, dvec3, vec2, vec3};
use alberti::model::{ColorSpace, Environment, Material, Mesh, Model, Shape, Texture};
use alberti::pathfinding::{Edge, GraphMap, Ground, Prepare, Search, TileMap, Tiles};
use alberti::physics::BodyKind;
use alberti::render::{EnvironmentLight, Frame, Renderer};
use alberti::scene::desc::{
    BodyDesc, EmitterDesc, JointDesc, JointKind, LightDesc, MaterialChoice, MaterialDesc, ObjectDesc, TextureSource,
};
use alberti::scene::{Scene, SceneDesc, SceneOptions, ShippedScene};
use alberti::world::{Input, World, WorldSnapshot};

fn round_trip<T: Archive>(value: &T) -> T {
    from_bytes(&to_bytes(value).unwrap()).unwrap()
}

/// Steps `world` with input that moves its player and uses its weapons, and returns the hash after each step.
fn run_steps(world: &mut World, step_count: usize) -> Vec<u64> {
    let input = Input { movement: vec2(0.3, 1.0), look: vec2(0.01, 0.0), fire: true, swing: true, ..Input::default() };
    Vec::from_iter((0..step_count).map(|_| {
        world.step(&input);
        world.hash()
    }))
}

fn render_frame(world: &World) -> (Vec<[u8; 4]>, Vec<u32>) {
    let mut frame = Frame::with_aovs(48, 27).unwrap();
    Renderer::new().render(&world.view(), &mut frame);
    (frame.pixels().to_vec(), frame.object_ids().to_vec())
}

fn create_box(position: DVec3, size: Vec3, kind: BodyKind) -> ObjectDesc {
    ObjectDesc {
        position: Some(position),
        body: Some(BodyDesc::new(kind)),
        ..ObjectDesc::from_shape(Shape::Box { size })
    }
}

fn create_torus_mesh() -> Mesh {
    Shape::Torus { radius: 0.5, tube_radius: 0.2 }.mesh().unwrap()
}

/// Creates a dynamic torus whose mesh and texture are values in memory.
fn create_memory_object() -> ObjectDesc {
    let texture = Texture::new([2, 1], 3, &[250, 20, 20, 20, 20, 250], ColorSpace::Srgb).unwrap();
    let material = MaterialDesc { texture: Some(TextureSource::Memory(Arc::new(texture))), ..Default::default() };
    ObjectDesc {
        position: Some(dvec3(0.2, 3.0, 0.0)),
        body: Some(BodyDesc::new(BodyKind::Dynamic)),
        material: Some(MaterialChoice::Inline(Box::new(material))),
        ..ObjectDesc::from_model(Model::from_part(create_torus_mesh(), Material::default()))
    }
}

/// Applies the same steps and edits to both worlds, and asserts that their hashes, frames and new ids are equal.
#[track_caller]
fn assert_same_continuation(original: &mut World, restored: &mut World, name: &str) {
    assert!(render_frame(restored) == render_frame(original), "{name}: the first frames differ");
    let [expected, actual] = [original, restored].map(|world| {
        let mut hashes = run_steps(world, 20);
        // A static body also changes the navmeshes.
        let objects = [BodyKind::Static, BodyKind::Dynamic].map(|kind| {
            let height = if kind == BodyKind::Static { 0.5 } else { 2.0 };
            world.spawn(&create_box(dvec3(1.0, height, 1.0), Vec3::ONE, kind)).unwrap()
        });
        let bodies = objects.map(|object| world.object(object).unwrap().body());
        hashes.extend(run_steps(world, 20));
        ((objects, bodies, hashes), render_frame(world))
    });
    assert_eq!(actual.0, expected.0, "{name}");
    assert!(actual.1 == expected.1, "{name}: the last frames differ");
}

#[test]
fn builtin_scenes_continue_identically() {
    for builtin in ShippedScene::all() {
        let mut world = World::new(&Scene::load(builtin.name).unwrap());
        run_steps(&mut world, 30);
        let mut restored = round_trip(&world);
        assert_same_continuation(&mut world, &mut restored, builtin.name);
        // Seeking backward restarts a world from its scene.
        assert_eq!(restored.seek(0.05), world.seek(0.05), "{}", builtin.name);
        assert_eq!(restored.hash(), world.hash(), "{}", builtin.name);
    }
}

#[test]
fn edited_world_and_its_snapshot_continue_identically() {
    let mut world = World::default();
    world.spawn(&create_box(dvec3(0.0, -0.5, 0.0), vec3(20.0, 1.0, 20.0), BodyKind::Static)).unwrap();
    let cubes = [0.5, 1.5, 2.5].map(|y| create_box(dvec3(-2.0, y, 0.0), Vec3::ONE, BodyKind::Dynamic));
    let cubes = world.spawn_all(&cubes).unwrap();
    let torus = world.spawn(&create_memory_object()).unwrap();
    let (bodies, anchor) = (vec![torus.into()], Some(dvec3(2.0, 4.0, 0.0)));
    let joint = world.add_joint(&JointDesc { kind: JointKind::Ball, bodies, anchor, ..Default::default() }).unwrap();
    world.add_light(&LightDesc { parent: Some(torus.into()), ..LightDesc::point(DVec3::Y) }).unwrap();
    world.add_emitter(&EmitterDesc { parent: Some(torus.into()), ..EmitterDesc::default() }).unwrap();
    world.refit_view();
    run_steps(&mut world, 30);
    // No step applies this removal before the world is archived.
    world.remove(cubes[1]).unwrap();
    assert!(render_frame(&world).1.contains(&torus.instance_id()));

    let mut from_snapshot = World::default();
    from_snapshot.restore_state(&round_trip::<WorldSnapshot>(&world.save_state()));
    assert_same_continuation(&mut world.clone(), &mut from_snapshot, "snapshot");

    let mut restored = round_trip(&world);
    assert!(restored.object(cubes[1]).is_err());
    assert_same_continuation(&mut world, &mut restored, "world");
    let [expected, actual] = [&mut world, &mut restored].map(|world| {
        world.remove_joint(joint).unwrap();
        (world.add_light(&LightDesc::point(DVec3::Y)).unwrap(), run_steps(world, 20))
    });
    assert_eq!(actual, expected);
}

/// The test runs itself in a child process, which restores the archive at the path in [`PATH_VARIABLE`].
#[test]
fn another_process_continues_identically() {
    const PATH_VARIABLE: &str = "ALBERTI_TEST_ARCHIVE";
    let continue_world = |mut world: World| (run_steps(&mut world, 30), render_frame(&world));
    if let Some(path) = env::var_os(PATH_VARIABLE) {
        let world = from_bytes(&fs::read(&path).unwrap()).unwrap();
        return fs::write(path, to_bytes(&continue_world(world)).unwrap()).unwrap();
    }
    let mut world = World::new(&Scene::load("village").unwrap());
    world.spawn(&create_memory_object()).unwrap();
    run_steps(&mut world, 30);
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("world");
    fs::write(&path, to_bytes(&world).unwrap()).unwrap();
    let mut command = Command::new(env::current_exe().unwrap());
    let output =
        command.args(["--exact", thread::current().name().unwrap()]).env(PATH_VARIABLE, &path).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
    assert!(continue_world(world) == from_bytes(&fs::read(path).unwrap()).unwrap());
}

#[test]
fn instances_share_one_mesh() {
    let desc = ObjectDesc { body: None, ..create_memory_object() };
    let create_world = |object_count| {
        let mut world = World::default();
        world.spawn_all(&vec![desc.clone(); object_count]).unwrap();
        world
    };
    let [small_size, large_size] = [1, 101].map(|object_count| to_bytes(&create_world(object_count)).unwrap().len());
    let mesh_size = to_bytes(&create_torus_mesh()).unwrap().len();
    assert!(large_size - small_size < 100 * 1000 && mesh_size > 50_000, "{small_size}, {large_size}, {mesh_size}");

    let (mut world, desc) = round_trip(&(create_world(2), desc.clone()));
    world.spawn(&desc).unwrap();
    let [first, second, third] = world.instances() else { panic!("expected three instances") };
    assert!(Arc::ptr_eq(&first.mesh, &second.mesh) && Arc::ptr_eq(&first.mesh, &third.mesh));
    assert!(Arc::ptr_eq(&first.material, &second.material));
}

#[test]
fn restored_mesh_has_a_new_geometry_id() {
    let mesh = create_torus_mesh();
    let [first_id, second_id] = [(); 2].map(|()| round_trip(&mesh).geometry_id);
    assert!(mesh.geometry_id < first_id && first_id < second_id);
}

#[test]
fn deferred_texture_stays_deferred_and_builds_the_same_levels() {
    let pixels = Vec::from_iter((0..1_u32 << 20).map(|index| (index.wrapping_mul(0x9e37_79b1) >> 24) as u8));
    let texture = Texture::new_deferred([1024; 2], 1, pixels, ColorSpace::Srgb).unwrap();
    let deferred = round_trip(&texture);
    assert!(deferred.get_mip_chain(2) == texture.get_mip_chain(2));
    let expected_chain = texture.get_mip_chain(0);
    assert!(deferred.get_mip_chain(2).len() < expected_chain.len() / 10);
    assert!(deferred.get_mip_chain(0) == expected_chain);
    assert!(round_trip(&texture).get_mip_chain(2) == expected_chain);
}

#[test]
fn only_custom_environments_are_copied() {
    for environment in [Environment::studio(), Environment::sky()] {
        assert!(Arc::ptr_eq(&round_trip(&EnvironmentLight::new(environment.clone())).environment, &environment));
    }
    let custom = Arc::new(Environment::new([2, 1], vec![Vec3::X, Vec3::Y]).unwrap());
    let restored = round_trip(&EnvironmentLight::new(custom.clone())).environment;
    assert_eq!(restored.diffuse_sh, custom.diffuse_sh);
    assert!(restored.specular_map.0.get_mip_chain(0) == custom.specular_map.0.get_mip_chain(0));
}

#[test]
fn descriptions_are_restored_equal() {
    for builtin in ShippedScene::all() {
        let desc = SceneDesc::parse(builtin.text, builtin.name).unwrap();
        assert!(round_trip(&desc) == desc, "{}", builtin.name);
    }
}

#[test]
fn restored_world_loads_files_from_its_source() {
    const TRIANGLE: &str = "v 0 0 0\nv 4 0 0\nv 0 1 0\nf 1 2 3\n";
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join("triangle.obj"), TRIANGLE).unwrap();
    let mut memory_source = MemorySource::new();
    memory_source.insert("triangle.obj", TRIANGLE.as_bytes());
    let sources: [(Arc<dyn AssetSource>, &Path); 2] =
        [(Arc::new(FileSystemSource), directory.path()), (Arc::new(memory_source), Path::new(""))];
    for (source, directory) in sources {
        let desc = SceneDesc { directory: directory.into(), ..SceneDesc::default() };
        let scene = Scene::from_desc_with(&desc, source, &SceneOptions::default()).unwrap();
        let mut world = round_trip(&World::new(&scene));
        world.spawn(&ObjectDesc::from_model("triangle.obj")).unwrap();
        assert_eq!(world.instances()[0].mesh.primitive_count(), 1);
    }
}

#[test]
fn custom_asset_source_is_unsupported() {
    struct EmptySource;

    impl AssetSource for EmptySource {
        fn read_file(&self, _: &Path) -> io::Result<Cow<'static, [u8]>> {
            Err(io::ErrorKind::NotFound.into())
        }

        fn get_entry_kind(&self, _: &Path) -> Option<EntryKind> {
            None
        }

        fn list_directory(&self, _: &Path) -> Vec<OsString> {
            Vec::new()
        }

        fn canonicalize(&self, path: &Path) -> io::Result<PathBuf> {
            Ok(path.into())
        }
    }

    let scene = Scene::from_desc_with(&SceneDesc::default(), Arc::new(EmptySource), &SceneOptions::default()).unwrap();
    let error = to_bytes(&World::new(&scene)).unwrap_err();
    assert!(error.kind() == ErrorKind::Unsupported && error.message().contains("AssetSource"), "{error}");
}

#[test]
fn maps_keep_their_preprocessing_and_routes() {
    let uniform_tiles = Tiles::from_rows(&["..@.....", "..@.@@@.", "..S...@.", ".@@@@.@.", "......@."]).unwrap();
    let mut weighted_tiles = uniform_tiles.clone();
    weighted_tiles.set_cost(b'S', 9.0).unwrap();
    let edges = (0..40)
        .flat_map(|from| [1, 7].map(|step| Edge { from, to: (from + step) % 40, cost: f64::from(step + from % 3) }));
    let edges = Vec::from_iter(edges);
    let search = &mut Search::default();
    for tiles in [uniform_tiles, weighted_tiles] {
        let sizes = [Prepare::None, Prepare::Quick, Prepare::Full].map(|prepare| {
            let mut maps = (TileMap::new(&tiles), Ground::of_tiles(&tiles), GraphMap::new(40, &edges).unwrap());
            maps.0.prepare(prepare);
            maps.1.prepare(prepare);
            maps.2.prepare(prepare);
            let restored = round_trip(&maps);
            for node in 0..40 {
                let tile = [node as i32 % 8, node as i32 / 8];
                let (start, goal) = (dvec3(0.5, 0.0, 0.5), dvec3(tile[0].into(), 0.0, tile[1].into()) + 0.5);
                let [expected, actual] = [&maps, &restored].map(|(tile_map, ground, graph)| {
                    (
                        tile_map.route([0, 0], tile, search),
                        ground.route(start, goal, search),
                        graph.route(0, node, search),
                    )
                });
                assert_eq!(actual, expected, "{prepare:?}");
                assert_eq!([actual.0.is_ok(), actual.1.is_ok()], [tiles.cost(tile).is_finite(); 2], "{tile:?}");
            }
            to_bytes(&restored).unwrap().len()
        });
        assert!(sizes[0] < sizes[1] && sizes[0] < sizes[2], "{sizes:?}");
    }
}
