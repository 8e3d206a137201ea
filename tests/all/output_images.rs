//! Image and video output, verified with independent decoders, and comparison with a reference image.

use std::io::Cursor;

use alberti::math::Rng;
use alberti::output::{Film, Format};
use alberti::render::Frame;
use image::AnimationDecoder;
use image::codecs::png::PngDecoder;

use crate::support::cli_fixture::{BACKGROUND_COLOR, BLUE, CliFixture, RED, get_center_pixel, has_tools};

fn is_near(actual: &[u8], expected: &[u8], tolerance: u8) -> bool {
    actual.len() == expected.len() && actual.iter().zip(expected).all(|(a, b)| a.abs_diff(*b) <= tolerance)
}

#[test]
fn png_and_webp_round_trip_losslessly() {
    let (fixture, mut rng) = (CliFixture::new(), Rng::new(1));
    for case in 0..40 {
        let mut frame = Frame::new(1 + 3 * case, 1 + case % 23).unwrap();
        // Few distinct values produce ties in the PNG filter, and runs of equal bytes.
        let mask = if case % 4 < 2 { u32::MAX } else { 0x0301_0703 };
        let alpha_bits = if case % 2 == 0 { 0xff00_0000 } else { 0 };
        frame.pixels_mut().fill_with(|| (rng.next_u64() as u32 & mask | alpha_bits).to_le_bytes());
        for file_name in ["out.png", "out.webp"] {
            frame.save(fixture.get_path(file_name)).unwrap();
            assert!(Frame::load(fixture.get_path(file_name)).unwrap() == frame, "{file_name}, case {case}");
        }
    }
}

#[test]
fn jpeg_is_approximate_and_composited_over_white() {
    let fixture = CliFixture::new();
    fixture.run_command("render still.toml -o out.JPG --background none");
    let image = fixture.read_image("out.JPG");
    assert!(is_near(&get_center_pixel(&image), &RED, 4) && is_near(&image.get_pixel(0, 0).0, &[255; 4], 1));
    fixture.run_command("render still.toml -o low_quality.jpeg --background none --quality 10");
    assert!(fixture.read_file("low_quality.jpeg").len() < fixture.read_file("out.JPG").len());
}

#[test]
fn transparent_background_equals_white_in_jpeg_and_mp4() {
    if !has_tools(&["ffmpeg", "ffprobe"]) {
        return;
    }
    let fixture = CliFixture::new();
    fixture.write_file("box.toml", "[[object]]\nshape = 'box'");
    for file_name in ["out.jpg", "out.mp4"] {
        let [transparent, white] = ["none", "white"].map(|background| {
            let flags = format!("--size 48x48 --frames 1 --fog on --background {background}");
            fixture.run_command(&format!("render box.toml -o {file_name} {flags}"));
            fixture.read_file(file_name)
        });
        assert!(transparent == white, "{file_name}");
    }
    let mut command = std::process::Command::new("ffprobe");
    command.args("-v error -of csv=p=0 -show_entries stream=color_space,color_transfer,color_primaries".split(' '));
    let tags = command.arg(fixture.get_path("out.mp4")).output().unwrap().stdout;
    assert_eq!(String::from_utf8_lossy(&tags).trim(), "bt709,iec61966-2-1,bt709");
}

#[test]
fn translucent_black_is_blended_in_linear_space() {
    let (fixture, mut frame) = (CliFixture::new(), Frame::new(8, 8).unwrap());
    frame.pixels_mut().fill([0, 0, 0, 204]);
    // A linear value of 0.2 is 124 in sRGB.
    frame.save(fixture.get_path("out.jpg")).unwrap();
    assert!(is_near(&get_center_pixel(&fixture.read_image("out.jpg")), &[124, 124, 124, 255], 1));
    frame.save(fixture.get_path("out.gif")).unwrap();
    assert_eq!(read_first_gif_frame(&fixture, "out.gif")[..4], [124, 124, 124, 255]);
}

fn read_first_gif_frame(fixture: &CliFixture, file_name: &str) -> Vec<u8> {
    let mut options = gif::DecodeOptions::new();
    options.set_color_output(gif::ColorOutput::RGBA);
    let mut decoder = options.read_info(Cursor::new(fixture.read_file(file_name))).unwrap();
    decoder.read_next_frame().unwrap().unwrap().buffer.to_vec()
}

