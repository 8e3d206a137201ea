//! Builds the instances of projectiles (meshes) and particles (camera-facing billboards).

use std::f32::consts::TAU;
use std::sync::Arc;

use alberti_asset::MeshletBuilder;

use crate::archive::Archive;
use crate::math::{Affine3, Polar, Quat, Rng, Vec2, Vec3, Vec4, vec2, vec3};
use crate::model::{AlphaMode, ColorSpace, Material, Mesh, MeshData, Shape, Texture, TextureBinding, WrapMode};
use crate::physics::Particle;
use crate::render::{Camera, Instance, Lens};
use crate::scene::{ParticleKind, ProjectileShape};
use crate::world::State;

/// The minimum rendered radius of a projectile, in meters.
const MIN_PROJECTILE_RADIUS: f32 = 0.01;
/// The distance from the camera, in projectile radii, within which a launcher's projectile is culled.
const NEAR_CULL_RADII: f32 = 10.0;
/// The length of an arrow, in projectile radii.
const ARROW_LENGTH_RADII: f32 = 50.0;
/// The exposure time of a spark's motion blur.
const SHUTTER_SECONDS: f32 = 0.03;
/// The minimum rendered width of a spark.
const MIN_SPARK_PIXELS: f32 = 2.5;
/// The fraction of its lifetime over which a gas particle fades in.
const FADE_IN_FRACTION: f32 = 0.03;
const QUAD_VERTICES: [Vec2; 4] = [vec2(-1.0, -1.0), vec2(1.0, -1.0), vec2(1.0, 1.0), vec2(-1.0, 1.0)];

/// The meshes and materials of projectiles and particles.
#[derive(Clone, Debug, Archive)]
pub(in crate::world) struct ParticleRenderer {
    sphere_mesh: Arc<Mesh>,
    /// The material and rendered radius of each of the scene's projectiles.
    projectile_styles: Vec<(Arc<Material>, f32)>,
    arrow_mesh: Arc<Mesh>,
    billboard_material: Arc<Material>,
}

/// The buffers that one frame's billboards leave for the next.
#[derive(Default)]
pub(super) struct BillboardBuffers {
    data: MeshData,
    meshlets: MeshletBuilder,
    mesh: Option<Arc<Mesh>>,
}

impl ParticleRenderer {
    /// Returns `None` if `state` has no projectiles, launchers or emitters.
    pub fn new(state: &State) -> Option<Self> {
        let has_launcher = state.players.iter().any(|player| player.launcher.is_some());
        (!state.setup.projectiles.is_empty() || !state.emitters.is_empty() || has_launcher).then(|| {
            let styles = state.setup.projectiles.iter().map(|projectile| {
                let radius = projectile.initial_set.kind().radius.max(MIN_PROJECTILE_RADIUS);
                (projectile.material.clone(), radius)
            });
            let [sphere_mesh, arrow_mesh] =
                [Shape::Sphere { radius: 1.0 }, Shape::Box { size: vec3(1.5, 1.5, ARROW_LENGTH_RADII) }]
                    .map(|shape| Arc::new(shape.mesh().expect("a shape is a valid mesh")));
            let billboard_material = Arc::new(create_billboard_material());
            Self { sphere_mesh, arrow_mesh, projectile_styles: styles.collect(), billboard_material }
        })
    }

    /// Appends the projectiles and the particles at `step_fraction` of the last step, for a camera and its image size.
    pub fn append_instances(
        &self,
        state: &State,
        step_fraction: f32,
        (camera, size): (Camera, [u32; 2]),
        buffers: &mut BillboardBuffers,
        instances: &mut Vec<Instance>,
    ) {
        instances.extend(self.build_scene_projectiles(state, step_fraction));
        self.append_launcher_projectiles(state, step_fraction, camera.position, instances);
        instances.extend(self.build_billboards(state, step_fraction, &camera, size, buffers));
    }

    /// Builds the instances of the scene's projectiles at `step_fraction` of the last step.
    fn build_scene_projectiles(&self, state: &State, step_fraction: f32) -> impl Iterator<Item = Instance> {
        state.projectiles.iter().filter_map(move |projectile| {
            let ((material, radius), position) =
                (&self.projectile_styles[projectile.index], projectile.interpolate_position(step_fraction)?);
            let transform = Affine3::from_scale_rotation_translation(Vec3::splat(*radius), Quat::IDENTITY, position);
            Some(Instance { object_id: 0, ..Instance::new(self.sphere_mesh.clone(), material.clone(), transform) })
        })
    }

