//! Tests of the public API and of the real binary, in one program so that they link once.

mod animation;
mod antialiasing;
mod asset_resolver;
mod builtin_scenes;
#[cfg(feature = "window")]
mod camera_controller;
mod camera_options;
mod commands;
mod controllers;
mod coverage;
mod determinism;
mod docs;
mod draw2d;
mod error_kinds;
mod exporters;
mod file_io;
mod geometry;
mod geometry_defects;
mod gltf;
mod gltf_animation;
mod gltf_extensions;
mod gltf_limits;
mod gltf_render;
mod help;
mod material_lobes;
mod materials;
#[cfg(target_os = "linux")]
mod memory_limit;
#[cfg(target_os = "linux")]
mod memory_limit_buffers;
mod model_options;
mod mtl;
mod obj;
mod output_aovs;
mod output_images;
mod output_io_errors;
mod output_jobs;
mod output_resume;
mod path_command;
mod path_formats;
mod point_clouds;
#[cfg(all(feature = "window", target_os = "linux"))]
mod preview;
mod recordings;
mod render_defaults;
mod scene;
mod scene_agents;
mod scene_assets;
mod scene_bodies;
mod scene_camera;
mod scene_errors;
mod scene_far_origin;
mod scene_navigation;
mod scene_physics_errors;
mod scene_projectiles;
mod schema;
mod shading;
mod shadows;
mod shapes;
mod simulate;
mod stack_size;
mod stl_ply;
mod support;
mod texture_filtering;
mod transparency;
mod world_time;
