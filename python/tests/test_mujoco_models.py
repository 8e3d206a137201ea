"""The models of gym-aloha and dm_control, against MuJoCo's own output."""

import pytest
from mujoco_support import CASES, Case, load_case, measure_agreement, mujoco, render_with_both, simulate_states


def assert_agreement(model, data, camera):
    agreement = measure_agreement(*render_with_both(model, data, camera, size=(120, 160)))
    assert agreement.segmentation >= 0.97
    assert agreement.depth_error <= 0.002
    assert agreement.color_error <= 6.0


@pytest.mark.parametrize("case", CASES, ids=str)
def test_model_matches_mujoco(case):
    model, data = load_case(case)
    simulate_states(model, data, 5)
    assert_agreement(model, data, case.camera)


def test_free_and_tracking_cameras_match_mujoco():
    model, data = load_case(Case("humanoid", "walk", "side"))
    assert_agreement(model, data, -1)
    camera = mujoco.MjvCamera()
    camera.type, camera.trackbodyid = mujoco.mjtCamera.mjCAMERA_TRACKING, model.body("head").id
    camera.distance, camera.azimuth, camera.elevation = 3.0, 40.0, -10.0
    assert_agreement(model, data, camera)
