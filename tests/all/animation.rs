//! Animation clips, skinning and morph targets on in-memory models, compared with analytic values.

use std::f32::consts::{FRAC_1_SQRT_2, PI};
use std::sync::Arc;

use alberti::math::{DAffine3, DVec3, Vec3, dvec3, vec3};
use alberti::model::AnimatedProperty::{MorphWeights, Rotation, Scale, Translation};
use alberti::model::Interpolation::{CubicSpline, Linear, Step};
use alberti::model::{
    AnimatedProperty, AnimationChannel, AnimationClip, GeometryCounts, Interpolation, JointInfluence, Lens, Light,
    LightKind, Material, Mesh, MeshData, Model, ModelData, MorphTarget, Node, NodeCamera, NodeLight, Primitive, Skin,
    SkinJoint, Topology,
};
use alberti::render::{Frame, Renderer};
use alberti::scene::Scene;
use alberti::world::{Input, World};

use crate::scene_camera::measure_ndc_extent;

/// The quaternion of a 90-degree rotation about +Z.
const QUARTER_TURN_Z: [f32; 4] = [0.0, 0.0, FRAC_1_SQRT_2, FRAC_1_SQRT_2];
const IDENTITY_ROTATION: [f32; 4] = [0.0, 0.0, 0.0, 1.0];

fn make_triangle() -> MeshData {
    MeshData { positions: vec![Vec3::X, Vec3::Y, vec3(-1.0, -1.0, 0.0)], indices: vec![0, 1, 2], ..MeshData::default() }
}

fn make_primitive(data: &MeshData) -> Primitive {
    Primitive { mesh: Arc::new(Mesh::new(data).unwrap()), material: Arc::new(Material::default()), origin: DVec3::ZERO }
}

fn make_channel(
    node: usize,
    property: AnimatedProperty,
    interpolation: Interpolation,
    times: &[f32],
    values: &[f32],
) -> AnimationChannel {
    AnimationChannel { target: node, property, interpolation, times: times.into(), values: values.into() }
}

/// A triangle whose bounds are centered on the origin, with one clip that contains `animated_channel`.
fn make_animated_triangle(animated_channel: AnimationChannel) -> ModelData {
    ModelData {
        nodes: vec![Node { primitives: 0..1, ..Node::default() }],
        primitives: vec![make_primitive(&make_triangle())],
        clips: vec![AnimationClip { name: String::new(), channels: vec![animated_channel] }],
        ..ModelData::default()
    }
}

fn make_world(data: ModelData) -> World {
    World::new(&Scene::from_model(Model::from_data(data).unwrap()))
}

/// Asserts the x and y of the first `N` vertices of the first instance at each time in `expected`.
#[track_caller]
fn assert_vertex_positions<const N: usize>(data: ModelData, expected: &[(f64, [[f32; 2]; N])]) {
    let mut world = make_world(data);
    for (time, expected_positions) in expected {
        world.seek(*time);
        let instance = &world.instances()[0];
        for (position, &[x, y]) in instance.mesh.positions().zip(expected_positions) {
            let actual = instance.world_from_object.transform_point3(position);
            assert!(actual.abs_diff_eq(vec3(x, y, 0.0), 1e-5), "at {time} s: {actual}, expected {x}, {y}");
        }
    }
}

#[test]
fn step_and_linear_interpolation_match_keyframes() {
    let make_translation = |interpolation| {
        make_animated_triangle(make_channel(
            0,
            Translation,
            interpolation,
            &[0.1, 0.3, 0.7],
            &[0., 1., 0., 2., 1., 0., 2., 5., 0.],
        ))
    };
    let (first, second, last) = ([[1.0, 1.0]], [[3.0, 1.0]], [[3.0, 5.0]]);
    assert_vertex_positions(
        make_translation(Step),
        &[(0.0, first), (0.29, first), (0.3, second), (0.69, second), (0.7, last)],
    );
    assert_vertex_positions(
        make_translation(Linear),
        &[(0.0, first), (0.15, [[1.5, 1.0]]), (0.6, [[3.0, 4.0]]), (0.7, last)],
    );
    // Each loop ends on the last keyframe, and looping also applies to negative times.
    assert_vertex_positions(
        make_translation(Linear),
        &[(0.75, first), (0.85, [[1.5, 1.0]]), (2.1, last), (-0.1, [[3.0, 4.0]])],
    );
}

#[test]
fn linear_rotation_slerps_along_shortest_arc() {
    for end in [QUARTER_TURN_Z, QUARTER_TURN_Z.map(|value| -value)] {
        let rotating =
            make_animated_triangle(make_channel(0, Rotation, Linear, &[0.0, 3.0], &[IDENTITY_ROTATION, end].concat()));
        assert_vertex_positions(rotating, &[(1.0, [[0.75_f32.sqrt(), 0.5]]), (3.0, [[0.0, 1.0]])]);
    }
}

