//! 2D drawing, compared with analytic areas and centroids.

use std::f32::consts::{FRAC_PI_2, PI};

use alberti::math::{Color, Vec2, vec2, vec3};
use alberti::model::Sprite;
use alberti::render::{Camera, Frame, Lens};

const WHITE: Color = Color::rgb(255, 255, 255);

/// Returns the area in pixels and the centroid of what `draw` draws in white on black.
fn measure_coverage(draw: impl FnOnce(&mut Frame)) -> (f32, Vec2) {
    let mut frame = Frame::new(100, 80).unwrap();
    frame.clear(Color::rgb(0, 0, 0));
    draw(&mut frame);
    let samples = (0..8000).map(|index| {
        (f32::from(frame.pixels()[index][0]) / 255.0, vec2((index % 100) as f32, (index / 100) as f32) + 0.5)
    });
    let (area, moment) =
        samples.fold((0.0, Vec2::ZERO), |sum, (coverage, position)| (sum.0 + coverage, sum.1 + position * coverage));
    (area, moment / area)
}

#[test]
fn shapes_have_analytic_area_and_centroid() {
    for ((area, centroid), expected_area, expected_centroid) in [
        (
            measure_coverage(|frame| frame.rectangle(vec2(10.25, 20.0), vec2(30.5, 10.0), WHITE)),
            305.0,
            vec2(25.5, 25.0),
        ),
        (
            measure_coverage(|frame| frame.rectangle(vec2(90.0, -70.0), vec2(1e9, 80.0), Color([255, 255, 255, 51]))),
            20.0,
            vec2(95.0, 5.0),
        ),
        (measure_coverage(|frame| frame.circle(vec2(40.3, 30.0), 12.0, WHITE)), 144.0 * PI, vec2(40.3, 30.0)),
        (
            measure_coverage(|frame| frame.line(vec2(10.0, 70.0), vec2(70.0, 25.0), 4.0, WHITE)),
            300.0 + 4.0 * PI,
            vec2(40.0, 47.5),
        ),
        (measure_coverage(|frame| frame.line(vec2(-1e4, 9.0), vec2(1e4, 9.0), 0.5, WHITE)), 50.0, vec2(50.0, 9.0)),
    ] {
        assert!(
            (area / expected_area - 1.0).abs() < 0.01 && centroid.distance(expected_centroid) < 0.05,
            "{area} at {centroid}, expected {expected_area} at {expected_centroid}"
        );
    }
}

#[test]
fn sprite_rotates_clockwise_and_alpha_blends() {
    // The left half of the sprite is transparent.
    let sprite =
        Sprite::new([8, 4], (0..32).map(|index| if index % 8 < 4 { [255, 0, 0, 0] } else { WHITE.0 }).collect())
            .unwrap();
    for (scale, angle, offset) in
        [(1.0, 0.0, vec2(2.0, 0.0)), (1.0, FRAC_PI_2, vec2(0.0, 2.0)), (3.0, PI, vec2(-6.0, 0.0))]
    {
        let (area, centroid) = measure_coverage(|frame| frame.sprite(&sprite, vec2(50.0, 40.0), scale, angle));
        assert!(
            (area / (16.0 * scale * scale) - 1.0).abs() < 0.02 && centroid.distance(vec2(50.0, 40.0) + offset) < 0.05,
            "{area} at {centroid}"
        );
    }
    assert!(Sprite::new([2, 2], vec![WHITE.0]).is_none());
}

#[test]
fn text_fits_measured_bounds_and_scales_with_height() {
    let areas = [16.0, 23.0, 32.0].map(|height| {
        let (top_left, size) = (vec2(5.0, 3.0), Frame::measure_text("Hé\n世g", height));
        let (area, _) = measure_coverage(|frame| frame.text("Hé\n世g", top_left, height, WHITE));
        let (area_outside_bounds, _) = measure_coverage(|frame| {
            frame.text("Hé\n世g", top_left, height, WHITE);
            frame.rectangle(top_left, size + 1.0, Color::rgb(0, 0, 0));
        });
        assert!(area_outside_bounds < 0.5 && size.y == 2.0 * height);
        area / (height * height)
    });
    assert!(areas.iter().all(|area| (area / areas[0] - 1.0).abs() < 0.25 && *area > 0.2), "{areas:?}");
}

#[test]
fn non_finite_or_huge_coordinates_draw_nothing() {
    let sprite = Sprite::new([1, 1], vec![WHITE.0]).unwrap();
    for position in [Vec2::NAN, Vec2::INFINITY, Vec2::splat(-1e30), Vec2::splat(1e30)] {
        let (area, _) = measure_coverage(|frame| {
            frame.rectangle(position, Vec2::ONE, WHITE);
            frame.circle(position, 3.0, WHITE);
            frame.text("a", position, 16.0, WHITE);
            frame.sprite(&sprite, position, 1.0, 0.0);
            frame.sprite(&sprite, Vec2::ONE, 0.0, f32::NAN);
        });
        assert_eq!(area, 0.0);
    }
}

#[test]
fn camera_ray_projects_to_same_pixel() {
    let camera =
        Camera { lens_shift: vec2(0.1, -0.05), ..Camera::looking_at(vec3(3.0, 4.0, 5.0), vec3(0.0, 1.0, 0.0)) };
    for camera in [camera, Camera { lens: Lens::Orthographic { height: 7.0 }, far: 100.0, ..camera }] {
        let (pixel, size) = (vec2(37.0, 211.5), [320, 240]);
        assert!(camera.project(camera.ray(pixel, size).at(9.0), size).unwrap().distance(pixel) < 0.01);
    }
}
