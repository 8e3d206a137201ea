//! Cameras as objects: poses, intrinsics, parents, views through several, and `render --camera`.

use alberti::math::{DMat4, DQuat, Vec3, dvec3, vec2, vec3};
use alberti::render::{Camera, Frame, Renderer, View};
use alberti::scene::desc::CameraDesc;
use alberti::scene::{Scene, SceneDesc};
use alberti::world::{EditError, Input, World};

use crate::support::cli_fixture::CliFixture;

/// The pose is the inverse of R = [[0, 1, 0], [0, 0, -1], [-1, 0, 0]] and t = [-1, 2, 5].
const OPENCV_SCENE: &str = "[camera]\nconvention = 'opencv'\nsize = '160x120'\n\
    intrinsics = [[200, 0, 70], [0, 180, 65], [0, 0, 1]]\n\
    pose = [[0, 0, -1, 5], [1, 0, 0, 1], [0, -1, 0, 2], [0, 0, 0, 1]]\n\
    [[object]]\nshape = 'sphere'\nradius = 0.05\nposition = [1, 1.5, 3]";

const CAMERAS_SCENE: &str = "render = { size = '48x32', fog = 'on' }\n\
    camera = [{ name = 'a' }, { name = 'b/c', azimuth = 200, size = '32x32' },\n\
    { name = 'd', parent = 'ball', position = [0, 0, 3] }]\n\
    emitter = [{ type = 'gas', position = [0, 1, 0] }]\n\
    object = [{ name = 'ball', shape = 'sphere', position = [0, 1, 0], body = {} }, { shape = 'box', position = [1, 0, 0] }]";

fn parse_world(text: &str) -> World {
    World::new(&Scene::parse(text, "scene.toml").unwrap())
}

fn render_view(view: &View, [width, height]: [u32; 2]) -> Frame {
    let mut frame = Frame::with_aovs(width, height).unwrap();
    Renderer::new().render(view, &mut frame);
    frame
}

#[test]
fn opencv_camera_matches_pinhole_projection() {
    // R p + t = (0.5, -1, 4), so u = 200 · 0.5 / 4 + 70 = 95 and v = 180 · -1 / 4 + 65 = 20.
    let world = parse_world(OPENCV_SCENE);
    let view = world.camera_view(world.cameras().next().unwrap()).unwrap();
    assert!(view.camera().project(vec3(1.0, 1.5, 3.0), view.size()).unwrap().abs_diff_eq(vec2(95.5, 20.5), 1e-3));
    let depth = render_view(&view.as_view(), view.size()).depths()[20 * 160 + 95];
    assert!((depth - 3.952).abs() < 0.005, "{depth}");
    let pose = view.camera().opencv_pose();
    assert!(
        pose.as_dmat4().abs_diff_eq(world.camera_desc(world.active_camera().unwrap()).unwrap().pose.unwrap(), 1e-6)
    );
    assert!(Camera::from_opencv_pose(pose).pose().abs_diff_eq(view.camera().pose(), 1e-6));
}

#[test]
fn camera_descs_round_trip_through_toml() {
    for text in [OPENCV_SCENE, CAMERAS_SCENE] {
        let desc = SceneDesc::parse(text, "scene.toml").unwrap();
        assert_eq!(SceneDesc::parse(&desc.to_toml().unwrap(), "scene.toml").unwrap(), desc);
    }
}