    /// Appends the instances of the launchers' projectiles at `step_fraction` of the last step, and of their stuck
    /// arrows. A projectile next to `camera_position` would cover the image, and is culled.
    fn append_launcher_projectiles(
        &self,
        state: &State,
        step_fraction: f32,
        camera_position: Vec3,
        instances: &mut Vec<Instance>,
    ) {
        let rewind_seconds = (1.0 - step_fraction) * state.setup.dt as f32;
        let players = state.players.iter().zip(&state.player_states);
        let launchers = players.filter_map(|(player, state)| Some((player.launcher.as_ref()?, &state.weapons)));
        for (launcher, weapons) in launchers {
            let material = &launcher.material;
            let (radius, is_arrow) = (
                launcher.projectiles.kind().radius.max(MIN_PROJECTILE_RADIUS),
                launcher.shape == ProjectileShape::Arrow,
            );
            let (mesh, length) =
                if is_arrow { (&self.arrow_mesh, ARROW_LENGTH_RADII * radius) } else { (&self.sphere_mesh, 0.0) };
            let in_flight = weapons.projectiles.iter().flat_map(|set| set.iter());
            let in_flight = in_flight
                .map(|projectile| (projectile.position - projectile.velocity * rewind_seconds, projectile.velocity));
            let stuck =
                weapons.static_impacts.iter().filter(|hit| is_arrow && state.simulation().get(hit.body).is_some());
            for (tip, velocity) in in_flight.chain(stuck.map(|hit| (hit.point, hit.velocity))) {
                let direction = velocity.normalize_or(Vec3::NEG_Y);
                if (tip - direction * length).distance(camera_position) > NEAR_CULL_RADII * radius + length {
                    let (basis, center) = (state.upright_basis(), tip - direction * (0.5 * length));
                    let rotation = basis.orient_rotation(Camera::look_rotation(basis.to_upright(direction)));
                    let transform = Affine3::from_scale_rotation_translation(Vec3::splat(radius), rotation, center);
                    instances
                        .push(Instance { object_id: 0, ..Instance::new(mesh.clone(), material.clone(), transform) });
                }
            }
        }
    }

    /// Builds a billboard for every particle at `step_fraction` of the last step. All billboards share one mesh,
    /// because triangles are blended in depth order only within a mesh.
    fn build_billboards(
        &self,
        state: &State,
        step_fraction: f32,
        camera: &Camera,
        image_size: [u32; 2],
        BillboardBuffers { data, meshlets, mesh }: &mut BillboardBuffers,
    ) -> Option<Instance> {
        let (mut builder, rewind_seconds) =
            (BillboardBuilder::new(camera, image_size, data), (1.0 - step_fraction) * state.setup.dt as f32);
        for (emitter, particles) in state.emitters.iter().zip(state.particles()) {
            let [start_color, end_color] = emitter.colors.map(|color| color.to_linear());
            for mut particle in particles.iter() {
                let age_seconds = particle.age * particles.emitter().particle.lifetime - rewind_seconds;
                particle.position -= particle.velocity * rewind_seconds;
                let color = start_color.lerp(end_color, particle.age) * Vec3::ONE.extend(particle.opacity);
                match emitter.kind {
                    _ if age_seconds < 0.0 => {}
                    ParticleKind::Sparks => builder.add_spark(&particle, age_seconds, color),
                    ParticleKind::Gas => builder.add_gas_particle(&particle, color),
                }
            }
        }
        (!data.indices.is_empty()).then_some(())?;
        match mesh.as_mut().and_then(Arc::get_mut) {
            Some(mesh) => mesh.rebuild(data, meshlets).ok()?,
            None => *mesh = Some(Arc::new(Mesh::new(data).ok()?.with_full_detail())),
        }
        Some(Instance {
            object_id: 0,
            ..Instance::new(mesh.clone()?, self.billboard_material.clone(), Affine3::IDENTITY)
        })
    }
}

/// Accumulates quads that are parallel to a camera's image plane.
struct BillboardBuilder<'a> {
    camera: &'a Camera,
    /// Pixels per meter at a depth of 1 m.
    focal_length: f32,
    mesh: &'a mut MeshData,
}

