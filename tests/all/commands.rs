//! End-to-end tests of the `render`, `bench` and `info` commands.

use alberti::math::SimdLevel;
use serde_json::{Value, json};

use crate::support::cli_fixture::{BACKGROUND_COLOR, BLUE, CliFixture, RED, find_color_bounds, get_center_pixel};

/// Creates a fixture with `triangle.gltf`, which references `triangle.bin` and `texture.png`.
fn create_model_fixture() -> CliFixture {
    let fixture = CliFixture::new();
    let positions_then_uvs = [0.0_f32, 0.0, 7.0, 2.0, 0.0, 7.0, 0.0, 3.0, 7.0, 0.0, 0.0, 1.0, 0.0, 0.0, 1.0];
    fixture.write_file("triangle.bin", positions_then_uvs.map(f32::to_le_bytes).concat());
    image::RgbaImage::from_pixel(2, 2, RED.into()).save(fixture.get_path("texture.png")).unwrap();
    let model = json!({
        "asset": { "version": "2.0" },
        "scenes": [{ "nodes": [0] }],
        "nodes": [{ "mesh": 0 }],
        "meshes": [{ "primitives": [{ "attributes": { "POSITION": 0, "TEXCOORD_0": 1 }, "material": 0 }] }],
        "materials": [{ "pbrMetallicRoughness": { "baseColorTexture": { "index": 0 } } }],
        "textures": [{ "source": 0 }],
        "images": [{ "uri": "texture.png" }],
        "accessors": [
            { "bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC3", "min": [0, 0, 7], "max": [2, 3, 7] },
            { "bufferView": 0, "byteOffset": 36, "componentType": 5126, "count": 3, "type": "VEC2" },
        ],
        "bufferViews": [{ "buffer": 0, "byteLength": 60 }],
        "buffers": [{ "uri": "triangle.bin", "byteLength": 60 }],
    });
    fixture.write_file("triangle.gltf", model.to_string());
    fixture
}

fn parse_json(output: &str) -> Value {
    serde_json::from_str(output).unwrap()
}

#[test]
fn render_box_covers_expected_pixels() {
    let fixture = CliFixture::new();
    assert_eq!(fixture.run_command("render still.toml -o out.png"), "wrote out.png (160x120)\n");
    let image = fixture.read_image("out.png");
    assert_eq!(image.dimensions(), (160, 120));
    assert_eq!(image.get_pixel(0, 0).0, BACKGROUND_COLOR);
    assert_eq!([RED, BLUE].map(|color| find_color_bounds(&image, color)), [Some([68, 48, 92, 72]), None]);
}

#[test]
fn render_flags_override_scene() {
    let fixture = CliFixture::new();
    let report = fixture.run_command("render moving.toml -o out.PNG --size 33x21 --background none --time 9 --json");
    let fields = ["output", "size", "time", "written"].map(|key| parse_json(&report)[key].clone());
    assert_eq!(json!(fields), json!(["out.PNG", [33, 21], 9.0, 1]));
    let image = fixture.read_image("out.PNG");
    assert_eq!((image.dimensions(), image.get_pixel(0, 0)[3], get_center_pixel(&image)), ((33, 21), 0, BLUE));
}

#[test]
fn render_model_file_is_framed() {
    let fixture = create_model_fixture();
    fixture.run_command("render triangle.gltf -o out.png --size 100x100 --shading unlit");
    let [left, top, right, bottom] = find_color_bounds(&fixture.read_image("out.png"), RED).unwrap();
    assert!(left > 0 && top > 0 && right < 100 && bottom < 100 && (bottom - top).max(right - left) > 80);
}

#[test]
fn render_is_identical_across_simd_levels_and_thread_counts() {
    let fixture = CliFixture::new();
    let render_arguments = "render moving.toml --time 0.8 --shading lambert";
    fixture.run_command(&format!("{render_arguments} -o first.png"));
    assert!(fixture.read_image("first.png").pixels().any(|pixel| pixel.0 != BACKGROUND_COLOR));
    for (level, thread_count) in SimdLevel::available().into_iter().zip([1, 2, 3, 7]) {
        fixture.run_command(&format!("--threads {thread_count} {render_arguments} --simd {level} -o other.png"));
        assert!(fixture.read_file("first.png") == fixture.read_file("other.png"), "{level} on {thread_count} threads");
    }
}

