import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra

import alberti


def test_grid_path_avoids_obstacles():
    costs = np.ones((3, 5))
    costs[:2, 2] = np.inf
    path = alberti.GridMap(costs).find_path((0, 0), (4, 0))
    assert path.cost == pytest.approx(4 + 2 * np.sqrt(2))
    assert path.points[[0, -1]].tolist() == [[0, 0], [4, 0]]
    straight = alberti.GridMap(costs, any_angle=True, prepare="full").find_path((0.5, 0.5), (4.5, 0.5))
    np.testing.assert_allclose(straight.points, [[0.5, 0.5], [2, 2], [3, 2], [4.5, 0.5]], atol=1e-3)
    with pytest.raises(alberti.NoPathError, match="`goal`"):
        alberti.GridMap(costs).find_path((0, 0), (2, 0))


def test_map_files_load(tmp_path):
    (tmp_path / "swamp.map").write_text("type octile\nheight 1\nwidth 3\nmap\n.S.\n")
    assert alberti.GridMap.load(tmp_path / "swamp.map", costs={"S": 3}).find_path((0, 0), (2, 0)).cost == 4
    (tmp_path / "roads.gr").write_text("p sp 3 2\na 1 2 5\na 2 3 7\n")
    path = alberti.Graph.load(tmp_path / "roads.gr").find_path(0, 2)
    assert (path.cost, path.points.tolist()) == (12, [0, 1, 2])


@pytest.mark.parametrize("directed", [True, False])
@pytest.mark.parametrize("prepare", ["none", "full"])
def test_graph_costs_match_scipy(directed, prepare):
    generator = np.random.default_rng(2)
    edges = np.unique(generator.integers(60, size=(100, 2)), axis=0)
    costs = generator.integers(1, 20, len(edges))
    expected = dijkstra(coo_array((costs, edges.T.astype(np.int32)), shape=(60, 60)), directed=directed)
    starts, goals = generator.integers(60, size=(2, 200))
    paths = alberti.Graph(edges, costs, directed=directed, node_count=60, prepare=prepare).find_paths(starts, goals)
    assert [np.inf if path is None else path.cost for path in paths] == expected[starts, goals].tolist()


def test_navmesh_of_edited_z_up_world_rounds_wall():
    world = alberti.World(up_axis="z")
    world.add_object(alberti.Mesh.plane(12))
    assert alberti.NavMesh(world).find_path((-3, 0, 0), (3, 0, 0)).cost == pytest.approx(6, abs=1e-3)
    world.add_object(alberti.Mesh.box((0.2, 8, 3)), position=(0, 1, 1.5))
    navmesh = alberti.NavMesh(world, radius=0.2)
    path = navmesh.find_path((-3, 0, 0), (3, 0, 0))
    assert 2 * np.hypot(3, 3) < path.cost < 2 * np.hypot(3, 3.2) + 0.5
    assert path.points[:, 1].min() == pytest.approx(-3.2, abs=0.05)
    np.testing.assert_allclose(navmesh.find_nearest_point((9, 0, 0)), (5.8, 0, 0), atol=0.1)