#[test]
fn cubic_spline_matches_hermite_basis() {
    // The value goes from 1 with out-tangent 3/s to 2 with in-tangent -1/s in 2 s. At t = 1/4, the Hermite basis is
    // 27/32, 9/64, 5/32 and -3/64: 27/32 + 2·3·9/64 + 2·5/32 + 2·3/64 = 67/32.
    let keyframes = [9.0, 1.0, 3.0, -1.0, 2.0, 9.0].map(|value| [value; 3]).concat();
    let scaling = make_animated_triangle(make_channel(0, Scale, CubicSpline, &[0.0, 2.0], &keyframes));
    assert_vertex_positions(scaling, &[(0.0, [[1.0, 0.0]]), (0.5, [[67.0 / 32.0, 0.0]]), (2.0, [[2.0, 0.0]])]);

    let keyframes = [[0.0; 4], IDENTITY_ROTATION, [0.0; 4], [0.0; 4], QUARTER_TURN_Z, [0.0; 4]].concat();
    assert_vertex_positions(
        make_animated_triangle(make_channel(0, Rotation, CubicSpline, &[0.0, 2.0], &keyframes)),
        &[(1.0, [[FRAC_1_SQRT_2; 2]])],
    );
}

#[test]
fn morph_weights_default_or_animated_displace_vertices() {
    let make_target = |delta| MorphTarget { positions: vec![delta, Vec3::ZERO, Vec3::ZERO], ..MorphTarget::default() };
    let mut data = make_animated_triangle(make_channel(0, MorphWeights, Linear, &[0.0, 1.0], &[0.0, 0.0, 1.0, -0.5]));
    data.primitives = vec![make_primitive(&MeshData {
        morph_targets: vec![make_target(Vec3::X * 4.0), make_target(Vec3::Y)],
        ..make_triangle()
    })];
    data.nodes[0].morph_weights = vec![0.5, 0.0];
    assert_eq!(Model::from_data(data.clone()).unwrap().bounds().max, dvec3(3.0, 1.0, 0.0));
    // The rest pose spans x in [-1, 3], so centering it translates every vertex by -1.
    assert_vertex_positions(data, &[(0.0, [[0.0, 0.0]]), (0.5, [[2.0, -0.25]]), (1.0, [[4.0, -0.5]])]);
}

/// A two-joint skin at `origin` whose second joint, at the triangle's (0, 1), rotates. That joint's weight is 1 for the
/// first vertex, 0 for the second and 0.5 for the third.
fn make_skinned_arm(origin: DVec3) -> ModelData {
    let influences = [0.0, 1.0, 0.5]
        .map(|root_weight| JointInfluence { joints: [0, 1, 0, 0], weights: [root_weight, 1.0 - root_weight, 0., 0.] });
    let translate_by = |point: DVec3| DAffine3::from_translation(point);
    ModelData {
        nodes: vec![
            // Only the joints transform a skinned mesh, so this node's transform must be ignored.
            Node {
                primitives: 0..1,
                skin: Some(0),
                parent_from_node: translate_by(DVec3::splat(50.0)).into(),
                ..Node::default()
            },
            Node { parent_from_node: translate_by(origin).into(), ..Node::default() },
            Node { parent: Some(1), parent_from_node: translate_by(DVec3::Y).into(), ..Node::default() },
        ],
        primitives: vec![make_primitive(&MeshData { influences: vec![influences.into()], ..make_triangle() })],
        skins: vec![Skin {
            joints: vec![
                SkinJoint { node: 1, joint_from_mesh: DAffine3::IDENTITY },
                SkinJoint { node: 2, joint_from_mesh: translate_by(DVec3::NEG_Y) },
            ],
        }],
        ..make_animated_triangle(make_channel(
            2,
            Rotation,
            Linear,
            &[0.0, 1.0],
            &[IDENTITY_ROTATION, QUARTER_TURN_Z].concat(),
        ))
    }
}

#[test]
fn skinning_far_from_origin_keeps_precision() {
    for origin in [DVec3::ZERO, dvec3(512_000.25, 5_403_000.125, 1e9)] {
        assert_eq!(Model::from_data(make_skinned_arm(origin)).unwrap().bounds().max, origin + dvec3(1.0, 1.0, 0.0));
        let (rest_positions, bent_positions) =
            ([[1.0, 0.0], [0.0, 1.0], [-1.0, -1.0]], [[1.0, 2.0], [0.0, 1.0], [0.5, -0.5]]);
        assert_vertex_positions(make_skinned_arm(origin), &[(1.0, bent_positions), (0.0, rest_positions)]);
    }
}

#[test]
fn mirrored_skeleton_keeps_front_face() {
    let mut data = make_skinned_arm(DVec3::ZERO);
    data.nodes[1].parent_from_node = DAffine3::from_scale(dvec3(-1.0, 1.0, 1.0)).into();
    assert_vertex_positions(data.clone(), &[(1.0, [[-1.0, 2.0]])]);
    let (world, mut frame) = (make_world(data), Frame::new(32, 32).unwrap());
    assert!(world.view().camera.position.z > 0.0);
    assert_eq!(Renderer::new().render(&world.view(), &mut frame).triangles_drawn, 1);
}