#[test]
fn bench_last_frame_matches_render() {
    let fixture = create_model_fixture();
    for (input, last_time) in [("moving.toml", 1.7), ("still.toml", 0.0), ("triangle.gltf", 12.0)] {
        let flags = format!("{input} --size 90x70 --shading lambert");
        let report = parse_json(&fixture.run_command(&format!("bench {flags} --frames 7 -o bench.png --json")));
        assert_eq!(report["last_time"], last_time);
        fixture.run_command(&format!("render {flags} --time {last_time} -o render.png"));
        let image = fixture.read_image("bench.png");
        assert!(image == fixture.read_image("render.png"), "{input}");
        assert!(image.pixels().any(|pixel| pixel != image.get_pixel(0, 0)), "{input}");
    }
}

#[test]
fn bench_report_has_settings_and_statistics() {
    let fixture = CliFixture::new();
    let report = parse_json(&fixture.run_command("bench moving.toml --frames 1 --threads 3 --simd SCALAR --json"));
    let fields = ["frames", "size", "threads", "simd", "triangles_in"].map(|key| &report[key]);
    assert_eq!(json!(fields), json!([1, [160, 120], 3, "scalar", 24]));
    let [fps, median, p99, triangles_drawn] =
        ["fps", "median_ms", "p99_ms", "triangles_drawn"].map(|key| report[key].as_f64().unwrap());
    assert!((fps * median - 1000.0).abs() < 1e-6 && median == p99, "statistics of a single frame must agree: {report}");
    assert!((1.0..24.0).contains(&triangles_drawn), "{report}");
    assert!(report["serial_share"].as_f64().is_some_and(|fraction| 0.0 < fraction && fraction < 1.0), "{report}");

    let text = fixture.run_command("bench still.toml --frames 2");
    let stage_names = report["stages"].as_array().unwrap().iter().map(|entry| entry["name"].as_str().unwrap());
    for substring in
        stage_names.chain([" fps", "99th percentile", "% of a frame", "24 in", SimdLevel::default().name()])
    {
        assert!(text.contains(substring), "{substring} is missing from {text}");
    }
}

#[test]
fn info_reports_counts_and_bounds() {
    let fixture = create_model_fixture();
    let create_expected = |triangle_count, bounds| json!([triangle_count, 0, 0, bounds]);
    let run_info = |input| {
        let report = parse_json(&fixture.run_command(&format!("info {input} --json")));
        json!(["triangles", "points", "lines", "bounds"].map(|key| &report[key]))
    };
    assert_eq!(
        run_info("still.toml"),
        create_expected(24, json!({ "min": [-0.5, -0.5, -1.5], "max": [0.5, 0.5, 1.5] }))
    );
    assert_eq!(
        run_info("triangle.gltf"),
        create_expected(1, json!({ "min": [0.0, 0.0, 7.0], "max": [2.0, 3.0, 7.0] }))
    );
    fixture.write_file("empty.toml", "[render]\nambient = 1");
    assert_eq!(run_info("empty.toml"), create_expected(0, Value::Null));

    fixture.write_file("many.toml", "[[object]]\nshape = 'box'\nsize = 2\n".repeat(84));
    let text = fixture.run_command("info many.toml");
    assert!(
        text.starts_with("triangles  1,008\n") && text.contains("size       2.00000, 2.00000, 2.00000\n"),
        "{text}"
    );
    assert!(text.contains("nodes      84\n") && text.contains("  and 64 more") && text.lines().count() < 40, "{text}");
}

#[test]
fn warnings_go_to_stderr_and_fail_with_strict() {
    let fixture = create_model_fixture();
    std::fs::remove_file(fixture.get_path("texture.png")).unwrap();
    let output = fixture.build_command("info triangle.gltf --json").output().unwrap();
    let warning = String::from_utf8(output.stderr).unwrap();
    assert!(
        output.status.success() && warning.starts_with("warning: ") && warning.contains("texture.png"),
        "{warning}"
    );
    assert_eq!(parse_json(str::from_utf8(&output.stdout).unwrap())["triangles"], 1);
    fixture.assert_failure("info triangle.gltf --strict", 1, &["error: ", "texture.png"]);
    fixture.write_file("empty.toml", "");
    fixture.assert_failure("info empty.toml --strict", 1, &["error: ", "is empty"]);
}

