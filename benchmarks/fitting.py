"""Fitting trees and forests beside scikit-learn and the fastest peers."""

import argparse
from pathlib import Path
from statistics import geometric_mean

from sklearn.metrics import accuracy_score, r2_score

from benchmarks.peers import Job, Predict, hornbeam, peers, scikit_learn
from benchmarks.timing import best_time, print_header, print_row, seconds, warm_time
from benchmarks.workloads import DATA, business_tables, other_shapes, workloads

KINDS = ("tree", "forest", "extra trees")


def cell(job: Job, time: float, predict: Predict) -> str:
    score = accuracy_score if job.data.is_classes else r2_score
    return f"{seconds(time)} ({score(job.data.y_test, predict(job.data.X_test)):.3f})"


def compare(job: Job, every_peer: bool) -> tuple[float, float]:
    """Print a row. Returns the gain over scikit-learn, and for a tree that on one thread too."""
    ours, theirs = warm_time(hornbeam(job)), best_time(scikit_learn(job))
    alone = warm_time(hornbeam(job._replace(threads=1)))[0] if job.kind == "tree" else ours[0]
    others = sorted((*best_time(fit, 1.0), name) for name, fit in peers(job))
    shown = others if every_peer else others[:1]
    ratio = f"{theirs[0] / ours[0]:.1f}x" + (
        f" ({theirs[0] / alone:.1f}x)" if job.kind == "tree" else ""
    )
    size = (
        f"depth {job.depth or 'unlimited'}" if job.kind == "tree" else f"{job.data.n_trees} trees"
    )
    print_row(
        [
            f"{job.data.name}, {size}",
            cell(job, *ours),
            cell(job, *theirs),
            "; ".join(f"{name} {cell(job, time, predict)}" for time, predict, name in shown),
            ratio,
            f"{others[0][0] / ours[0]:.1f}x" if others else "",
        ]
    )
    return theirs[0] / ours[0], theirs[0] / alone


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--seed", type=int, default=1, help="of the generated data")
    parser.add_argument("--data", type=Path, default=DATA, help="the folder of the public data")
    parser.add_argument("--every-peer", action="store_true", help="not only the fastest")
    options = parser.parse_args()
    sets = [*workloads(options.data, options.seed), *business_tables(options.seed)]
    sets += other_shapes(options.seed)
    for kind in options.kinds:
        is_tree = kind == "tree"
        against = "vs scikit-learn" + (" (one thread)" if is_tree else "")
        print_header(
            kind.capitalize(), "hornbeam", "scikit-learn", "Fastest peer", against, "vs peer"
        )
        gains = [
            compare(Job(data, kind, depth, options.threads), options.every_peer)
            for data in sets
            for depth in ((6, None) if is_tree else (None,))
        ]
        both, alone = map(geometric_mean, zip(*gains[:4], strict=True))
        on_one = f"; on one thread {alone:.1f}x" if is_tree else ""
        print(f"\nGeometric mean of the first four against scikit-learn: {both:.1f}x{on_one}.")


if __name__ == "__main__":
    main()