#[test]
fn step_updates_only_animated_nodes_and_reuses_meshes() {
    let mut data = make_skinned_arm(DVec3::ZERO);
    data.nodes.push(Node { primitives: 0..1, parent: Some(1), ..Node::default() });
    data.nodes.push(Node { primitives: 0..1, parent: Some(2), ..Node::default() });
    let mut world = make_world(data);
    let mut step = || -> Vec<_> {
        world.step(&Input::default());
        world.instances().iter().map(|instance| (Arc::as_ptr(&instance.mesh), instance.world_from_object)).collect()
    };
    let (before, after) = (step(), step());
    assert_eq!((before[0].0, before[1], before[2].0), (after[0].0, after[1], before[1].0));
    assert_ne!(before[2].1, after[2].1);
}

#[test]
fn auto_framed_camera_is_static_and_contains_whole_clip() {
    let jump = make_animated_triangle(make_channel(
        0,
        Translation,
        Linear,
        &[0.0, 0.13, 1.0],
        &[0., 0., 0., 9., 20., 3., 0., 0., 0.],
    ));
    for data in [jump, make_skinned_arm(DVec3::ZERO)] {
        let mut world = make_world(data);
        let (camera, mut max_extent) = (world.view().camera, 0.0_f32);
        for step in 0..=100 {
            world.seek(f64::from(step) / 100.0);
            world.set_size([100, 100]);
            world.set_size([1280, 720]);
            assert_eq!(world.view().camera, camera);
            max_extent = max_extent.max(measure_ndc_extent(&world, [1280, 720]).max_element());
        }
        assert!((0.85..0.95).contains(&max_extent), "{max_extent}");
        world.set_camera_time(Some(3.0));
        assert_ne!(world.view().camera, camera);
    }
}

#[test]
fn lights_and_cameras_follow_animated_nodes() {
    let mut data =
        make_animated_triangle(make_channel(1, Translation, Linear, &[0.0, 1.0], &[0.0, 0.0, 2.0, 4.0, 0.0, 2.0]));
    data.nodes.push(Node::default());
    let kind = LightKind::Point { position: Vec3::ZERO, range: 9.0 };
    data.lights.push(NodeLight {
        node: 1,
        light: Light {
            kind,
            color: Vec3::ONE,
            intensity: 54_000.0,
            attenuation: Light::INVERSE_SQUARE,
            casts_shadows: true,
        },
    });
    data.cameras.push(NodeCamera {
        name: "".into(),
        node: 1,
        lens: Lens::Perspective { fov: 1.0 },
        aspect_ratio: None,
        near: 1.,
        far: 9.,
    });
    let mut world = make_world(data);
    world.seek(0.5);
    let (light, position) = (*world.view().lights.last().unwrap(), vec3(2.0, 0.0, 2.0));
    assert_eq!((light.kind, world.model_cameras()[0].position), (LightKind::Point { position, range: 9.0 }, position));
    // The intensity is scaled for the initial distance of 2 m, so the model is neither overexposed nor dark.
    assert!((0.3..1.0).contains(&(light.intensity / 4.0 / PI)), "{light:?}");
}

#[test]
fn geometry_counts_separate_triangles_lines_and_points() {
    let make_with_topology =
        |topology, indices: &[u32]| make_primitive(&MeshData { topology, indices: indices.into(), ..make_triangle() });
    let primitives = vec![
        make_primitive(&make_triangle()),
        make_with_topology(Topology::Lines, &[0, 1, 1, 2]),
        make_with_topology(Topology::Points, &[0, 1, 2]),
    ];
    let model = Model::new(vec![Node { primitives: 0..3, ..Node::default() }; 2], primitives);
    assert_eq!(model.counts(), GeometryCounts { triangles: 2, lines: 4, points: 6 });
}

#[test]
fn from_data_inconsistent_model_returns_error() {
    let mut missing_joint = make_skinned_arm(DVec3::ZERO);
    missing_joint.skins[0].joints.pop();
    for (data, expected) in [
        (missing_joint, "node 0: the mesh uses 2 joints, but the skin has 1"),
        (
            make_animated_triangle(make_channel(1, Scale, Step, &[0.0], &[1.0; 3])),
            "clip 0: channel 0: node index 1 is out of range",
        ),
        (make_animated_triangle(make_channel(0, Scale, Step, &[], &[])), "at least one keyframe"),
        (make_animated_triangle(make_channel(0, Scale, CubicSpline, &[0.0], &[1.0; 3])), "require 9 values"),
        (make_animated_triangle(make_channel(0, Scale, Step, &[1.0, 0.0], &[1.0; 6])), "must be non-decreasing"),
        (make_animated_triangle(make_channel(0, Scale, Step, &[0.0], &[f32::NAN; 3])), "not finite"),
    ] {
        let error = Model::from_data(data).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}
