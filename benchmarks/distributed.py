"""Fitting on Parquet files through a local Dask cluster: `python -m benchmarks.distributed`.

Each tree is also grown in memory, and must be the same. `--large` instead fits files of three times
a worker's memory limit, with no peers. Linux only.
"""

import argparse
import re
import tempfile
import time
from collections import Counter
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import sklearn.tree
from dask.distributed import Client, LocalCluster, get_task_stream
from dask.utils import format_bytes, key_split

import hornbeam.dask
from benchmarks.timing import best_time, print_header, print_row, seconds
from hornbeam._model.model import model_of

COLUMNS = [f"x{column}" for column in range(20)]
ROWS_PER_FILE = 250_000
TREES = {"label": "DecisionTreeClassifier", "value": "DecisionTreeRegressor"}
# The tasks that read all of a partition's columns, and those that read a few.
PASSES, LOOKS = ("read_cells", "bins_of", "histograms", "rows_of"), ("route", "fetch")
USAGE = "passes", "looks", "peak of a worker", "moved", "read back", "spilled"
WARM_UP_ROWS = MOST_ROWS_FOR_SCIKIT_LEARN = 500_000


def write_files(folder: Path, n_rows: int) -> None:
    """Friedman's first problem, and as classes whether its target is above the mean."""
    folder.mkdir(parents=True)
    for index, first in enumerate(range(0, n_rows, ROWS_PER_FILE)):
        rng = np.random.default_rng(index)
        x = rng.random((len(COLUMNS), min(ROWS_PER_FILE, n_rows - first)), np.float32)
        value = 10 * np.sin(np.pi * x[0] * x[1]) + 20 * (x[2] - 0.5) ** 2 + 10 * x[3] + 5 * x[4]
        value = value + rng.normal(size=len(value))
        frame = pd.DataFrame(x.T, columns=COLUMNS).assign(value=value, label=value > 14.4)
        frame.to_parquet(folder / f"{index:05}.parquet", index=False, use_dictionary=False)


def _usage(dask_worker: Any) -> list[float]:
    """The peak of the process's resident memory, and the bytes sent, read back and spilled."""
    (peak,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    digests = dask_worker.digests_total.items()
    disk = [
        sum(value for key, value in digests if key[-2:] == (label, "bytes"))
        for label in ("disk-read", "disk-write")
    ]
    return [int(peak) * 1024, dask_worker.transfer_outgoing_bytes_total, *disk]


def fit_on_cluster(client: Client, folder: Path, target: str, depth: int | None) -> tuple[Any, ...]:
    """The tree, the time, and the texts for `USAGE`."""
    frame = dd.read_parquet(folder)
    tree = getattr(hornbeam, TREES[target])(max_depth=depth)
    client.run(lambda: Path("/proc/self/clear_refs").write_text("5"))  # Forget earlier peaks.
    before = client.run(_usage)
    with get_task_stream(client) as tasks:
        start = time.perf_counter()
        hornbeam.dask.fit(tree, frame[COLUMNS], frame[target])
        elapsed = time.perf_counter() - start
    after = client.run(_usage)
    if after.keys() != before.keys():
        raise RuntimeError("A worker ran out of memory, and was started again.")
    # The tasks of a sweep are numbered from 0, whether each has one file or several.
    counts = Counter(key_split(task["key"]) for task in tasks.data if task["key"][-2:] == "-0")
    counts["read_cells"] = sum(key_split(task["key"]) == "read_cells" for task in tasks.data)
    counts["read_cells"] //= len(list(folder.iterdir()))
    sweeps = [sum(counts[name] for name in names) for names in (PASSES, LOOKS)]
    sizes = sum(np.subtract(after[worker], before[worker]) for worker in after)
    sizes[0] = max(usage[0] for usage in after.values())
    return tree, elapsed, [*sweeps, *(format_bytes(int(size)) for size in sizes)]


def xgboost_time(client: Client, folder: Path, target: str, depth: int) -> float:
    """One tree on 256 bins, which is approximate."""
    import xgboost.dask
    from xgboost.collective import Config

    frame = dd.read_parquet(folder)
    objective = "binary:logistic" if target == "label" else "reg:squarederror"
    options = {"objective": objective, "max_depth": depth, "eta": 1, "lambda": 0}
    with dask.config.set({"optimization.tune.active": False}):  # Or X and y are divided apart.
        start = time.perf_counter()
        data = xgboost.dask.DaskQuantileDMatrix(client, frame[COLUMNS], frame[target])
        xgboost.dask.train(client, options, data, 1, coll_cfg=Config(tracker_host_ip="127.0.0.1"))
        return time.perf_counter() - start


def compare_in_memory(folder: Path, target: str, tree: Any, elapsed: float) -> list[str]:
    frame = pd.read_parquet(folder)
    X, y, name = frame[COLUMNS], frame[target], TREES[target]
    local, peer = (getattr(lib, name)(max_depth=tree.max_depth) for lib in (hornbeam, sklearn.tree))
    in_memory, _ = best_time(partial(local.fit, X, y), 0, least=2)
    found, expected = (model_of(estimator).trees[0] for estimator in (tree, local))
    for array in "column", "threshold", "rows", "impurity":
        np.testing.assert_array_equal(getattr(found, array), getattr(expected, array))
    if len(X) > MOST_ROWS_FOR_SCIKIT_LEARN:
        return [seconds(in_memory), ""]
    theirs, _ = best_time(partial(peer.fit, X, y), 0)
    return [seconds(in_memory), f"{seconds(theirs)} ({theirs / elapsed:.1f}x)"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[500_000, 3_000_000])
    parser.add_argument("--memory", default="2GB", help="each worker's limit")
    parser.add_argument("--large", action="store_true", help="30 million rows, 850MB a worker")
    parser.add_argument("--depth", type=int, default=8, help="0 for no limit")
    parser.add_argument("--targets", nargs="+", choices=list(TREES), default=list(TREES))
    parser.add_argument("--folder", type=Path, help="where to keep the files for another run")
    options = parser.parse_args()
    if options.large:
        options.rows, options.memory = [30_000_000], "850MB"
    with (
        tempfile.TemporaryDirectory() as scratch,
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            memory_limit=options.memory,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            local_directory=scratch,
        ) as cluster,
        Client(cluster) as client,
    ):
        folders = {
            n: (options.folder or Path(scratch)) / str(n) for n in (WARM_UP_ROWS, *options.rows)
        }
        for n_rows, folder in folders.items():
            if not folder.exists():
                write_files(folder, n_rows)
        for target in options.targets:  # Compile, or load, the kernels.
            with dask.config.set({"hornbeam.rows-per-worker": 200_000}):
                fit_on_cluster(client, folders[WARM_UP_ROWS], target, 4)
            if not options.large:
                xgboost_time(client, folders[WARM_UP_ROWS], target, 4)
        peers = ["XGBoost on Dask", "hornbeam in memory", "scikit-learn in memory"]
        print_header("tree", "rows", "time", "for each row", *USAGE, *peers * (not options.large))
        for n_rows, target in product(options.rows, options.targets):
            job = client, folders[n_rows], target
            tree, elapsed, usage = fit_on_cluster(*job, options.depth or None)
            row = [
                TREES[target],
                f"{n_rows:,}",
                seconds(elapsed),
                seconds(elapsed / n_rows),
                *usage,
            ]
            if not options.large:
                theirs = xgboost_time(*job, options.depth)
                row += [f"{seconds(theirs)} ({theirs / elapsed:.1f}x)"]
                row += compare_in_memory(folders[n_rows], target, tree, elapsed)
            print_row(row)


if __name__ == "__main__":
    main()
