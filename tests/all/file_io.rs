//! Reading text and textures, atomic writes, saving images, and their error messages.

use std::{fs, io};

use alberti::Error;
use alberti::formats::{load_texture, read_text, write_atomically};
use alberti::model::ColorSpace;
use alberti::render::Frame;
use tempfile::tempdir;

#[test]
fn error_display_escapes_control_characters() {
    let error = Error::invalid_data("no \u{1b}[2J\u{202e}").in_file("a\nb.gltf").at("nodes[1]");
    assert_eq!(error.to_string(), r"a\nb.gltf: nodes[1]: no \u{1b}[2J\u{202e}");
    assert_eq!(Error::preformatted(alberti::ErrorKind::InvalidData, "one\n\u{7}two").to_string(), "one\n\\u{7}two");
}

#[test]
fn read_text_decodes_every_byte_order_mark() {
    let directory = tempdir().unwrap();
    let path = directory.path().join("text");
    let utf16 = "\u{feff}é".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in ["é".into(), "\u{feff}é".into(), utf16] {
        fs::write::<_, Vec<u8>>(&path, bytes).unwrap();
        assert_eq!(read_text(&path).unwrap(), "é");
    }
    assert!(read_text(directory.path()).unwrap_err().to_string().contains("the path is a directory"));
}

#[test]
fn write_atomically_failure_keeps_original_and_removes_temp_file() {
    let directory = tempdir().unwrap();
    let path = directory.path().join("out");
    fs::write(&path, "old").unwrap();
    let result = write_atomically(&path, |writer| writer.write_all(&[0; 100_000]).and(Err(io::Error::other("full"))));
    assert!(result.unwrap_err().to_string().ends_with("out: cannot be written: full"));
    assert_eq!(fs::read(&path).unwrap(), b"old");
    assert_eq!(fs::read_dir(&directory).unwrap().count(), 1);

    let error = write_atomically(directory.path().join("absent/out"), |_| Ok(())).unwrap_err();
    assert!(error.to_string().ends_with("absent does not exist"), "{error}");
}

#[cfg(unix)]
#[test]
fn write_atomically_preserves_symlink_and_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let directory = tempdir().unwrap();
    let [link, target, regular_file] = ["link", "target", "regular"].map(|name| directory.path().join(name));
    let get_mode = |path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    symlink("target", &link).unwrap();
    fs::write(&regular_file, "").unwrap();

    write_atomically(&link, |writer| writer.write_all(b"first")).unwrap();
    assert_eq!(get_mode(&target), get_mode(&regular_file));
    fs::set_permissions(&target, PermissionsExt::from_mode(0o640)).unwrap();
    write_atomically(&link, |writer| writer.write_all(b"second")).unwrap();
    assert_eq!((fs::read(&target).unwrap(), get_mode(&target), link.is_symlink()), (b"second".into(), 0o640, true));
}

#[test]
fn save_png_is_lossless_and_omits_opaque_alpha() {
    let directory = tempdir().unwrap();
    let path = directory.path().join("out.PNG");
    for alpha in [255, 7] {
        let mut frame = Frame::new(1, 2).unwrap();
        frame.pixels_mut().copy_from_slice(&[[1, 2, 3, 255], [4, 5, 6, alpha]]);
        frame.save(&path).unwrap();
        let decoded = image::open(&path).unwrap();
        assert_eq!(decoded.color().has_alpha(), alpha != 255);
        assert_eq!(decoded.to_rgba8().as_raw(), frame.pixels().as_flattened());
        assert_eq!(load_texture(&path, ColorSpace::Srgb).unwrap().size(), [1, 2]);
        assert!(frame.save(directory.path().join("out.tiff")).is_err());
    }
}

#[test]
fn load_texture_truncated_jpeg_returns_error() {
    let directory = tempdir().unwrap();
    let path = directory.path().join("a.jpg");
    image::RgbImage::from_fn(64, 64, |x, y| image::Rgb([(x * y) as u8; 3])).save(&path).unwrap();
    let bytes = fs::read(&path).unwrap();
    fs::write(&path, [&bytes[..], b"padding"].concat()).unwrap();
    assert_eq!(load_texture(&path, ColorSpace::Srgb).unwrap().size(), [64, 64]);
    fs::write(&path, &bytes[..bytes.len() - 100]).unwrap();
    assert!(load_texture(&path, ColorSpace::Srgb).unwrap_err().to_string().ends_with("the JPEG data is truncated"));
}
