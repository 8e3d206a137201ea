//! Loading STL and PLY, with one rectangle in many encodings.

use alberti::Result;
use alberti::formats::{LoadOptions, LoadedModel, UpAxis, load_model};
use alberti::math::{DVec3, Rng, dvec3};

use crate::support::cli_fixture::{BLUE, CliFixture, RED, get_center_pixel};
use crate::support::gltf_builder::encode_solid_image;

const POSITIONS: [[f32; 3]; 4] = [[0.0, 0.0, 0.0], [3.0, 0.0, 0.0], [3.0, 2.0, 0.0], [0.0, 2.0, 0.0]];
const ASCII_STL: &str = "solid a b\nfacet normal 0 0 0\nouter loop\nvertex 0 0 0\nvertex 3 0 0\nvertex 3 2 0\nendloop\n\
    endfacet\nfacet\nouter loop\nvertex 0 0 0\nvertex 3e0 2 0\nvertex 0 2 0\nendloop\nendfacet\nendsolid";
const ASCII_PLY: &str = "ply\nformat ascii 1.0\nelement vertex 4\nproperty double x\nproperty double y\n\
    property double z\nelement face 1\nproperty list uchar int vertex_indices\nend_header\n\
    0 0 0\n3 0 0\n3 2 0\n0 2 0\n4 0 1 2 3";

fn encode_binary_stl(comment: &str, attribute: u16) -> Vec<u8> {
    let mut bytes = [format!("{comment:80}").as_bytes(), &2_u32.to_le_bytes()].concat();
    for triangle in [[0, 0, 1, 2], [0, 0, 2, 3]] {
        bytes.extend(triangle.iter().flat_map(|&index| POSITIONS[index]).flat_map(f32::to_le_bytes));
        bytes.extend(attribute.to_le_bytes());
    }
    bytes
}

fn encode_binary_ply(format_name: &str, encode: fn(f64) -> [u8; 8]) -> Vec<u8> {
    let header = &ASCII_PLY[..ASCII_PLY.find("0 0 0").unwrap()];
    let mut bytes = header.replace("ascii", format_name).replace(" int ", " char ").into_bytes();
    bytes.extend(POSITIONS.as_flattened().iter().flat_map(|&value| encode(value.into())));
    bytes.extend([4, 0, 1, 2, 3]);
    bytes
}