#[test]
fn invalid_cameras_are_errors() {
    for (text, expected) in [
        ("camera.pose = [[2, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]", "camera.pose: a pose must be rigid"),
        ("camera.pose = [[-1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]", "reflection"),
        ("camera.pose = [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0], [1, 2, 3, 1]]", "transpose"),
        ("camera.intrinsics = [[9, 1, 4], [0, 9, 4], [0, 0, 1]]", "without skew"),
        ("camera.intrinsics = [nan, 9, 4, 4]", "fx and fy"),
        ("[[camera]]\nname = 'a'\n[[camera]]\nname = 'a'", "camera[1].name"),
        ("[[camera]]\nparent = 'absent'", "scene.toml:2"),
    ] {
        let message = Scene::parse(text, "scene.toml").unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn z_up_camera_keeps_z_vertical() {
    let mut world = parse_world("up = 'z'\ncamera = { azimuth = 0, elevation = 0 }\nobject = [{ shape = 'box' }]");
    let assert_axes = |camera: Camera, forward: Vec3| {
        assert!((camera.rotation * Vec3::NEG_Z).abs_diff_eq(forward, 1e-5), "{camera:?}");
        assert!((camera.rotation * Vec3::Y).abs_diff_eq(Vec3::Z, 1e-5), "{camera:?}");
    };
    assert_axes(world.view().camera, Vec3::Y);
    assert_axes(world.view_from(&CameraDesc::looking_at([-3.0, 0.0, 1.0], [0.0, 0.0, 1.0])).unwrap().camera(), Vec3::X);
    world.set_turntable_angle(90_f32.to_radians());
    assert_axes(world.view().camera, Vec3::NEG_X);
}

#[test]
fn camera_follows_parent_and_is_removed_with_it() {
    let mut world = parse_world(CAMERAS_SCENE);
    let (camera, ball) = (world.find_camera("d").unwrap(), world.find_object("ball").unwrap());
    world.set_active_camera(camera).unwrap();
    world.seek(0.31);
    let center = world.object(ball).unwrap().instances()[0].world_from_object.translation;
    assert!(center.y < 0.7 && world.view().camera.position.abs_diff_eq(center + Vec3::Z * 3.0, 1e-5));
    world.remove(ball).unwrap();
    assert!(matches!(world.camera_view(camera), Err(EditError::StaleCamera(_))));
    assert_eq!(world.active_camera(), world.find_camera("a"));
}

#[test]
fn camera_views_equal_active_camera_views() {
    let first_person_scene = "camera = [{}, { position = [0, 2, 5] }, {}]\nrender.ground_shadow = 'on'\n\
        object = [{ shape = 'box', size = [4, 1, 4], body = { type = 'static' } },\n\
        { shape = 'capsule', position = [0, 1.5, 0], controller = { type = 'walker', camera = 'first-person' } }]";
    for text in [CAMERAS_SCENE, first_person_scene] {
        let mut world = parse_world(text);
        world.set_size([48, 32]);
        (0..20).for_each(|_| world.step(&Input::default()));
        for camera in world.cameras() {
            let (view, mut activated) = (world.camera_view(camera).unwrap(), world.clone());
            activated.set_active_camera(camera).unwrap();
            let [actual, expected] = [view.as_view(), activated.view()].map(|input| render_view(&input, view.size()));
            assert!(actual.pixels() == expected.pixels(), "{camera}");
        }
    }
}

#[test]
fn fixed_cameras_share_instances() {
    let world = parse_world("render.ground_shadow = 'on'\nobject = [{ shape = 'box' }]");
    let views = [0.5, 1.0].map(|roll| {
        let pose = DMat4::from_rotation_translation(DQuat::from_rotation_z(roll), dvec3(0.0, 0.0, 4.0));
        world.view_from(&CameraDesc::from_pose(pose)).unwrap()
    });
    assert!(std::ptr::eq(views[0].as_view().instances, views[1].as_view().instances));
}

#[test]
fn render_writes_same_bytes_for_one_camera_as_for_all() {
    let fixture = CliFixture::new();
    fixture.write_file("s.toml", CAMERAS_SCENE);
    for (suffix, last_suffix) in [("-{frame}.png", "-0002.png"), (".gif", ".gif")] {
        let render = |camera: &str, prefix: &str| {
            let outputs = format!("-o {prefix}-{{camera}}{suffix} --metadata {prefix}-{{camera}}.json");
            fixture.run_command(&format!(
                "render s.toml --time 0..0.3 --frames 3 --skip-existing --camera {camera} {outputs}"
            ))
        };
        render("all", "all");
        assert!(render("all", "all").contains("wrote 0 files"));
        for (camera, file_name) in [("a", "a"), ("1", "b_c"), ("d", "d")] {
            render(camera, "one");
            for suffix in [last_suffix, ".json"] {
                let [one, all] =
                    ["one", "all"].map(|prefix| fixture.read_file(&format!("{prefix}-{file_name}{suffix}")));
                assert!(one == all, "{file_name}{suffix}");
            }
        }
    }
    assert_eq!(fixture.read_image("all-b_c-0000.png").dimensions(), (32, 32));
    fixture.assert_failure("render s.toml --camera a,d -o x.png", 1, &["{camera}"]);
    assert!(fixture.run_command("info s.toml").contains("b/c"));
}
