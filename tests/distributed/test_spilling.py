"""What a fit reads and writes when the partitions do not stay in memory."""

from collections import Counter
from pathlib import Path

import dask
import distributed
import numpy as np
import pytest
from dask.utils import key_split
from distributed.protocol import deserialize, serialize
from sklearn.base import clone
from support.partitioned import assert_same_model, fit_divided

from hornbeam import DecisionTreeClassifier, DecisionTreeRegressor, RandomForestRegressor
from hornbeam._distributed.stored import Stored, remove_files

N_ROWS, EDGES = 40_000, [0, 20_000, 40_000]
X = np.random.default_rng(0).random((N_ROWS, 20), np.float32)
Y = X[:, 0] + X[:, 1]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """It spills whatever is over 2 kB. A second worker would, by chance, read copies too."""
    with (
        dask.config.set({"distributed.worker.memory.target": 1e-6}),
        distributed.LocalCluster(
            n_workers=1,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            memory_limit="2GB",
            local_directory=str(tmp_path_factory.mktemp("workers")),
        ) as cluster,
    ):
        yield cluster


def bytes_so_far(client, label):
    """By the name of the task that was running."""
    found = Counter()
    for digests in client.run(lambda dask_worker: dict(dask_worker.digests_total)).values():
        for key, value in digests.items():
            if key[0] == "execute" and key[-2:] == (label, "bytes"):
                found[key[-3]] += value
    return found


def spilled_files(cluster):
    folders = [Path(nanny.worker_dir) for nanny in cluster.workers.values()]
    return [file for folder in folders for file in folder.glob("hornbeam-*/*")]


@pytest.mark.parametrize(
    ("tree", "y"),
    [
        (DecisionTreeRegressor(max_depth=8), Y),
        (DecisionTreeClassifier(max_depth=8), (Y + X[:, 2]) * 2 // 1),
    ],
    ids=["numbers", "classes"],
)
def test_one_pass_for_each_level(client, tree, y):
    before = bytes_so_far(client, "disk-read")
    with distributed.get_task_stream(client) as stream:
        fit_divided(tree, X, y, edges=EDGES, rows_per_worker=500)
    assert_same_model(tree, clone(tree).fit(X, y))
    tasks = Counter(key_split(task["key"]) for task in stream.data)
    passes = {name: tasks[name] / 2 for name in ("read_cells", "bins_of", "histograms", "rows_of")}
    assert passes == {"read_cells": 1, "bins_of": 1, "histograms": 8, "rows_of": 0}
    assert tasks["route"] == tasks["fetch"] == 2 * 8
    read = bytes_so_far(client, "disk-read") - before
    # In tables for each level. A bin is half of a cell, and few of the 20 columns are cut.
    assert 0.5 <= read["histograms"] / (8 * X.nbytes) < 0.8
    assert 0.05 <= read["route"] / (8 * X.nbytes) < 0.4


def test_subtrees_and_forests_from_spilled_cells_leave_no_files(client, cluster):
    forest = RandomForestRegressor(2, max_samples=1000, random_state=0)
    for model in DecisionTreeRegressor(max_depth=6), forest:
        fit_divided(model, X, Y, edges=EDGES, rows_per_worker=15_000)
        assert_same_model(model, clone(model).fit(X, Y))
        assert not spilled_files(cluster)


def test_a_fit_that_fails_leaves_no_files(client, cluster):
    with pytest.raises(ValueError, match="weight of every row is zero"):
        fit_divided(DecisionTreeRegressor(), X, Y, Y * 0, edges=EDGES, rows_per_worker=500)
    assert not spilled_files(cluster)


def test_an_array_is_written_once_and_sent_whole(client, cluster):
    held = client.submit(lambda: Stored(X[:500] + 1, "hornbeam-test").settled())
    for _ in range(3):
        found = client.submit(Stored.whole, held, pure=False).result()
        np.testing.assert_array_equal(found, X[:500] + 1)
    (file,) = spilled_files(cluster)
    sent = held.result()
    file.unlink()
    np.testing.assert_array_equal(sent.content, X[:500] + 1)
    # No task has run in this process, so there is no folder to spill to.
    np.testing.assert_array_equal(deserialize(*serialize(sent)).content, X[:500] + 1)


def test_an_array_from_another_process_spills_in_place(client, cluster):
    """Or else a batch that moves to another worker would be read back whole, all at once."""
    client.submit(lambda: Stored(X[:1], "hornbeam-moved").settled()).result()
    moved = client.scatter(Stored(X[:500] + 1, "hornbeam-moved"))
    assert client.submit(lambda held: isinstance(held.content, Path), moved).result()
    client.run(remove_files, "hornbeam-moved")
    assert not spilled_files(cluster)
