"""The textures of a model."""

import mujoco
import numpy as np

from alberti import Texture
from alberti.mujoco.cube_maps import create_atlas


def create_texture(model: mujoco.MjModel, texture_id: int) -> Texture:
    """Converts a texture, and a cube texture to its atlas. As in MuJoCo, only a 2D texture can be decoded as sRGB."""
    shape = (model.tex_height[texture_id], model.tex_width[texture_id], model.tex_nchannel[texture_id])
    pixels = model.tex_data[model.tex_adr[texture_id] :][: np.prod(shape)].reshape(shape)
    if model.tex_type[texture_id] != mujoco.mjtTexture.mjTEXTURE_2D:
        return Texture(create_atlas(pixels), color_space="linear")
    is_srgb = model.tex_colorspace[texture_id] == mujoco.mjtColorSpace.mjCOLORSPACE_SRGB
    return Texture(pixels, color_space="srgb" if is_srgb else "linear")