#[test]
fn transparent_gif_omits_ground_shadow() {
    let fixture = CliFixture::new();
    fixture.write_file("box.toml", "[[object]]\nshape = 'box'");
    let render_arguments = "render box.toml --size 64x64 --frames 1 --time 0 --background none";
    fixture.run_command(&format!("{render_arguments} -o out.gif"));
    fixture.run_command(&format!("{render_arguments} -o out.png --ground-shadow off"));
    let (actual, expected) = (read_first_gif_frame(&fixture, "out.gif"), fixture.read_image("out.png"));
    assert!(actual.chunks(4).map(|pixel| pixel[3] > 0).eq(expected.pixels().map(|pixel| pixel[3] >= 128)));
}

#[test]
fn only_color_png_has_srgb_chunk() {
    let fixture = CliFixture::new();
    fixture.run_command("render still.toml -o rgb.png --depth depth.png --normals normals.png --ids ids.png");
    fixture.run_command("render still.toml -o rgba.png --background none");
    fixture.run_command("render still.toml -o video.apng --frames 1");
    let has_chunk = |file_name| fixture.read_file(file_name).windows(8).any(|bytes| bytes == b"\0\0\0\x01sRGB");
    assert_eq!(["rgb.png", "rgba.png", "video.apng"].map(has_chunk), [true; 3]);
    assert_eq!(["depth.png", "normals.png", "ids.png"].map(has_chunk), [false; 3]);
}

#[test]
fn stdout_output_matches_file_output() {
    if !has_tools(&["ffmpeg"]) {
        return;
    }
    let fixture = CliFixture::new();
    for format in ["png", "webp", "gif", "mp4"] {
        fixture.run_command(&format!("render still.toml --frames 1 -o out.{format}"));
        let output =
            fixture.build_command(&format!("render still.toml --frames 1 -o - --format {format}")).output().unwrap();
        assert!(output.status.success() && output.stdout == fixture.read_file(&format!("out.{format}")), "{format}");
    }
    fixture.assert_failure("render still.toml -o - --json", 2, &["--json"]);
    fixture.assert_failure("render still.toml -o - --turntable", 2, &["one image or one video"]);
}

#[test]
fn apng_and_gif_frames_match_image_sequence() {
    if !has_tools(&["ffmpeg"]) {
        return;
    }
    let fixture = CliFixture::new();
    let render_arguments =
        "render moving.toml --time 0.5..2 --frames 5 --fps 20 --size 61x41 --background none --antialias off";
    fixture.run_command(&format!("{render_arguments} -o {{frame}}.png"));
    let frames: Vec<_> = (0..5).map(|index| fixture.read_image(&format!("000{index}.png"))).collect();
    assert_eq!([get_center_pixel(&frames[0]), get_center_pixel(&frames[4])], [RED, BLUE]);
    for file_name in ["out.apng", "out.gif"] {
        fixture.run_command(&format!("{render_arguments} -o {file_name} --threads 3"));
        let video = fixture.decode_with_ffmpeg(file_name, "rgba");
        let get_visible_color = |pixel: &[u8]| (pixel[3] > 0).then(|| pixel.to_vec());
        assert!(
            video
                .chunks(4)
                .map(get_visible_color)
                .eq(frames.iter().flat_map(|frame| frame.chunks(4)).map(get_visible_color)),
            "{file_name}"
        );
        fixture.run_command(&format!("{render_arguments} -o other-{file_name} --threads 1"));
        assert!(fixture.read_file(file_name) == fixture.read_file(&format!("other-{file_name}")));
    }
    let apng = PngDecoder::new(Cursor::new(fixture.read_file("out.apng"))).unwrap().apng().unwrap();
    let delays: Vec<_> = apng.into_frames().map(|frame| frame.unwrap().delay().numer_denom_ms()).collect();
    assert_eq!(delays, [(50, 1); 5]);
}

