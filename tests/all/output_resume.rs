//! `--skip-existing`: which files it keeps, and which it renders again.

use std::fs;

use crate::support::cli_fixture::{BLUE, CliFixture, RED};

const SEQUENCE: &str = "render moving.toml --fps 2 -o {frame}.png --ids id{frame}.png";

#[test]
fn missing_and_damaged_files_are_rendered_again() {
    let fixture = CliFixture::new();
    fixture.run_command(&format!("{SEQUENCE} --time 0..2"));
    let file_names = ["0000.png", "0001.png", "0002.png", "id0000.png"];
    let expected = file_names.map(|name| fixture.read_file(name));
    let mut corrupted = expected[2].clone();
    corrupted[100] ^= 1;
    fixture.write_file("0000.png", "");
    fixture.write_file("0001.png", &expected[1][..100]);
    fixture.write_file("0002.png", corrupted);
    fs::remove_file(fixture.get_path("id0000.png")).unwrap();
    let summary = fixture.run_command(&format!("{SEQUENCE} --time 0..2 --skip-existing"));
    assert_eq!(summary, "wrote 4 files (160x120); 4 files skipped\n");
    assert!(file_names.map(|name| fixture.read_file(name)) == expected);
}

#[test]
fn shards_and_longer_ranges_keep_existing_frames() {
    let fixture = CliFixture::new();
    let resume = |flags: &str| fixture.run_command(&format!("{SEQUENCE} --skip-existing {flags}"));
    assert_eq!(resume("--time 0..2 --shard 2/2 --threads 1"), "wrote 4 files (160x120)\n");
    assert_eq!(resume("--time 0..2"), "wrote 4 files (160x120); 4 files skipped\n");
    assert_eq!(resume("--time 0..3"), "wrote 4 files (160x120); 8 files skipped\n");
    assert_eq!(resume("--time 0..1"), "wrote 0 files (160x120); 4 files skipped\n");
    fixture.assert_failure(&format!("{SEQUENCE} --skip-existing --time 0..1 --size 8x8"), 1, &["0002.png"]);
    assert_eq!(fixture.read_image("0000.png").dimensions(), (160, 120));
}

#[test]
fn changed_settings_and_inputs_are_rendered_again() {
    let fixture = CliFixture::new();
    let write_texture = |color: [u8; 4]| {
        image::RgbaImage::from_pixel(2, 2, color.into()).save(fixture.get_path("texture.png")).unwrap();
    };
    write_texture(RED);
    fixture.write_file("a.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nmtllib a.mtl\nusemtl a\nf 1/1 2/1 3/1");
    fixture.write_file("a.mtl", "newmtl a\nmap_Kd texture.png");
    let common_flags = "--size 16x16 --shading unlit --skip-existing";
    let is_skipped =
        |flags: &str| fixture.run_command(&format!("render a.obj -o a.jpg {common_flags} {flags}")).contains("skipped");
    assert!(!is_skipped("") && is_skipped(""));
    for flags in ["--quality 50", "--up z", "--zoom 2", "--time 1", "--exposure 2", "--format png"] {
        assert!(!is_skipped(flags) && !is_skipped(""), "{flags}");
    }

    let batch = format!("render a.obj still.toml -o out/{{name}}.png {common_flags}");
    assert_eq!(fixture.run_command(&batch), "wrote 2 files\n");
    write_texture(RED);
    assert_eq!(fixture.run_command(&batch), "wrote 0 files; 2 files skipped\n");
    write_texture(BLUE);
    assert_eq!(fixture.run_command(&batch), "wrote 1 file; 1 file skipped\n");
    assert!(fixture.read_image("out/a.png").pixels().any(|pixel| pixel.0 == BLUE));
}
