//! The validation of single values. A rule is a marker type that a field selects with `as Rule`. The default rule,
//! `()`, requires only that numbers are finite and within [`MAX_NUMBER`].

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use super::{DescError, Goal, MaterialChoice, ModelSource, ObjectRef, Rotation, ShapeSize, TextureSource};
use crate::formats::UpAxis;
use crate::math::{Color, DVec2, DVec3};
use crate::physics::{BodyKind, Locks};
use crate::scene::{ClipChoice, RenderOptions, Switch, TextureFilter};

/// The maximum magnitude of any number in a desc. Its square is well within the range of `f32`.
pub(crate) const MAX_NUMBER: f64 = 1e15;
/// The range of a traversal cost that is not blocked.
pub(crate) const COST_RANGE: RangeInclusive<f64> = 0.1..=1000.0;
/// The smallest positive number. Smaller ones underflow to a subnormal or to zero as an `f32`.
const MIN_POSITIVE: f64 = f32::MIN_POSITIVE as f64;

/// A value that can be validated under the rule `R`. The path of an error is relative to the value.
pub(crate) trait Check<R = ()> {
    fn check(&self) -> Result<(), DescError> {
        Ok(())
    }
}

/// A rule for numbers or vectors.
pub(crate) trait NumericRule {
    /// Completes the message "expected …".
    const EXPECTED: &str;
    /// The range of a number, or of each component of a vector.
    const RANGE: RangeInclusive<f64> = -MAX_NUMBER..=MAX_NUMBER;
    /// Whether one number in TOML sets every component of a vector.
    const ALLOWS_SPLAT: bool = false;

    /// Checks the conditions besides [`NumericRule::RANGE`].
    fn is_valid(_numbers: &[f64]) -> bool {
        true
    }
}

macro_rules! define_rules {
    ($($name:ident: $expected:literal { $($item:item)* })+) => {$(
        #[doc = concat!("Accepts ", $expected, ".")]
        pub(crate) enum $name {}

        impl NumericRule for $name {
            const EXPECTED: &str = $expected;
            $($item)*
        }
    )+};
}

define_rules! {
    Number: "a number" {}
    Positive: "a number greater than 0" { const RANGE: RangeInclusive<f64> = MIN_POSITIVE..=MAX_NUMBER; }
    NonNegative: "a non-negative number" { const RANGE: RangeInclusive<f64> = 0.0..=MAX_NUMBER; }
    Seconds: "a non-negative time in seconds" { const RANGE: RangeInclusive<f64> = 0.0..=MAX_NUMBER; }
    Fraction: "a number in [0, 1]" { const RANGE: RangeInclusive<f64> = 0.0..=1.0; }
    RefractiveIndex: "an index of refraction of at least 1" { const RANGE: RangeInclusive<f64> = 1.0..=MAX_NUMBER; }
    FieldOfView: "degrees in [0.001, 179]" { const RANGE: RangeInclusive<f64> = 0.001..=179.0; }
    Elevation: "degrees in [-90, 90]" { const RANGE: RangeInclusive<f64> = -90.0..=90.0; }
    Zoom: "a factor in [0.01, 1000]" { const RANGE: RangeInclusive<f64> = 0.01..=1000.0; }
    ConeAngle: "degrees in [0, 90]" { const RANGE: RangeInclusive<f64> = 0.0..=90.0; }
    Interval: "two numbers, [min, max]" {}
    Point: "three numbers, [x, y, z]" {}
    PointXz: "two numbers, [x, z]" {}
    Direction: "three numbers, [x, y, z], that are not all 0" {
        fn is_valid(numbers: &[f64]) -> bool {
            has_length(numbers)
        }
    }
    Scale: "one number or three, none of them 0" {
        const ALLOWS_SPLAT: bool = true;
        fn is_valid(numbers: &[f64]) -> bool {
            numbers.iter().all(|number| number.abs() >= MIN_POSITIVE)
        }
    }
    BoxSize: "one length or three, [x, y, z], each greater than 0" {
        const RANGE: RangeInclusive<f64> = Positive::RANGE;
        const ALLOWS_SPLAT: bool = true;
    }
    RectangleSize: "one length or two, [x, z], each greater than 0" {
        const RANGE: RangeInclusive<f64> = Positive::RANGE;
        const ALLOWS_SPLAT: bool = true;
    }
    UvScale: "one number or two, [u, v]" { const ALLOWS_SPLAT: bool = true; }
    Lengths: "one length or a list of lengths, each greater than 0" {
        const RANGE: RangeInclusive<f64> = Positive::RANGE;
    }
    Orientation: "degrees about [x, y, z], or a quaternion [x, y, z, w] that is not all 0" {
        fn is_valid(numbers: &[f64]) -> bool {
            numbers.len() == 3 || has_length(numbers)
        }
    }
}

