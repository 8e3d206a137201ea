//! Diagnostics for invalid physics keys in scene files.

use crate::scene_errors::assert_rejected;

/// Calls [`assert_rejected`] with `prefix` prepended to the text of each case.
fn assert_rejected_with_prefix(prefix: &str, cases: &[(&str, &str)]) {
    for (suffix, expected_message) in cases {
        assert_rejected(&[(&format!("{prefix}\n{suffix}"), expected_message)]);
    }
}

const OBJECTS: &str = "object = [
    { name = 'crate', shape = 'box', body = {} },
    { name = 'floor', shape = 'box', body.type = 'static' },
    { name = 'prop', shape = 'box' },
]";

#[test]
fn invalid_body_is_rejected() {
    assert_rejected_with_prefix(
        "[[object]]\nshape = 'box'\n[object.body]\nlayer = 'props'",
        &[
            ("mass = 0", "`mass` must be in ["),
            ("density = -1", "`density` must be in ["),
            ("friction = nan", "a finite number"),
            ("restitution = 1.5", "in [0, 1], got 1.5"),
            ("velocity = [0, inf, 0]", "a finite number"),
            ("velocity = [0, 1e12, 0]", "`velocity` must be in [-1e9, 1e9], got 1e12"),
            ("spin_drag = -1", "`spin_drag` must be in ["),
            ("mass = 1\ndensity = 2", "does not apply to a body with a `mass`"),
            ("type = 'static'\nvelocity = [1, 0, 0]", "needs a kinematic or dynamic body"),
            ("type = 'kinematic'\ndrag = 1", "does not apply to a kinematic body"),
            ("collider = 'mesh'", "they have no volume"),
            ("type = 'dynamc'", "did you mean `dynamic`?"),
            ("frction = 1", "did you mean `friction`?"),
            ("lock = ['x', 'spinx']", "did you mean `spin_x`?"),
        ],
    );
    assert_rejected(&[
        ("[[object]]\nbody = {}\nshape = 'sphere'\nradius = 1e-7", "`radius` must be in ["),
        ("[[object]]\nbody = {}\nshape = 'box'\nposition = [1e12, 0, 0]", "`position` must be in ["),
        ("[[object]]\nshape = 'plane'\nbody = {}", "they have no volume"),
        ("[[object]]\nbody = {}", "requires a `shape` or a `model`"),
        ("[[object]]\nshape = 'box'\nbody = 'static'", "expected one table"),
    ]);
}

#[test]
fn layer_count_above_32_is_rejected() {
    let format_body = |layer| format!("[[object]]\nshape = 'box'\nbody.layer = 'layer {layer}'");
    assert_rejected(&[(&(1..=32).map(format_body).collect::<Vec<_>>().join("\n"), "32 layers")]);
}

#[test]
fn invalid_joint_is_rejected() {
    assert_rejected_with_prefix(
        &format!("{OBJECTS}\n[[joint]]"),
        &[
            ("type = 'ball'\nbodies = ['crat', 'floor']", "did you mean `crate`?"),
            ("type = 'ball'\nbodies = ['crate', 'prop']", "`prop` has no `body`"),
            ("type = 'ball'\nbodies = ['crate', 'crate']", "two different bodies"),
            ("type = 'ball'\nbodies = ['floor']", "must include a dynamic body"),
            ("type = 'ball'\nbodies = []", "must have 2 names"),
            ("type = 'ball'\nbodies = ['crate']\nlimits = [0, 1]", "need a hinge"),
            ("type = 'fixed'\nbodies = ['crate']\nstiffness = 1", "not a spring"),
            ("bodies = ['crate']\ntype = 'hinge'", "requires an `axis`"),
            ("bodies = ['crate']\nstiffness = 1\ntype = 'spring'", "requires an `anchor`"),
            ("type = 'spring'\nbodies = ['crate', 'floor']\ndamping = -1", "`damping` must be in ["),
            ("type = 'hinge'\nbodies = ['crate']\naxis = [0, 1, 0]\nlimits = [10, 0]", "limit first, got [10, 0]"),
            ("type = 'slider'\nbodies = ['crate']\naxis = [0, 1, 0]\n[joint.motor]\nstrength = -1", "`strength` must"),
        ],
    );
}

#[test]
fn invalid_physics_water_or_explosion_is_rejected() {
    assert_rejected(&[
        ("[physics]\ndt = 0", "`dt` must be in ["),
        ("[physics]\ngravity = -9.81", "three numbers"),
        ("[[water]]\nsize = 1\ndensity = 0", "`density` must be in ["),
        ("[[water]]\nsize = 1e12", "`position` and `size`"),
        ("[[explosion]]\nradius = 0", "`radius` must be in ["),
        ("[[explosion]]\nposition = [1e12, 0, 0]", "`position` must be in ["),
        ("[[explosion]]\ntime = -1", "a non-negative time in seconds"),
    ]);
}

#[test]
fn invalid_projectile_or_emitter_is_rejected() {
    assert_rejected_with_prefix(
        &format!("{OBJECTS}\n[[projectile]]"),
        &[
            ("target = [100, 0, 0]\nspeed = 10", "out of reach"),
            ("target = [100, 0, 0]", "a `flight_time` or a `speed`"),
            ("target = [1, 0, 0]\nflight_time = 0", "`flight_time` must be in ["),
            ("target = [1, 0, 0]\nspeed = 9\nvelocity = [1, 0, 0]", "does not apply"),
            ("speed = 9", "use `velocity`"),
            ("drag = -1", "`drag` must be in ["),
            ("name = 'crate'", "already named"),
        ],
    );
    assert_rejected_with_prefix(
        &format!("{OBJECTS}\n[[emitter]]\ntype = 'gas'"),
        &[
            ("parent = 'flor'", "did you mean `floor`?"),
            ("rate = 1e6", "particles at once"),
            ("time = -1", "`time` must be in ["),
            ("spread = 181", "`spread` must be in [0, 180] degrees, got 181.00"),
        ],
    );
    let large_emitter = "{ type = 'sparks', burst = 3_000_000 }";
    assert_rejected(&[(
        &format!("emitter = [{large_emitter},\n{large_emitter}]"),
        "brings the scene to 6000000 live particles",
    )]);
}
