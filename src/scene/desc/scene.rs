//! The root of a scene description.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::table::define_desc;
use super::{
    CameraDesc, EmitterDesc, ExplosionDesc, GraphDesc, JointDesc, LightDesc, LineDesc, LinkDesc, MaterialDesc,
    ObjectDesc, PhysicsDesc, ProjectileDesc, RegionDesc, TilesDesc, WalkingDesc, WaterDesc,
};
use crate::formats::UpAxis;
use crate::scene::RenderOptions;

define_desc! {
    /// An alberti scene. Lengths are in meters, times in seconds and angles in degrees.
    pub struct SceneDesc {
        /// The world's up axis: `y` or `z`. Default: `y`.
        pub up: Option<UpAxis> as WorldUp,
        /// Render settings. The flag of the same name overrides each key.
        pub render: RenderOptions,
        /// One camera, or a list whose first is the default. Without any, a camera frames the whole scene.
        #[key = "camera"]
        pub cameras: Vec<CameraDesc> as OneOrMany,
        /// Light sources. A scene without any uses studio lighting.
        #[key = "light"]
        pub lights: Vec<LightDesc>,
        /// Named materials, which objects refer to with `material`.
        #[key = "material"]
        pub materials: BTreeMap<String, MaterialDesc>,
        /// Shapes, models, and groups that only transform their children.
        #[key = "object"]
        pub objects: Vec<ObjectDesc>,
        /// Lines, arrows and dots between points or objects.
        #[key = "line"]
        pub lines: Vec<LineDesc>,
        /// Global simulation settings.
        pub physics: PhysicsDesc,
        /// Joints between two bodies, or between a body and the world.
        #[key = "joint"]
        pub joints: Vec<JointDesc>,
        /// Axis-aligned water volumes, which apply buoyancy and drag to bodies.
        #[key = "water"]
        pub waters: Vec<WaterDesc>,
        /// Radial impulses on dynamic bodies. They are not rendered.
        #[key = "explosion"]
        pub explosions: Vec<ExplosionDesc>,
        /// Spheres with analytic trajectories and continuous collision detection.
        #[key = "projectile"]
        pub projectiles: Vec<ProjectileDesc>,
        /// Particle emitters for sparks or gas.
        #[key = "emitter"]
        pub emitters: Vec<EmitterDesc>,
        /// A pathfinding graph of named nodes and weighted edges.
        pub graph: Option<GraphDesc>,
        /// A pathfinding grid, as rows of characters.
        pub tiles: Option<TilesDesc>,
        /// Default agent dimensions, for which the level's navmesh is built.
        pub walking: Option<WalkingDesc>,
        /// Areas of the level with their own traversal cost.
        #[key = "region"]
        pub regions: Vec<RegionDesc>,
        /// Off-mesh links, such as jumps, from one point of the level to another.
        #[key = "link"]
        pub links: Vec<LinkDesc>,
        ;
        /// The directory that the paths of models, textures and the environment are relative to. It is not a key:
        /// [`SceneDesc::parse`] sets it to that of the scene file. Default: the current directory.
        pub directory: PathBuf,
    }
}
