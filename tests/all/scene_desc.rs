//! Scene descriptions: the TOML round trip, field paths, validation and in-memory assets.

use std::error::Error as _;
use std::fs;
use std::sync::Arc;

use alberti::ErrorKind;
use alberti::formats::MemorySource;
use alberti::math::{Color, DVec3, Vec3, dvec3};
use alberti::model::{ColorSpace, Material, Mesh, MeshData, Shape, Texture};
use alberti::physics::BodyKind;
use alberti::scene::desc::{BodyDesc, JointDesc, JointKind, LightDesc, MaterialDesc, ObjectDesc};
use alberti::scene::{DescError, RenderOptions, Scene, SceneDesc, SceneOptions};

use crate::builtin_scenes::list_files;

fn create_ball() -> ObjectDesc {
    ObjectDesc { body: Some(BodyDesc::new(BodyKind::Dynamic)), ..ObjectDesc::from_shape(Shape::Sphere { radius: 0.5 }) }
}

fn create_desc(objects: impl Into<Vec<ObjectDesc>>) -> SceneDesc {
    SceneDesc { objects: objects.into(), ..SceneDesc::default() }
}

fn create_triangle(side: f32) -> Mesh {
    let positions = vec![Vec3::ZERO, Vec3::X * side, Vec3::Y * side];
    Mesh::new(&MeshData { positions, indices: vec![0, 1, 2], ..MeshData::default() }).unwrap()
}

fn get_error_path(desc: &SceneDesc) -> String {
    let error = Scene::from_desc(desc).unwrap_err();
    error.source().and_then(|source| source.downcast_ref::<DescError>()).unwrap().path()
}

#[test]
fn repository_scenes_round_trip() {
    for path in [list_files("scenes", "toml"), list_files("examples", "toml")].concat() {
        let desc = SceneDesc::load(&path).unwrap();
        assert!(SceneDesc::parse(&desc.to_toml().unwrap(), &path).unwrap() == desc, "{}", path.display());
    }
}

#[test]
fn unusual_values_round_trip() {
    let text = r##"
        up = "z"
        render = { size = "3x2", exposure = 0.3, background = "none", environment = "a b.hdr", max_anisotropy = 2 }
        material."a.b \"c\"\n\u007f" = { checker = ["red", "#01020304"], repeat = [1, 2], unlit = false }
        material.empty = {}
        light = [{ type = "directional", name = "sun", parent = "a", shadows = false }]
        graph = { nodes = ["a"], edges = [{ from = "a", to = "a", cost = 0 }] }
        tiles = { rows = [], costs = { "#" = "blocked", "." = 0.1 } }
        walking = {}
        emitter = [{ type = "sparks", seed = 18446744073709551615 }]
        object = [
            { name = "a", position = [-0.0, 1e-300, 1e15], rotation = [0, 0, 0.1, 2], visible = false, class_id = 7 },
            { model = "a.glb", clip = 2, node_ids = true, material = {}, body.lock = "2d" },
            { shape = "box", size = [1, 1, 1], agent.patrol = ["a", [1, 2, 3]] },
        ]
    "##;
    let desc = SceneDesc::parse(text, "a.toml").unwrap();
    let round_trip = SceneDesc::parse(&desc.to_toml().unwrap(), "a.toml").unwrap();
    assert_eq!(round_trip, desc);
    assert!(round_trip.objects[0].position.unwrap().x.is_sign_negative());
}

#[test]
fn toml_form_has_only_the_fields_that_are_set() {
    let desc = SceneDesc { lights: vec![LightDesc::point(DVec3::Y)], ..create_desc([create_ball()]) };
    let expected = "[[light]]\ntype = \"point\"\nposition = [0, 1, 0]\n\n\
                    [[object]]\nshape = \"sphere\"\nradius = 0.5\nbody = { type = \"dynamic\" }\n";
    assert_eq!(desc.to_toml().unwrap(), expected);
    assert_eq!(Scene::from_desc(&desc).unwrap().fingerprint(), Scene::parse(expected, "a.toml").unwrap().fingerprint());
}

#[test]
fn errors_from_code_name_the_field_path() {
    let heavy_ball = ObjectDesc { body: Some(BodyDesc { mass: Some(-1.0), ..BodyDesc::default() }), ..create_ball() };
    assert_eq!(heavy_ball.validate().unwrap_err().path(), "body.mass");
    let desc = create_desc([create_ball(), heavy_ball]);
    assert_eq!(get_error_path(&desc), "object[1].body.mass");
    let error = Scene::from_desc(&desc).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidArgument);
    assert!(error.to_string().starts_with("object[1].body.mass: `mass` must be in ["), "{error}");

    let mut desc = create_desc([ObjectDesc { name: Some("ball".into()), ..create_ball() }]);
    desc.joints.push(JointDesc::new(JointKind::Ball, ["ball", "bal"]));
    assert_eq!(get_error_path(&desc), "joint[0].bodies[1]");
    desc.materials.insert("a.b".into(), MaterialDesc { texture: Some("absent.png".into()), ..MaterialDesc::default() });
    assert_eq!(get_error_path(&desc), "material.\"a.b\".texture");
}