impl<'a> BillboardBuilder<'a> {
    fn new(camera: &'a Camera, image_size: [u32; 2], mesh: &'a mut MeshData) -> Self {
        mesh.positions.clear();
        mesh.uvs[0].clear();
        mesh.colors.clear();
        mesh.indices.clear();
        Self { camera, focal_length: camera.intrinsics(image_size).focal_length.y, mesh }
    }

    /// Adds a rotating ellipse that is brighter at the top. Its angle, angular velocity and brightness are randomized
    /// per particle, so that overlapping particles look like billowing smoke.
    fn add_gas_particle(&mut self, particle: &Particle, color: Vec4) {
        let mut rng = Rng::new(particle.id);
        let angle = rng.next_in_range(0.0..TAU) + rng.next_in_range(-2.0..2.0) * particle.age;
        let (half_axis, brightness) =
            (Polar { length: 0.5 * particle.size, angle }.to_vector(), rng.next_in_range(0.6..1.0));
        let color = color * Vec3::splat(brightness).extend((particle.age / FADE_IN_FRACTION).min(1.0));
        self.add_quad(particle.position, [half_axis * 1.15, half_axis.perp() * 0.85], |offset| {
            color * Vec3::splat(0.9 + 0.7 * offset.y / particle.size.max(1e-9)).extend(1.0)
        });
    }

    /// Adds a velocity-stretched quad over the path of the last [`SHUTTER_SECONDS`], or of `age_seconds` if shorter.
    fn add_spark(&mut self, particle: &Particle, age_seconds: f32, color: Vec4) {
        let (camera_from_world, trail) =
            (self.camera.rotation.conjugate(), particle.velocity * SHUTTER_SECONDS.min(age_seconds));
        let depth = match self.camera.lens {
            Lens::Perspective { .. } => -(camera_from_world * (particle.position - self.camera.position)).z,
            Lens::Orthographic { .. } => 1.0,
        };
        let (view_trail, width) =
            ((camera_from_world * trail).truncate(), particle.size.max(MIN_SPARK_PIXELS * depth / self.focal_length));
        let half_axis = view_trail.normalize_or(Vec2::X) * 0.5 * width;
        self.add_quad(particle.position - 0.5 * trail, [half_axis + 0.5 * view_trail, half_axis.perp()], |_| color);
    }

    /// `half_axes` are in the camera's XY plane, and `vertex_color` receives each vertex's offset in that plane.
    fn add_quad(&mut self, center: Vec3, half_axes: [Vec2; 2], vertex_color: impl Fn(Vec2) -> Vec4) {
        let base_index = self.mesh.positions.len() as u32;
        for vertex in QUAD_VERTICES {
            let offset = half_axes[0] * vertex.x + half_axes[1] * vertex.y;
            self.mesh.positions.push(center + self.camera.rotation * offset.extend(0.0));
            self.mesh.uvs[0].push(0.5 + 0.5 * vertex);
            self.mesh.colors.push(vertex_color(offset));
        }
        self.mesh.indices.extend([0, 1, 2, 0, 2, 3].map(|index| base_index + index));
    }
}

/// Creates an unlit white disk with the radial falloff `alpha = (1 - r²)²`.
fn create_billboard_material() -> Material {
    const TEXTURE_SIZE: u32 = 64;
    let compute_texel = |index: u32| {
        let offset = (vec2((index % TEXTURE_SIZE) as f32, (index / TEXTURE_SIZE) as f32) + 0.5)
            / (0.5 * TEXTURE_SIZE as f32)
            - 1.0;
        let falloff = (1.0 - offset.length_squared()).max(0.0);
        [255, (255.0 * falloff * falloff + 0.5) as u8]
    };
    let texels: Vec<_> = (0..TEXTURE_SIZE * TEXTURE_SIZE).flat_map(compute_texel).collect();
    let texture =
        Texture::new([TEXTURE_SIZE; 2], 2, &texels, ColorSpace::Srgb).expect("the texel count matches the size");
    // Mipmapping would blur a thin spark until it is invisible.
    let binding =
        TextureBinding { wrap: [WrapMode::Clamp; 2], mipmap_filter: None, ..TextureBinding::new(Arc::new(texture)) };
    Material {
        base_color_map: Some(binding),
        alpha_mode: AlphaMode::Blend,
        unlit: true,
        two_sided: true,
        ..Material::default()
    }
}
