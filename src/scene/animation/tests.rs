use std::f64::consts::PI;
use std::sync::Arc;

use super::layer::MAX_LAYER_COUNT;
use super::{AnimationPlayer, ClipTiming, MaterialLock};
use crate::formats::{LoadOptions, load_model};
use crate::math::{Affine3, DAffine3, DMat3, DVec3, Vec3, Vec4};
use crate::model::AnimatedProperty::{self, MorphWeight, MorphWeights, Rotation, Scale, Translation, Visibility};
use crate::model::{
    AnimatedMaterial, AnimationChannel, AnimationClip, CameraProperty, Interpolation, Lens, Light, LightKind,
    LightProperty, Material, MaterialProperty, Mesh, MeshData, Model, ModelData, MorphTarget, Node, NodeCamera,
    NodeLight, Primitive,
};
use crate::render::Instance;

const LOOPING: ClipTiming = ClipTiming { speed: 1.0, offset: 0.0, is_looping: true };
const ONCE: ClipTiming = ClipTiming { is_looping: false, ..LOOPING };

/// A channel of target 0: a constant, or two keyframes 10 seconds apart.
fn create_channel(property: AnimatedProperty, values: &[f32]) -> AnimationChannel {
    let times = if values.len() == property.component_count() { vec![0.0] } else { vec![0.0, 10.0] };
    let interpolation = Interpolation::Linear;
    AnimationChannel { target: 0, property, interpolation, times: times.into(), values: values.into() }
}

/// A channel whose X translation goes from `start` to `end` in 10 seconds.
fn create_slide(start: f32, end: f32) -> AnimationChannel {
    create_channel(Translation, &[start, 0.0, 0.0, end, 0.0, 0.0])
}

/// A player of a model with one node, which has a light, a camera and a triangle that morphs 1 m along Z.
struct Fixture {
    model: Arc<Model>,
    player: AnimationPlayer,
    instances: Vec<Instance>,
}

impl Fixture {
    fn new(clips: Vec<Vec<AnimationChannel>>) -> Self {
        Self::with_node(Node::default(), clips)
    }

    fn with_node(node: Node, clips: Vec<Vec<AnimationChannel>>) -> Self {
        let mesh_data = MeshData {
            positions: vec![Vec3::ZERO, Vec3::X, Vec3::Y],
            morph_targets: vec![MorphTarget { positions: vec![Vec3::Z; 3], ..MorphTarget::default() }],
            indices: vec![0, 1, 2],
            ..MeshData::default()
        };
        let (mesh, material) = (Arc::new(Mesh::new(&mesh_data).unwrap()), Arc::new(Material::default()));
        let rest_mesh = if node.is_hidden { Mesh::get_empty(mesh.topology()) } else { mesh.clone() };
        let instances = vec![Instance::new(rest_mesh, material.clone(), Affine3::IDENTITY)];
        let kind = LightKind::Point { position: Vec3::ZERO, range: f32::INFINITY };
        let lens = Lens::Orthographic { height: 2.0 };
        let data = ModelData {
            nodes: vec![Node { primitives: 0..1, morph_weights: vec![0.0], ..node }],
            primitives: vec![Primitive { mesh, material, origin: DVec3::ZERO }],
            skins: Vec::new(),
            clips: clips.into_iter().map(|channels| AnimationClip { name: String::new(), channels }).collect(),
            animated_materials: vec![AnimatedMaterial {
                primitives: vec![0],
                emissive_color: Vec3::ZERO,
                emissive_strength: 1.0,
                uv_transforms: Vec::new(),
            }],
            cameras: vec![NodeCamera { name: String::new(), node: 0, lens, aspect_ratio: None, near: 0.1, far: 9.0 }],
            lights: vec![NodeLight {
                node: 0,
                light: Light {
                    kind,
                    color: Vec3::ONE,
                    intensity: 10.0,
                    attenuation: Light::INVERSE_SQUARE,
                    casts_shadows: false,
                },
            }],
        };
        let model = Arc::new(Model::from_data(data).unwrap());
        Self { player: AnimationPlayer::new(model.clone(), MaterialLock::None), model, instances }
    }

    fn update(&mut self, time: f64) -> bool {
        let is_changed = self.player.update(time, &mut self.instances);
        self.player.write_transforms(&DAffine3::IDENTITY, &mut self.instances, true);
        is_changed
    }

    fn sample_x(&mut self, time: f64) -> f64 {
        self.update(time);
        self.instances[0].world_from_object.translation.x.into()
    }
}

#[track_caller]
fn assert_close(actual: impl Into<f64>, expected: f64) {
    let actual = actual.into();
    assert!((actual - expected).abs() < 1e-5, "expected {expected}, got {actual}");
}