fn make_canonical_files() -> [(&'static str, Vec<u8>); 5] {
    [
        ("a.stl", ASCII_STL.into()),
        ("a.STL", encode_binary_stl("solid, though binary", 0)),
        ("a.ply", ASCII_PLY.into()),
        ("a.ply", encode_binary_ply("binary_little_endian", f64::to_le_bytes)),
        ("a.ply", encode_binary_ply("binary_big_endian", f64::to_be_bytes)),
    ]
}

fn load_strict(fixture: &CliFixture, name: &str, bytes: impl AsRef<[u8]>) -> Result<LoadedModel> {
    fixture.write_file(name, bytes);
    load_model(fixture.get_path(name), &LoadOptions { strict: true, ..LoadOptions::default() })
}

#[test]
fn encoding_variants_give_same_rectangle() {
    let mut files = make_canonical_files().to_vec();
    for (name, text) in [("a.stl", ASCII_STL), ("a.ply", ASCII_PLY)] {
        files.extend(["\r\n", "\r", " \t\n\n"].map(|line_ending| (name, text.replace('\n', line_ending).into())));
        files.push((name, format!("\u{feff}{}\x1a", text.to_uppercase() + "\n").into()));
        files.push((name, format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()));
    }
    files.extend([
        ("a.stl", ASCII_STL.replace('\n', " ").into()),
        ("a.stl", ASCII_STL.replace("normal 0", "normal -1.#IND").replace("end", "end ").into()),
        ("a.stl", ASCII_STL.replace("endfacet\nfacet", "endfacet\nendsolid\nsolid\nfacet").into()),
        ("a.ply", ASCII_PLY.replace("face", "tristrips").replace("4 0 1 2 3", "5\n0\n1\n3\n2\n-1").into()),
        ("a.ply", ASCII_PLY.replace(" x\n", " x\0\0\n").into()),
        ("a.ply", ASCII_PLY.replace("end_header", "element nothing 999999999999\nend_header").into()),
    ]);
    let fixture = CliFixture::new();
    for (name, bytes) in files {
        let LoadedModel { model, up, .. } = load_strict(&fixture, name, bytes).unwrap();
        assert_eq!(up, if name == "a.ply" { UpAxis::Y } else { UpAxis::Z });
        let bounds = model.bounds();
        assert_eq!((model.counts().triangles, bounds.min, bounds.max), (2, DVec3::ZERO, dvec3(3.0, 2.0, 0.0)));
    }
}

#[test]
fn ply_edges_load_as_lines() {
    let edges = ASCII_PLY.replace("face 1", "edge 2").replace("4 0 1 2 3", "0 1\n1 2");
    let edges = edges.replace("list uchar int vertex_indices", "int vertex1\nproperty int vertex2");
    let counts = load_strict(&CliFixture::new(), "a.ply", &edges).unwrap().model.counts();
    assert_eq!((counts.triangles, counts.lines, counts.points), (0, 2, 0));
    let message = load_strict(&CliFixture::new(), "a.ply", edges.replace("\n1 2", "\n1 4")).unwrap_err().to_string();
    assert!(message.contains("line 16: `edge` 2 of 2: index 4 is out of range"), "{message}");
}

#[test]
fn ply_triangles_and_polygons_load_in_any_order() {
    let fixture = CliFixture::new();
    let header = ASCII_PLY[..ASCII_PLY.find("0 0 0").unwrap()].replace("face 1", "face 3");
    let text = ASCII_PLY.replace("face 1", "face 3").replace("4 0 1 2 3", "3 0 1 2\n4 0 1 2 3\n3 0 2 3");
    let encode_binary = |last_index: i32| {
        let mut bytes = header.replace("ascii", "binary_big_endian").replace("double", "float").into_bytes();
        bytes.extend(POSITIONS.as_flattened().iter().flat_map(|value| value.to_be_bytes()));
        for face in [&[0, 1, 2][..], &[0, 2, last_index], &[0, 1, 2, 3]] {
            bytes.push(face.len() as u8);
            bytes.extend(face.iter().flat_map(|index| index.to_be_bytes()));
        }
        bytes
    };
    for bytes in [text.into(), encode_binary(3)] {
        assert_eq!(load_strict(&fixture, "a.ply", bytes).unwrap().model.counts().triangles, 4);
    }
    let message = load_strict(&fixture, "a.ply", encode_binary(-1)).unwrap_err().to_string();
    assert!(message.contains("`face` 2 of 3: index -1 is out of range"), "{message}");
}

#[test]
fn ply_large_coordinates_keep_precision() {
    let translated = ASCII_PLY.replace(" 0 0\n", " 5403000 0\n").replace(" 2 0\n", " 5403000.2 0\n");
    let size = load_strict(&CliFixture::new(), "a.ply", translated).unwrap().model.bounds().size();
    assert!(size.abs_diff_eq(dvec3(3.0, 0.2, 0.0), 1e-7), "{size}");
}

#[test]
fn colors_of_every_scalar_type_are_rendered() {
    let fixture = CliFixture::new();
    let render_center_pixel = |name: &str, bytes: Vec<u8>| {
        fixture.write_file(name, bytes);
        fixture.run_command(&format!("render {name} --shading unlit --size 32x32 -o a.png"));
        get_center_pixel(&fixture.read_image("a.png"))
    };
    for (scalar_type, max_value) in [("uchar", 255), ("float", 1), ("float", 255), ("ushort", 65535)] {
        let channels = ["red", "green", "blue"].map(|name| format!("property {scalar_type} {name}\n")).concat();
        let face_colored =
            ASCII_PLY.replace("end_header", &format!("{channels}end_header")) + &format!(" 0 0 {max_value}");
        assert_eq!(render_center_pixel("a.ply", face_colored.into()), BLUE);
        let vertex_colored = ASCII_PLY.replace("element face", &format!("{channels}element face"));
        assert_eq!(
            render_center_pixel("a.ply", vertex_colored.replace(" 0\n", &format!(" 0 {max_value} 0 0\n")).into()),
            RED
        );
    }
    assert_eq!(render_center_pixel("a.stl", encode_binary_stl("", 0x801f)), BLUE);
    assert_eq!(render_center_pixel("a.stl", encode_binary_stl("COLOR=abcd", 0x001f)), RED);
}

#[test]
fn ply_total_texture_memory_is_checked_before_decoding() {
    let fixture = CliFixture::new();
    let mut webp = encode_solid_image([9, 9, 9, 255], image::ImageFormat::WebP);
    // A lossless WebP header stores width - 1 and height - 1 in 14 bits each.
    webp[21..25].copy_from_slice(&(16000_u32 << 14 | 16000).to_le_bytes());
    let (mut declarations, mut faces) =
        ("property list uchar float texcoord\nproperty int texnumber\n".to_owned(), String::new());
    for index in 0..30 {
        fixture.write_file(&format!("{index}.webp"), &webp);
        declarations += &format!("comment TextureFile {index}.webp\n");
        faces += &format!("3 0 1 2 6 0 0 1 0 0 1 {index}\n");
    }
    let text = ASCII_PLY.replace("face 1", "face 30").replace("4 0 1 2 3", &faces);
    let message =
        load_strict(&fixture, "a.ply", text.replace("end_header", &(declarations + "end_header"))).unwrap_err();
    assert!(message.to_string().contains("more memory than the limit"), "{message}");
}

#[test]
fn malformed_file_error_has_line_and_element() {
    let fixture = CliFixture::new();
    for (name, text, expected) in [
        ("a.stl", ASCII_STL.replace("3e0", "nan"), "line 12: values are not finite"),
        ("a.stl", ASCII_STL.replace("\nendsolid", ""), "line 15: `endsolid` is missing"),
        ("a.ply", ASCII_PLY.replace("3 2 0", "3 inf 0"), "`vertex` 3: values are not finite"),
        ("a.ply", ASCII_PLY.replace("1 2 3", "1 2 4"), "line 14: `face` 1 of 1: index 4 is out of range"),
        ("a.ply", ASCII_PLY.replace("vertex 4", "vertex 4000000000"), "line 3: the file is truncated"),
    ] {
        let message = load_strict(&fixture, name, text).unwrap_err().to_string();
        assert!(message.contains(&format!("{name}: {expected}")), "{message}");
    }
}

#[test]
fn truncated_files_return_error_and_mutated_files_never_panic() {
    let (fixture, mut rng) = (CliFixture::new(), Rng::new(3));
    for (name, bytes) in make_canonical_files() {
        for length in 0..bytes.len() {
            assert!(load_strict(&fixture, name, &bytes[..length]).is_err(), "{name} cut to {length} bytes");
        }
        for _ in 0..500 {
            let mut mutant = bytes.clone();
            for _ in 0..=rng.next_index(3) {
                mutant[rng.next_index(bytes.len())] =
                    [rng.next_u64() as u8, b"0139-e. \n"[rng.next_index(9)]][rng.next_index(2)];
            }
            if let Ok(LoadedModel { model, .. }) = load_strict(&fixture, name, mutant) {
                assert!(model.bounds().is_empty() || model.bounds().size().is_finite());
            }
        }
    }
}
