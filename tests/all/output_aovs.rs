//! AOV files (depth, normals and object ids) and metadata, compared with the scene geometry.

use alberti::math::{DMat4, dvec3};
use alberti::render::{Frame, Renderer, View};
use alberti::scene::Scene;
use alberti::world::World;
use serde_json::{Value, json};

use crate::support::cli_fixture::{BLUE, CliFixture, RED, has_tools};

fn read_gray16_image(fixture: &CliFixture, file_name: &str) -> Vec<u16> {
    image::open(fixture.get_path(file_name)).unwrap().into_luma16().into_raw()
}

fn decode_f32_values(bytes: &[u8]) -> Vec<f32> {
    bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect()
}

#[test]
fn box_face_aovs_have_expected_depth_normal_and_id() {
    if !has_tools(&["ffmpeg"]) {
        return;
    }
    let fixture = CliFixture::new();
    fixture.run_command("render still.toml -o out.png --depth depth.png --normals normals.png --ids ids.png");
    fixture.run_command("render still.toml -o out.png --depth depth.exr --normals normals.exr");
    let coverage: Vec<_> = fixture.read_image("out.png").pixels().map(|pixel| pixel.0 == RED).collect();
    let (depths_mm, ids) = (read_gray16_image(&fixture, "depth.png"), read_gray16_image(&fixture, "ids.png"));
    let depths_m = decode_f32_values(&fixture.decode_with_ffmpeg("depth.exr", "grayf32le"));
    let (normal_image, normal_planes) =
        (fixture.read_image("normals.png"), decode_f32_values(&fixture.decode_with_ffmpeg("normals.exr", "gbrpf32le")));
    assert_eq!(coverage.iter().filter(|&&is_covered| is_covered).count(), 24 * 24);
    for (index, (&is_covered, encoded_normal)) in coverage.iter().zip(normal_image.pixels()).enumerate() {
        assert_eq!((depths_mm[index], ids[index]), if is_covered { (2500, 1) } else { (0, 0) });
        assert!((depths_m[index] - 2.5 * f32::from(is_covered)).abs() < 1e-4);
        let normal = [2, 0, 1].map(|plane| normal_planes[plane * coverage.len() + index]);
        assert!(normal[0].abs() + normal[1].abs() + (normal[2] - f32::from(is_covered)).abs() < 1e-3);
        assert_eq!(
            encoded_normal.0.map(|channel| channel.div_ceil(2)),
            if is_covered { [64, 64, 128, 128] } else { [0, 0, 0, 128] }
        );
    }
}

#[test]
fn depth_outside_png_range_is_rejected() {
    let fixture = CliFixture::new();
    let initial_names = fixture.list_file_names();
    for scale in [30000.0, 0.1] {
        fixture.assert_failure(
            &format!(
                "render still.toml -o out.png --depth depth.png --ids i.exr --metadata m.json --depth-scale {scale}"
            ),
            1,
            &["16-bit PNG", "--depth-scale 10000 "],
        );
    }
    assert_eq!(fixture.list_file_names(), initial_names);
    fixture.run_command("render still.toml -o out.png --depth depth.png --depth-scale 100");
    assert_eq!(read_gray16_image(&fixture, "depth.png").iter().max(), Some(&250));
    assert!(Frame::new(2, 2).unwrap().save_depth(fixture.get_path("none.exr"), 1.0).is_err());
}

#[test]
fn ids_above_16_bits_are_exact_in_exr_and_rejected_in_png() {
    let fixture = CliFixture::new();
    let world = World::new(&Scene::load(fixture.get_path("still.toml")).unwrap());
    let (mut instances, mut frame) = (world.view().instances.to_vec(), Frame::with_aovs(1, 1).unwrap());
    instances.iter_mut().for_each(|instance| instance.object_id += 70_000);
    Renderer::new().render(&View { instances: &instances, settings: &Default::default(), ..world.view() }, &mut frame);
    assert!(frame.save_ids(fixture.get_path("ids.png")).unwrap_err().to_string().contains("70001"));
    frame.save_ids(fixture.get_path("ids.exr")).unwrap();
    // One pixel is stored uncompressed, so the file ends with the scanline index, the byte count and the id.
    assert!(fixture.read_file("ids.exr").ends_with([0, 4, 70_001].map(u32::to_le_bytes).as_flattened()));
}

#[test]
fn metadata_unprojects_pixels_onto_box_surfaces() {
    let fixture = CliFixture::new();
    fixture.run_command(
        "render moving.toml --time 0.7..1.3 --frames 3 --antialias off -o {frame}.png --depth d{frame}.png \
         --ids i{frame}.png --metadata all.json",
    );
    let metadata: Value = serde_json::from_slice(&fixture.read_file("all.json")).unwrap();
    assert_eq!(
        json!([metadata["size"], metadata["depth_scale"], metadata["objects"][1]["id"]]),
        json!([[160, 120], 1000.0, 2])
    );
    for index in 0..3 {
        let frame_metadata = &metadata["frames"][index];
        let rows = serde_json::from_value(frame_metadata["opencv_from_world"].clone()).unwrap();
        let world_from_opencv = DMat4::from_cols_array_2d(&rows).transpose().inverse();
        let [fx, fy, cx, cy] = ["fx", "fy", "cx", "cy"].map(|key| frame_metadata["intrinsics"][key].as_f64().unwrap());
        let [depths, ids] = ["d", "i"].map(|prefix| read_gray16_image(&fixture, &format!("{prefix}000{index}.png")));
        let image = fixture.read_image(&format!("000{index}.png"));
        assert!(ids.contains(&1) && ids.contains(&2));
        for (((x, y, pixel), depth), id) in image.enumerate_pixels().zip(depths).zip(ids) {
            assert_eq!([pixel.0 == RED, pixel.0 == BLUE], [id == 1, id == 2]);
            let ray = dvec3((f64::from(x) - cx) / fx, (f64::from(y) - cy) / fy, 1.0);
            let point = world_from_opencv.transform_point3(ray * f64::from(depth) / 1000.0);
            let center_offset = point - dvec3(0.0, 0.0, if id == 1 { 1.0 } else { -1.0 });
            assert!(id == 0 || (center_offset.abs().max_element() - 0.5).abs() < 0.002, "{point} at {x}, {y}");
        }
    }
}
