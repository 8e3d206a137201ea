"""Generating scenes in this process or on Ray. Both runners yield each scene's index and files."""

import sys
from collections import deque
from collections.abc import Generator

import alberti

from .bop import encode_scene
from .scene import create_scene
from .settings import DatasetError, Files, Model, Settings
from .views import render_views

MAX_RETRY_COUNT = 10
"""The number of times that Ray restarts a scene whose worker or node has died."""

Results = Generator[tuple[int, Files], None, None]


def generate_scene(settings: Settings, models: list[Model], scene_index: int) -> Files:
    """Returns a scene's files. It is a pure function, so a retry on any worker gives the same bytes."""
    scene = create_scene(settings, models, scene_index)
    return encode_scene(render_views(scene), models, scene.max_depth)


def run_in_process(settings: Settings, models: list[Model], scene_indices: list[int]) -> Results:
    for scene_index in scene_indices:
        yield scene_index, generate_scene(settings, models, scene_index)


def run_on_ray(settings: Settings, models: list[Model], scene_indices: list[int], address: str) -> Results:
    """Yields scenes in order of completion. `address` is that of a cluster, or "local" to start one."""
    import ray

    # Tasks carry this package's code, so that workers need no copy of it.
    ray.cloudpickle.register_pickle_by_value(sys.modules[__package__])  # type: ignore[no-untyped-call]
    with ray.init(address, include_dashboard=False):
        task = ray.remote(run_task).options(num_cpus=1, max_retries=MAX_RETRY_COUNT)
        models_reference = ray.put(models)
        queue = deque(scene_indices)
        pending: dict[ray.ObjectRef[Files], int] = {}
        while queue or pending:
            # The limit bounds the memory of unwritten results, and follows the size of the cluster.
            max_pending_count = 2 * max(1, ray.cluster_resources().get("CPU", 0))
            while queue and len(pending) < max_pending_count:
                scene_index = queue.popleft()
                pending[task.remote(settings, models_reference, scene_index)] = scene_index
            [reference], _ = ray.wait(list(pending))
            yield pending.pop(reference), ray.get(reference)


def run_task(settings: Settings, models: list[Model], scene_index: int) -> Files:
    """Runs on a Ray worker, which has one core."""
    if alberti.__version__ != settings.alberti_version:
        raise DatasetError(f"a worker has alberti {alberti.__version__}, expected {settings.alberti_version}")
    alberti.set_thread_count(1)
    return generate_scene(settings, models, scene_index)