#[test]
fn mp4_accepts_odd_size_and_special_file_name() {
    if !has_tools(&["ffmpeg"]) {
        return;
    }
    let fixture = CliFixture::new();
    fixture.run_command("render moving.toml --time 0.5..2 --frames 5 --size 161x121 --output=-y;$(x):%d.mp4");
    let video = fixture.decode_with_ffmpeg("-y;$(x):%d.mp4", "rgba");
    assert_eq!(video.len(), 5 * 162 * 122 * 4);
    let get_pixel = |frame: usize, x: usize, y: usize| &video[((frame * 122 + y) * 162 + x) * 4..][..4];
    assert!(is_near(get_pixel(0, 80, 60), &RED, 8) && is_near(get_pixel(4, 80, 60), &BLUE, 8));
    assert!(is_near(get_pixel(2, 161, 121), &BACKGROUND_COLOR, 4));

    let output =
        fixture.build_command("render still.toml -o out.mp4").env("PATH", fixture.get_path("")).output().unwrap();
    assert!(output.status.code() == Some(1) && String::from_utf8_lossy(&output.stderr).contains("requires ffmpeg"));
    assert_eq!(fixture.list_file_names().len(), 3);
}

#[test]
fn gif_preserves_timing_background_and_gradients() {
    if !has_tools(&["ffmpeg"]) {
        return;
    }
    let (fixture, mut gif_bytes, mut frame) = (CliFixture::new(), Vec::new(), Frame::new(256, 160).unwrap());
    for (index, pixel) in frame.pixels_mut().iter_mut().enumerate() {
        *pixel = if index < 128 * 256 { [index as u8, (index / 256) as u8, 90, 255] } else { BACKGROUND_COLOR };
    }
    let mut video = Film::start(&mut gif_bytes, Format::Gif, frame.size(), 3, 30.0).unwrap();
    (0..3).for_each(|_| video.add_frame(&frame).unwrap());
    assert!(video.add_frame(&Frame::new(1, 1).unwrap()).is_err());
    video.finish().unwrap();
    let mut decoder = gif::Decoder::new(&gif_bytes[..]).unwrap();
    let delays: Vec<_> = std::iter::from_fn(|| decoder.read_next_frame().unwrap().map(|frame| frame.delay)).collect();
    assert_eq!(delays, [3, 4, 3]);

    fixture.write_file("out.gif", &gif_bytes);
    let (actual, expected) = (fixture.decode_with_ffmpeg("out.gif", "rgba"), frame.pixels().as_flattened());
    // The palette's red values are up to 16 levels apart, so the mean over 4×4 pixels is accurate only with dithering.
    let get_red_error = |index: usize| i32::from(actual[4 * index]) - i32::from(expected[4 * index]);
    let sum_block_error = |block: usize| {
        (0..16)
            .map(|offset| get_red_error((block / 64 * 4 + offset / 4) * 256 + block % 64 * 4 + offset % 4))
            .sum::<i32>()
    };
    let mean_error = f64::from((0..64 * 32).map(|block| sum_block_error(block).abs()).sum::<i32>()) / (256.0 * 128.0);
    assert!(mean_error < 1.5 && is_near(&actual[..expected.len()], expected, 24), "{mean_error}");
    assert!(actual[128 * 256 * 4..expected.len()].chunks(4).all(|pixel| pixel == BACKGROUND_COLOR));
}

#[test]
fn reference_mismatch_exits_with_3_and_writes_diff_image() {
    let fixture = CliFixture::new();
    let run_comparison = |flags: &str| {
        let arguments = format!("render still.toml -o out.png --reference golden.png {flags}");
        fixture.build_command(&arguments).output().unwrap().status.code().unwrap()
    };
    assert_eq!(run_comparison(""), 1);
    let mut golden = fixture.read_image("out.png");
    golden.save(fixture.get_path("golden.png")).unwrap();
    assert_eq!((run_comparison(""), fixture.get_path("out.diff.png").exists()), (0, false));

    golden.get_pixel_mut(7, 9)[1] += 3;
    golden.save(fixture.get_path("golden.png")).unwrap();
    assert_eq!(["--tolerance 3", "--allow-pixels 1", "--tolerance 2", ""].map(run_comparison), [0, 0, 3, 3]);
    let diff_image = fixture.read_image("out.diff.png");
    let marked_pixels = diff_image.enumerate_pixels().filter(|(_, _, pixel)| pixel[0] != pixel[2]);
    assert_eq!(marked_pixels.map(|(x, y, _)| (x, y)).collect::<Vec<_>>(), [(7, 9)]);
    assert_eq!(run_comparison("--size 160x121 --allow-pixels 99999"), 3);
    fixture.assert_failure("render still.toml -o ./golden.png --reference golden.png", 1, &["is the reference"]);
}
