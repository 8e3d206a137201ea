//! Lines and arrows, from scene files and from code.

use alberti::math::{Aabb, Vec3, vec3};
use alberti::render::{Frame, Renderer};
use alberti::scene::desc::{AnchorDesc, ArrowEnds, LineDesc};
use alberti::scene::{Scene, SceneDesc};
use alberti::world::{EditError, Input, World};

/// One pixel is 0.1 m, and the origin is at the center of a frame of 100 × 100 pixels. The box moves up at 1 m/s.
const SCENE: &str = "
    render = { size = '100x100', background = 'black', shading = 'unlit' }
    camera = { projection = 'orthographic', height = 10, position = [0, 0, 10], look_at = [0, 0, 0] }
    [[object]]
    name = 'box'
    shape = 'box'
    size = 1
    color = 'blue'
    keyframes = [{ time = 0 }, { time = 4, position = [0, 4, 0] }]
";

fn create_world(extra_text: &str) -> World {
    World::new(&Scene::parse(&format!("{SCENE}{extra_text}"), "lines.toml").unwrap())
}

/// Returns the AABB of each instance that follows those of the objects.
fn list_line_bounds(world: &World) -> Vec<Aabb> {
    let instances = world.view().instances[world.instances().len()..].iter();
    instances.map(|instance| instance.mesh.bounds().transformed(&instance.world_from_object)).collect()
}

#[track_caller]
fn assert_near(actual: Vec3, expected: Vec3) {
    assert!(actual.abs_diff_eq(expected, 1e-4), "expected {expected}, got {actual}");
}

#[test]
fn arrow_is_depth_tested_and_has_head_at_end() {
    let world = create_world("[[line]]\nfrom = [-4, 0, -2]\nto = [4, 0, -2]\nwidth = 0.4\ncolor = 'red'\narrow = 'to'");
    let camera_view = world.camera_view(world.active_camera().unwrap()).unwrap();
    for view in [world.view(), camera_view.as_view()] {
        let mut frame = Frame::with_aovs(100, 100).unwrap();
        Renderer::new().render(&view, &mut frame);
        let (red, blue, black) = ([255, 0, 0, 255], [0, 0, 255, 255], [0, 0, 0, 255]);
        let pixels = [[20, 50], [50, 50], [20, 46], [60, 46], [92, 50]].map(|[x, y]| frame.pixel(x, y));
        assert_eq!(pixels, [red, blue, black, red, black]);
        assert!((frame.depths()[50 * 100 + 20] - 11.8).abs() < 0.02);
    }
}

#[test]
fn line_follows_interpolated_object() {
    let mut world = create_world("[[line]]\nfrom = [1, -1, 0]\nto = { object = 'box', offset = [1, 0, 0] }");
    // The second time is between two steps, and the third restarts the simulation.
    for time in [2.0, 2.508, 1.0] {
        world.seek(time);
        let [bounds] = list_line_bounds(&world)[..] else { panic!("expected one instance") };
        assert_near(bounds.min, vec3(0.99, -1.0, -0.01));
        assert_near(bounds.max, vec3(1.01, time as f32, 0.01));
    }
}

#[test]
fn projected_dot_follows_similar_triangles() {
    let dot = "[[line]]\nfrom = 'box'\nprojection = { center = [0, 0, 8], normal = [0, 0, 1], plane = ";
    // The second plane is behind the center of projection.
    let mut world = create_world(&format!("{dot}[5, 5, 6] }}\n{dot}[0, 0, 9] }}"));
    world.seek(2.0);
    let [bounds] = list_line_bounds(&world)[..] else { panic!("expected one instance") };
    assert_near(bounds.center(), vec3(0.0, 0.5, 6.0));
}

#[test]
fn edits_add_hide_and_remove_lines() {
    let mut world = create_world("");
    let object = world.find_object("box").unwrap();
    let arrow = LineDesc { arrow: Some(ArrowEnds::Both), ..LineDesc::new(AnchorDesc::new(object, [0.0; 3]), [3.0; 3]) };
    let (attached, fixed) =
        (world.add_line(&arrow).unwrap(), world.add_line(&LineDesc::new([0.0; 3], [1.0; 3])).unwrap());
    assert_eq!(list_line_bounds(&world).len(), 4);
    let snapshot = world.save_state();
    world.set_visible(object, false).unwrap();
    assert_eq!(list_line_bounds(&world).len(), 1);
    world.remove(object).unwrap();
    world.step(&Input::default());
    assert!(world.lines().eq([fixed]));
    assert!(matches!(world.remove_line(attached), Err(EditError::StaleLine(_))));
    assert!(matches!(world.add_line(&arrow), Err(EditError::StaleObject(_))));
    world.remove_line(fixed).unwrap();
    assert_eq!(list_line_bounds(&world).len(), 0);
    world.restore_state(&snapshot);
    assert_eq!(list_line_bounds(&world).len(), 4);
}

#[test]
fn default_camera_frames_lines() {
    let desc = SceneDesc { lines: vec![LineDesc::new([10.0; 3], [12.0; 3])], ..SceneDesc::default() };
    assert_near(World::new(&Scene::from_desc(&desc).unwrap()).bounds().center(), Vec3::splat(11.0));
}

#[test]
fn invalid_line_reports_cause() {
    for (keys, expected) in [
        ("from = 'bax'", "did you mean `box`?"),
        ("to = 'box'", "`from`"),
        ("from = 3", "an object name"),
        ("from = [1, 2]", "three numbers"),
        ("from = { objekt = 'box' }", "objekt"),
        ("from = 'box'\nwidth = 0", "greater than 0"),
        ("from = 'box'\narrow = 'to'", "no `to`"),
        ("from = 'box'\nprojection = { center = 'eye', plane = 'box', normal = [0, 0, 1] }", "`eye`"),
    ] {
        let error = Scene::parse(&format!("{SCENE}[[line]]\n{keys}"), "lines.toml").unwrap_err().to_string();
        assert!(error.contains("lines.toml") && error.contains(expected), "{error}");
    }
}