#[test]
fn clip_time_follows_play_and_set_speed() {
    let mut fixture = Fixture::new(vec![vec![create_slide(0.0, 10.0)]]);
    assert!(!fixture.update(1.0) && fixture.player.is_finished(1.0));
    fixture.player.play(&[0], ClipTiming { speed: 2.0, offset: 1.0, is_looping: false }, 5.0, 0.0);
    assert_close(fixture.sample_x(6.0), 3.0);
    fixture.player.set_speed(0.5, 6.0);
    assert!(!fixture.update(6.0));
    assert_close(fixture.sample_x(8.0), 4.0);
    assert!(!fixture.player.is_finished(19.9) && fixture.player.is_finished(20.0));
    assert!(fixture.update(30.0) && !fixture.update(40.0));
    fixture.player.set_speed(-1.0, 40.0);
    assert_close(fixture.sample_x(41.0), 9.0);
    assert!(!fixture.player.is_finished(49.0) && fixture.player.is_finished(50.0));
}

#[test]
fn interrupted_fade_blends_three_clips_in_any_update_order() {
    let mut fixture =
        Fixture::new([(0.0, 10.0), (20.0, 20.0), (-8.0, -8.0)].map(|(a, b)| vec![create_slide(a, b)]).into());
    fixture.player.play(&[0], LOOPING, 0.0, 0.0);
    fixture.player.play(&[1], LOOPING, 1.0, 4.0);
    assert_close(fixture.sample_x(2.0), 2.0 + 18.0 * 5.0 / 32.0);
    fixture.player.play(&[2], LOOPING, 2.0, 2.0);
    assert!(fixture.player.current_clips().eq([2]));
    for (time, expected) in [(3.0, 1.75), (9.0, -8.0), (2.0, 2.0 + 18.0 * 5.0 / 32.0), (4.0, -8.0), (3.0, 1.75)] {
        assert_close(fixture.sample_x(time), expected);
    }
}

#[test]
fn frequent_fades_are_bounded_and_continuous() {
    let mut fixture = Fixture::new(vec![vec![create_slide(0.0, 10.0)], vec![create_slide(7.0, -3.0)]]);
    for step in 0..100 {
        let time = f64::from(step) * 0.05;
        let before = fixture.sample_x(time);
        fixture.player.play(&[step as usize % 2], LOOPING, time, 1.0);
        assert_eq!(fixture.sample_x(time), before);
        assert!(fixture.player.layers.len() <= MAX_LAYER_COUNT);
    }
    assert_close(fixture.sample_x(4.95 + 2.0), 5.0);
}

#[test]
fn rotation_blends_along_the_shortest_arc() {
    let create_turn = |degrees: f64| {
        let (sine, cosine) = libm::sincos(degrees * PI / 360.0);
        vec![create_channel(Rotation, &[0.0, 0.0, sine as f32, cosine as f32])]
    };
    let mut fixture = Fixture::new(vec![create_turn(170.0), create_turn(-170.0)]);
    fixture.player.play(&[0], LOOPING, 0.0, 0.0);
    fixture.player.play(&[1], LOOPING, 0.0, 2.0);
    fixture.update(1.0);
    assert!(fixture.player.pose().model_from_node(0).matrix3.x_axis.abs_diff_eq(DVec3::NEG_X, 1e-6));
}

#[test]
fn every_property_fades_from_and_to_rest() {
    let mut fixture = Fixture::new(vec![vec![
        create_channel(Scale, &[3.0; 3]),
        create_channel(MorphWeights, &[0.8]),
        create_channel(AnimatedProperty::Light(LightProperty::Intensity), &[30.0]),
        create_channel(AnimatedProperty::Light(LightProperty::Range), &[4.0]),
        create_channel(AnimatedProperty::Camera(CameraProperty::HalfHeight), &[2.0]),
        create_channel(AnimatedProperty::Material(MaterialProperty::Roughness), &[0.2]),
        create_channel(AnimatedProperty::Material(MaterialProperty::Ior), &[2.5]),
    ]]);
    for (clips, time) in [(&[0][..], 0.0), (&[], 4.0)] {
        fixture.player.play(clips, LOOPING, time, 2.0);
        fixture.update(time + 1.0);
        let (pose, instance) = (fixture.player.pose(), &fixture.instances[0]);
        assert_close(instance.world_from_object.matrix3.y_axis.y, 2.0);
        assert_close(instance.mesh.bounds().max.z, 0.4);
        assert_close(instance.material.roughness, 0.4);
        assert_close(instance.material.extensions.as_ref().unwrap().ior, 2.0);
        let light = pose.lights().next().unwrap().light;
        assert_eq!((light.intensity, light.kind), (20.0, LightKind::Point { position: Vec3::ZERO, range: 8.0 }));
        assert_eq!(pose.cameras()[0].lens, Lens::Orthographic { height: 3.0 });
    }
    assert!(!fixture.player.is_finished(5.0) && fixture.player.is_finished(6.0));
    assert!(fixture.update(6.0) && !fixture.update(7.0));
    let (instance, primitive) = (&fixture.instances[0], &fixture.model.primitives()[0]);
    assert!(Arc::ptr_eq(&instance.mesh, &primitive.mesh) && Arc::ptr_eq(&instance.material, &primitive.material));
    assert_eq!(instance.world_from_object, Affine3::IDENTITY);
    assert_eq!(fixture.player.pose().lights().next().unwrap().light, fixture.model.lights()[0].light);
}