#[test]
fn usage_error_exits_with_2() {
    let fixture = CliFixture::new();
    fixture.assert_failure("", 2, &["Usage"]);
    fixture.assert_failure("render still.toml", 2, &["required"]);
    fixture.assert_failure("render still.toml -o out.png --size 0x10", 2, &["16384"]);
    fixture.assert_failure("render still.toml -o out.png --time nan", 2, &["expected seconds"]);
    fixture.assert_failure("bench still.toml --frames 0", 2, &["--frames"]);
    fixture.assert_failure("info still.toml --threads 0", 2, &["--threads"]);
    fixture.assert_failure("info still.toml --simd mmx", 2, &["avx512"]);
    assert_eq!(fixture.list_file_names(), ["moving.toml", "still.toml"]);
}

#[test]
fn invalid_input_exits_with_1_and_preserves_output() {
    let fixture = CliFixture::new();
    fixture.write_file("out.png", "existing contents");
    fixture.write_file("typo.toml", "[[object]]\nshape = 'box'\npostion = [1, 2, 3]\n");
    fixture.write_file("broken.glb", "glTF");
    for command in ["info", "bench -o out.png", "render -o out.png"] {
        fixture.assert_failure(&format!("{command} missing.toml"), 1, &["error: ", "missing.toml"]);
        fixture.assert_failure(&format!("{command} typo.toml"), 1, &["error: ", "typo.toml:3", "postion = [1, 2, 3]"]);
        fixture.assert_failure(&format!("{command} broken.glb"), 1, &["error: ", "broken.glb"]);
    }
    fixture.assert_failure("info \u{1b}[2J.toml", 1, &[r"\u{1b}[2J.toml"]);
    assert_eq!(fixture.read_file("out.png"), b"existing contents");
}

#[test]
fn unsupported_simd_level_is_named_in_error() {
    let unsupported_level = if cfg!(target_arch = "aarch64") { "avx2" } else { "neon" };
    CliFixture::new().assert_failure(
        &format!("info still.toml --simd {unsupported_level}"),
        1,
        &["cannot run", unsupported_level, "scalar"],
    );
}

#[test]
fn output_path_is_validated_before_input_is_read() {
    let fixture = CliFixture::new();
    std::fs::create_dir(fixture.get_path("directory.png")).unwrap();
    for command in ["render missing.toml", "bench missing.toml"] {
        fixture.assert_failure(&format!("{command} -o nowhere/out.png"), 1, &["no directory nowhere"]);
        fixture.assert_failure(&format!("{command} -o directory.png"), 1, &["it is a directory"]);
        fixture.assert_failure(&format!("{command} -o still.toml"), 1, &["still.toml", ".png"]);
    }
    fixture.assert_failure("bench missing.toml -o -", 1, &[".png"]);
}

#[test]
fn output_over_scene_dependency_is_rejected() {
    let fixture = create_model_fixture();
    fixture.write_file("outer.toml", "[[object]]\nmodel = 'triangle.gltf'");
    let original_texture = fixture.read_file("texture.png");
    fixture.assert_failure("render triangle.gltf -o texture.png", 1, &["texture.png", "read by the scene"]);
    fixture.assert_failure("bench outer.toml -o ./texture.png", 1, &["texture.png", "read by the scene"]);
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink("texture.png", fixture.get_path("link.png")).unwrap();
        fixture.assert_failure("render outer.toml -o link.png", 1, &["link.png", "read by the scene"]);
    }
    assert_eq!(fixture.read_file("texture.png"), original_texture);
}

#[test]
fn closed_stdout_pipe_exits_silently() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let fixture = CliFixture::new();
    let output = fixture.build_command("info still.toml").stdout(writer).output().unwrap();
    assert_eq!((output.status.code(), output.stderr.len()), (Some(0), 0));
}
