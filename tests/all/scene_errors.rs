//! Scene file diagnostics: the line number, the source line and the message.

use alberti::scene::Scene;

/// Asserts that each `(text, expected_message)` fails to parse, with the error located on the last line of `text`.
pub fn assert_rejected(cases: &[(&str, &str)]) {
    for (text, expected_message) in cases {
        let message = Scene::parse(text, "invalid.toml").expect_err(text).to_string();
        let (line_number, line) = (text.lines().count(), text.lines().last().unwrap());
        for expected in [&format!("invalid.toml:{line_number}:"), line, expected_message] {
            assert!(message.contains(expected), "expected {expected:?} in:\n{message}");
        }
    }
}

#[test]
fn misspelled_name_suggests_nearest_match() {
    assert_rejected(&[
        ("[[objects]]", "did you mean `object`?"),
        ("[render]\nbackgound = 'red'", "did you mean `background`?"),
        ("[render]\nshading = 'Lambert'", "did you mean `lambert`?"),
        ("[camera]\nlookat = [0, 0, 0]", "did you mean `look_at`?"),
        ("[[light]]\ntype = 'spotlight'", "did you mean `spot`?"),
        ("[[object]]\nshape = 'box'\ncolour = 'red'", "did you mean `color`?"),
        ("[[object]]\nshape = 'shpere'", "did you mean `sphere`?"),
        ("[[object]]\nshape = 'box'\n[object.material]\nunlit = true\nopactiy = 1", "did you mean `opacity`?"),
        ("[material.brass]\n[[object]]\nshape = 'box'\nmaterial = 'bras'", "did you mean `brass`?"),
        ("[[object]]\nname = 'table'\n[[object]]\nparent = 'tabel'", "did you mean `table`?"),
    ]);
}

#[test]
fn invalid_value_reports_expected_value() {
    assert_rejected(&[
        ("[render]\nsize = '0x10'", "in [1, 16384]"),
        ("[render]\nsize = [640, 480]", "1280x720"),
        ("[render]\nambient = -1", "in [0, 1e15]"),
        ("[render]\nbackground = [1, 0, 0]", "expected a color"),
        ("[render]\nshadows = 'soft'", "expected `off`"),
        ("[render]\nshading = true", "a quoted string"),
        ("[camera]\nfov = 180", "in [0.001, 179]"),
        ("[camera]\nnear = 5\nfar = 5", "greater than `near`"),
        ("[camera]\nlook_at = [1, 2, 3]\nposition = [1, 2, 3]", "must differ from `look_at`"),
        ("[camera]\npath = []", "at least 1 keyframe"),
        (
            "[camera]\npath = [{ time = 1, position = [1, 0, 0] },\n{ time = 1, position = [2, 0, 0] }]",
            "greater than the previous keyframe's",
        ),
        ("[camera]\npath = [[0, [1, 1, 1], [0, 0, 0]]]", "expected one table"),
        ("camera = 3", "expected one table"),
        ("[render]\nbackground = #ff0000", "needs quotes"),
        ("[[object]]\nscale = .5", "a digit on each side"),
        ("[render]\nbackground =\u{a0}'red'", "not an ASCII space"),
        ("[light]", "[[like this]]"),
        ("[[light]]", "missing key `type`"),
        ("[[light]]\ntype = 'point'", "requires a `position`"),
        ("[[light]]\ntype = 'directional'\ndirection = [0, 0, 0]", "not all 0"),
        ("[[light]]\ntype = 'spot'\nposition = [0, 0, 0]\ninner_angle = 50", "less than `outer_angle`"),
        ("[[object]]\nposition = [0, nan, 0]", "finite"),
        ("[[object]]\nposition = [0, 1]", "three numbers"),
        ("[[object]]\nposition = [0, 1, 2, 3]", "three numbers"),
        ("[[object]]\nrotation = [0, 0, 0, 0]", "quaternion"),
        ("[[object]]\nscale = [1, 0, 1]", "none of them 0"),
        ("[[object]]\nshape = 'box'\nsize = -1", "greater than 0"),
        ("[[object]]\nshape = 'box'\nsize = [1, 2]", "[x, y, z]"),
        ("[[object]]\nshape = 'plane'\nsize = [1, 2, 3]", "[x, z]"),
        ("[[object]]\nshape = 'sphere'\nradius = 'big'", "greater than 0"),
        ("[[object]]\nshape = 'cone'\nlength = 0", "greater than 0"),
        ("[[object]]\nshape = 'torus'\ntube_radius = 1", "must be at most `radius`"),
        ("[[object]]\nshape = 'box'\ncolor = 'blurple'", "expected a color"),
        ("[material.glass]\nopacity = 2", "in [0, 1]"),
    ]);
}

#[test]
fn inapplicable_key_is_rejected() {
    assert_rejected(&[
        ("[camera]\nheight = 3", "orthographic"),
        ("[camera]\nprojection = 'orthographic'\nfov = 30", "use `height`"),
        ("[camera]\npath = [{ time = 0, position = [1, 0, 0] }]\nposition = [1, 1, 1]", "with a `path`"),
        ("[[light]]\ntype = 'directional'\nposition = [0, 1, 0]", "does not apply to a directional light"),
        ("[[object]]\nshape = 'box'\nradius = 1", "`radius` does not apply to a box"),
        ("[[object]]\nshape = 'box'\nmodel = 'a.glb'", "with a `shape`"),
        ("[[object]]\nmodel = 'a.glb'\nsize = 2", "use `scale`"),
        ("[[object]]\ncolor = 'red'", "no `shape` or `model`"),
        ("[material.plain]\nrepeat = 2", "no `texture`"),
        ("[material.plain]\ncutoff = 0.1", "mask"),
    ]);
}

#[test]
fn invalid_name_hierarchy_or_path_is_rejected() {
    assert_rejected(&[
        ("[[object]]\nname = 'a'\n[[object]]\nname = 'a'", "already named `a`"),
        ("[[object]]\nname = 'a'\nparent = 'a'", "chain of `a` contains a cycle"),
        (
            "object = [{ parent = 'a' },\n{ name = 'a', parent = 'b' }, { name = 'b', parent = 'a' }]",
            "contains a cycle",
        ),
        ("object = [{ name = 'a', scale = 1e10 },\n{ parent = 'a', scale = 1e10 }]", "exceeds"),
        ("[[object]]\nmodel = 'absent.glb'", "absent.glb: cannot be read"),
        ("[material.a]\ntexture = 'absent.png'", "absent.png: cannot be read"),
    ]);
}