#[test]
fn replaced_clip_restores_a_sheared_matrix() {
    let shear = DAffine3::from_mat3(DMat3::from_cols(DVec3::X, DVec3::ONE, DVec3::Z));
    let node = Node { parent_from_node: shear.into(), ..Node::default() };
    let clips = vec![vec![create_slide(1.0, 2.0)], vec![create_channel(MorphWeight(0), &[1.0])]];
    let mut fixture = Fixture::with_node(node, clips);
    fixture.player.play(&[0], ONCE, 0.0, 0.0);
    assert_close(fixture.sample_x(5.0), 1.5);
    fixture.player.play(&[1], ONCE, 5.0, 0.0);
    assert_eq!(fixture.sample_x(5.0), 0.0);
    assert_eq!(fixture.player.pose().model_from_node(0), shear);
}

#[test]
fn hidden_node_switches_halfway_through_a_fade() {
    let node = Node { is_hidden: true, ..Node::default() };
    let mut fixture = Fixture::with_node(node, vec![vec![create_channel(Visibility, &[1.0])]]);
    for (clips, start, expected) in [(&[0][..], 0.0, [0, 1, 1]), (&[], 2.0, [1, 0, 0])] {
        fixture.player.play(clips, LOOPING, start, 1.0);
        let triangle_counts = [0.4, 0.6, 1.5].map(|elapsed| {
            fixture.update(start + elapsed);
            fixture.instances[0].mesh.primitive_count()
        });
        assert_eq!(triangle_counts, expected);
    }
}

#[test]
fn material_lock_keeps_a_replaced_base_color() {
    let mut fixture = Fixture::new(vec![vec![
        create_channel(AnimatedProperty::Material(MaterialProperty::BaseColor), &[0.5; 4]),
        create_channel(AnimatedProperty::Material(MaterialProperty::Metallic), &[1.0]),
    ]]);
    fixture.player.play(&[0], LOOPING, 0.0, 0.0);
    assert!(fixture.player.animated_indices().eq([0]));
    let red = Vec4::new(1.0, 0.0, 0.0, 1.0);
    for (lock, expected) in [
        (MaterialLock::None, (Vec4::splat(0.5), 1.0)),
        (MaterialLock::BaseColor, (red, 1.0)),
        (MaterialLock::All, (red, 0.0)),
    ] {
        fixture.instances[0].material = Arc::new(Material { base_color: red, ..Material::default() });
        fixture.player.set_material_lock(lock);
        fixture.update(1.0);
        let material = &fixture.instances[0].material;
        assert_eq!((material.base_color, material.metallic), expected);
    }
}

#[test]
fn character_feet_stay_planted_at_the_speed_of_each_clip() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/scenes/models/character.gltf");
    let model = Arc::new(load_model(path, &LoadOptions::default()).unwrap().model);
    assert_close(model.bounds().min.y, 0.0);
    assert_close(model.bounds().max.y, 1.8);
    let foot = model.nodes().iter().position(|node| node.name == "left_foot").unwrap();
    let mut instances: Vec<_> = (model.rest_pose_primitives())
        .map(|(primitive, _)| Instance::new(primitive.mesh, primitive.material, Affine3::IDENTITY))
        .collect();
    let mut player = AnimationPlayer::new(model.clone(), MaterialLock::None);
    // The left foot is flat on the ground between each pair of times.
    for (name, speed, times) in [("idle", 0.0, [0.0, 1.0]), ("walk", 1.4, [0.14, 0.3]), ("run", 4.5, [0.045, 0.07])] {
        player.play(&[model.clips().iter().position(|clip| clip.name == name).unwrap()], LOOPING, 0.0, 0.0);
        let [start, end] = times.map(|time| {
            player.update(time, &mut instances);
            player.pose().model_from_node(foot).translation + DVec3::NEG_Z * speed * time
        });
        assert!(start.distance(end) < 0.005, "{name}: the foot slides from {start} to {end}");
    }
}