/// Accepts a traversal cost in [`COST_RANGE`], or infinity, which TOML writes as `"blocked"`.
pub(crate) enum Cost {}

impl Cost {
    pub const MESSAGE: &str = "expected a cost in [0.1, 1000], or \"blocked\"";
}

/// Accepts the up axis of a world: Y or Z.
pub(crate) enum WorldUp {}

/// Accepts the width and height of an image, which TOML writes as `"640x480"`.
pub(crate) enum ImageSize {}

/// Accepts a list that TOML may abbreviate to its only table.
pub(crate) enum OneOrMany {}

/// Accepts a table that TOML may abbreviate to its `name`.
pub(crate) enum NameOrTable {}

/// Accepts an anchor that TOML may abbreviate to its `object` or its `offset`.
pub(crate) enum PointOrObject {}

/// Whether the vector `numbers` can be normalized.
fn has_length(numbers: &[f64]) -> bool {
    numbers.iter().map(|number| number * number).sum::<f64>().sqrt().is_normal()
}

fn check_numbers<R: NumericRule>(numbers: &[f64]) -> Result<(), DescError> {
    if let Some(number) = numbers.iter().find(|number| !Number::RANGE.contains(number)) {
        let message = format!("expected a finite number in [-{MAX_NUMBER:e}, {MAX_NUMBER:e}], got {number:e}");
        return Err(DescError::new("", message));
    }
    match numbers {
        _ if numbers.iter().all(|number| R::RANGE.contains(number)) && R::is_valid(numbers) => Ok(()),
        [number] => Err(DescError::new("", format_args!("expected {}, got {number:?}", R::EXPECTED))),
        _ => Err(DescError::new("", format_args!("expected {}, got {numbers:?}", R::EXPECTED))),
    }
}

/// Implements [`Check`]: `impl<generics> Type as Rule => |value| result`.
macro_rules! impl_check {
    ($(impl[$($generics:tt)*] $type:ty as $rule:ty => |$value:ident| $result:expr;)+) => {$(
        impl<$($generics)*> Check<$rule> for $type {
            fn check(&self) -> Result<(), DescError> {
                let $value = self;
                $result
            }
        }
    )+};
}

