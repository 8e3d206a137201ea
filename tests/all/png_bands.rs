//! PNG output, which is compressed in parallel bands.

use alberti::math::Rng;
use alberti::output::Format;
use alberti::render::Frame;

/// Concatenates the IDAT chunks of `file`.
fn read_zlib_stream(file: &[u8]) -> Vec<u8> {
    let (mut stream, mut remaining) = (Vec::new(), &file[8..]);
    while let Some((&length, chunk)) = remaining.split_first_chunk() {
        let length = u32::from_be_bytes(length) as usize;
        if chunk.starts_with(b"IDAT") {
            stream.extend(&chunk[4..4 + length]);
        }
        remaining = &chunk[length + 8..];
    }
    stream
}

#[test]
fn png_any_band_count_round_trips_with_valid_checksum() {
    let mut rng = Rng::new(1);
    // The small images end at every bit alignment.
    for [width, height] in (1..50).map(|width| [width, 9]).chain([[1, 1], [301, 900], [16384, 13]]) {
        let mut frame = Frame::new(width, height).unwrap();
        let alpha_bits = if width % 2 == 1 { 0xff00_0000 } else { 0 };
        for (y, row) in (0..).zip(frame.pixels_mut().chunks_mut(width as usize)) {
            // The lower rows of a large image are incompressible.
            let mask = if y > 9 && y > height / 2 { u32::MAX } else { 0x0103_0107 };
            row.fill_with(|| (rng.next_u64() as u32 & mask | alpha_bits).to_le_bytes());
        }
        let mut file = Vec::new();
        frame.write(&mut file, Format::Png, 90).unwrap();
        let decoded = image::load_from_memory(&file).unwrap().into_rgba8();
        assert!(decoded.as_raw() == frame.pixels().as_flattened(), "{width}x{height}");
        assert!(miniz_oxide::inflate::decompress_to_vec_zlib(&read_zlib_stream(&file)).is_ok(), "{width}x{height}");
    }
}