#[test]
fn errors_from_toml_name_the_field_path_and_the_line() {
    for (last_line, expected_path) in [
        ("body.mass = -1", "object[1].body.mass: "),
        ("body.mass = 'heavy'", "object[1].body.mass: "),
        ("material = { roughnes = 1 }", "object[1].material.roughnes: "),
        ("parent = 'absent'", "object[1].parent: "),
    ] {
        let text = format!("[[object]]\n[[object]]\nshape = 'box'\n{last_line}");
        let error = Scene::parse(&text, "a.toml").unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidData);
        assert!([expected_path, "a.toml:4:", last_line].iter().all(|part| error.to_string().contains(part)), "{error}");
    }
}

#[test]
fn non_finite_and_huge_numbers_are_rejected() {
    for number in [f64::NAN, f64::INFINITY, -2e15] {
        let vector = dvec3(1.0, number, 1.0);
        let material = MaterialDesc { normal_scale: Some(number), ..MaterialDesc::default() };
        for (object, expected_path) in [
            (ObjectDesc { position: Some(vector), ..create_ball() }, "object[0].position"),
            (ObjectDesc { rotation: Some(vector.into()), ..create_ball() }, "object[0].rotation"),
            (ObjectDesc { scale: Some(vector), ..create_ball() }, "object[0].scale"),
            (ObjectDesc { material: Some(material.into()), ..create_ball() }, "object[0].material.normal_scale"),
        ] {
            assert_eq!(get_error_path(&create_desc([object])), expected_path);
        }
        assert_eq!(LightDesc::directional(vector).validate().unwrap_err().path(), "direction");

        let options = RenderOptions { exposure: Some(number as f32), ..RenderOptions::default() };
        assert_eq!(options.validate().unwrap_err().path(), "exposure");
        assert!(Scene::from_desc(&SceneDesc::default()).unwrap().apply_options(&options).is_err());
    }
}

#[test]
fn in_memory_mesh_affects_bounds_and_fingerprint() {
    let create_scene_desc = |side| {
        let body = Some(BodyDesc::new(BodyKind::Static));
        create_desc([create_ball(), ObjectDesc { body, ..ObjectDesc::from_model(create_triangle(side)) }])
    };
    let [small, small_copy, large] = [2.0, 2.0, 3.0].map(|side| Scene::from_desc(&create_scene_desc(side)).unwrap());
    assert_eq!(large.bounds().max, dvec3(3.0, 3.0, 0.5));
    assert_eq!(small.fingerprint(), small_copy.fingerprint());
    assert_ne!(small.fingerprint(), large.fingerprint());
    assert!(create_scene_desc(1.0).to_toml().unwrap_err().to_string().starts_with("object[1].model: "));
}

#[test]
fn in_memory_textures_and_materials_are_used() {
    let textures = [0, 255].map(|value| Arc::new(Texture::new([1, 1], 4, &[value; 4], ColorSpace::Srgb).unwrap()));
    let mut desc = create_desc(textures.clone().map(|texture| {
        let material = MaterialDesc { texture: Some(texture.into()), ..MaterialDesc::default() };
        ObjectDesc { material: Some(material.into()), ..create_ball() }
    }));
    let material = Some(Material { roughness: 0.125, ..Material::default() }.into());
    desc.objects.push(ObjectDesc { material, color: Some(Color::rgb(255, 0, 0)), ..create_ball() });

    let scene = Scene::from_desc(&desc).unwrap();
    let get_material = |index: usize| &scene.objects()[index].model.primitives()[0].material;
    for (index, texture) in textures.iter().enumerate() {
        assert!(Arc::ptr_eq(&get_material(index).base_color_map.as_ref().unwrap().texture, texture));
    }
    assert_eq!((get_material(2).roughness, get_material(2).base_color.truncate()), (0.125, Vec3::X));
    assert!(desc.to_toml().unwrap_err().to_string().starts_with("object[0].material.texture: "));
}

#[test]
fn models_load_from_bytes_and_from_files() {
    const TRIANGLE: &[u8] = b"v 0 0 0\nv 4 0 0\nv 0 1 0\nf 1 2 3";
    let mut source = MemorySource::new();
    source.insert("triangle.obj", TRIANGLE);
    let desc = create_desc([ObjectDesc::from_model("triangle.obj")]);
    let scene = Scene::from_desc_with(&desc, Arc::new(source), &SceneOptions::default()).unwrap();
    assert_eq!(scene.bounds().max, dvec3(4.0, 1.0, 0.0));

    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join("triangle.obj"), TRIANGLE).unwrap();
    let loaded_desc = SceneDesc::load(directory.path().join("triangle.obj")).unwrap();
    assert_eq!(loaded_desc.objects, desc.objects);
    assert_eq!(Scene::from_desc(&loaded_desc).unwrap().bounds().max, dvec3(4.0, 1.0, 0.0));
}