impl_check! {
    impl[R: NumericRule] f64 as R => |number| check_numbers::<R>(&[*number]);
    impl[R: NumericRule] [f64; 2] as R => |numbers| check_numbers::<R>(numbers);
    impl[R: NumericRule] DVec2 as R => |vector| check_numbers::<R>(&vector.to_array());
    impl[R: NumericRule] DVec3 as R => |vector| check_numbers::<R>(&vector.to_array());
    impl[R, T: Check<R>] Option<T> as R => |option| option.as_ref().map_or(Ok(()), T::check);
    impl[R, T: Check<R>] Box<T> as R => |boxed| T::check(boxed);
    impl[R, T: Check<R>] Vec<T> as R => |items| {
        items.iter().enumerate().try_for_each(|(index, item)| item.check().map_err(|error| error.in_item("", index)))
    };
    impl[R, T: Check<R>] BTreeMap<String, T> as R => |entries| {
        entries.iter().try_for_each(|(name, value)| value.check().map_err(|error| error.in_entry("", name)))
    };
    impl[] f64 as Cost => |cost| {
        let is_valid = COST_RANGE.contains(cost) || *cost == f64::INFINITY;
        is_valid.ok_or_else(|| DescError::new("", format_args!("{}, got {cost:?}", Cost::MESSAGE)))
    };
    impl[] UpAxis as WorldUp => |axis| {
        (*axis != UpAxis::X).ok_or_else(|| DescError::new("", "`up` must be \"y\" or \"z\", got \"x\""))
    };
    impl[] Rotation as () => |rotation| match rotation {
        Rotation::Degrees(degrees) => check_numbers::<Orientation>(&degrees.to_array()),
        Rotation::Quaternion(quaternion) => check_numbers::<Orientation>(&quaternion.to_array()),
    };
    impl[] ShapeSize as () => |size| match size {
        ShapeSize::Uniform(side) => check_numbers::<Lengths>(&[*side]),
        ShapeSize::Plane(sides) => check_numbers::<Lengths>(&sides.to_array()),
        ShapeSize::Box(sides) => check_numbers::<Lengths>(&sides.to_array()),
    };
    impl[] Goal as () => |goal| match goal {
        Goal::Object(_) => Ok(()),
        Goal::Point(point) => check_numbers::<Point>(&point.to_array()),
    };
    impl[] MaterialChoice as () => |choice| match choice {
        MaterialChoice::Inline(desc) => desc.validate(),
        MaterialChoice::Named(_) | MaterialChoice::Memory(_) | MaterialChoice::Template(_) => Ok(()),
    };
    impl[] super::NodeDesc as NameOrTable => |node| node.validate();
    impl[] super::AnchorDesc as PointOrObject => |anchor| anchor.validate();
    impl[] RenderOptions as () => |options| options.validate();
}

/// Implements [`Check`] for types whose every value is valid.
macro_rules! impl_always_valid {
    ($($type:ty),+) => {$(impl Check for $type {})+};
}

impl_always_valid!(super::ArrowEnds, super::KeyframeInterpolation, super::KeyframeRepeat);
impl_always_valid!(bool, u32, u64, String, Color, [Color; 2], ObjectRef, ModelSource, TextureSource);
impl_always_valid!(BodyKind, Locks, UpAxis, ClipChoice, Switch, TextureFilter);
impl_always_valid!(super::AlphaKind, super::ArcKind, super::CameraRigKind, super::ColliderKind, super::ControllerKind);
impl_always_valid!(super::FlipperSide, super::JointKind, super::LightKind, super::ParticleKind, super::ProjectileShape);
impl_always_valid!(super::CameraConvention, super::ProjectionKind, super::ShapeKind);

/// Fails if the key named `key` is present. `context` completes the message "`key` does not apply to …".
pub(crate) fn reject_key<T>(value: &Option<T>, key: &str, context: &str) -> Result<(), DescError> {
    value.is_none().ok_or_else(|| DescError::new(key, format_args!("`{key}` does not apply to {context}")))
}

/// Calls [`reject_key`] for each listed field of `$desc`, and returns the first error from the enclosing function.
macro_rules! reject_keys {
    ($desc:ident: $($key:ident),+; $context:expr) => {{
        $($crate::scene::desc::rules::reject_key(&$desc.$key, stringify!($key), $context)?;)+
    }};
}
pub(crate) use reject_keys;

/// Fails if the key named `key` is present and, as an `f32`, outside `range`.
pub(crate) fn check_range(value: Option<f64>, key: &str, range: RangeInclusive<f32>) -> Result<(), DescError> {
    let Some(number) = value.map(|number| number as f32).filter(|number| !range.contains(number)) else {
        return Ok(());
    };
    Err(DescError::new(key, format_args!("`{key}` must be in [{}, {}], got {number}", range.start(), range.end())))
}

/// Fails if the interval named `key` is present and, in `f32`, has its maximum first.
pub(crate) fn check_order(interval: Option<[f64; 2]>, key: &str) -> Result<(), DescError> {
    match interval.map(|bounds| bounds.map(|bound| bound as f32)) {
        Some([min, max]) if min > max => {
            Err(DescError::new(key, format_args!("`{key}` must be [min, max] with min <= max, got [{min}, {max}]")))
        }
        _ => Ok(()),
    }
}
