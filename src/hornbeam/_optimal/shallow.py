"""For trees of up to three levels: some splits at the root, each with the best of all subtrees.

Greedy subtrees are a poor guide where the depth is the limit, and two levels are cheap to solve.
"""

from math import inf

from hornbeam._model.markers import LEAF
from hornbeam._optimal.exact.chains import Chain, chains_of
from hornbeam._optimal.exact.proof import Proof
from hornbeam._optimal.local.rows import BinnedRows
from hornbeam._optimal.local.search import LocalSearch
from hornbeam._optimal.local.steps import Scored, best_of
from hornbeam._optimal.plans import AXIS, ONE_LEAF, Plan, PlanSplit, parts_of

_MOST_LEVELS = 3


def shallow_search(search: LocalSearch, found: Scored) -> Scored:
    """`found` is polished, and so is the result. Deeper trees are left as they are."""
    settings, effort, steps = search.settings, search.effort, search.steps(search.smoothing)
    depth, key = settings.depth, settings.seed
    if not (0 < depth <= _MOST_LEVELS and found.loss) or settings.is_late():
        return found
    sample = search.rows.sample(effort.node_rows * effort.n_rounds, key)
    roots = steps.candidates(sample, found.plan, effort.candidates, key)
    steps.tree.start(sample, ONE_LEAF)
    best_axes = [axis for axis, _, _ in steps.growth.best_splits(effort.n_axes)]

    def proof_on(rows: BinnedRows, axes: list[int], roots: list[PlanSplit]) -> Proof:
        chains = chains_of(rows, sorted(set(axes) - {LEAF}))
        return Proof(rows, chains, settings.n_threads, settings.is_late, [*map(Chain.of, roots)])

    def solved(proof: Proof, depth: int) -> Plan:
        least_rows = round(settings.least_rows * proof.lists.n_rows / search.rows.n_rows) or 1
        plan = proof.run(min(settings.max_leaves, 2**depth), depth, least_rows, inf).plan
        return ONE_LEAF if plan is None else plan

    axes = best_axes + found.plan[:, AXIS].tolist()
    proof = proof_on(sample, axes, [])
    is_complete = depth < _MOST_LEVELS or proof.expected_steps(depth) < effort.proof_steps
    # Two levels also show the splits that gain nothing alone.
    plan = solved(proof, depth if is_complete else 2)
    if not is_complete and len(plan) > 1:
        roots = list(dict.fromkeys([*roots, parts_of(plan)[0]]))
        plan = solved(proof_on(sample, axes, roots), depth)
    both = found, search.polished(plan)
    roots = sorted({parts_of(each.plan)[0] for each in both if len(each.plan) > 1})
    if (is_complete and sample is search.rows) or not roots or settings.is_late():
        return best_of(*both)
    # These roots have been refitted on all rows, so their best subtrees may have changed.
    axes = best_axes[: effort.n_axes // 3] + [
        at for one in both for at in one.plan[:, AXIS].tolist()
    ]
    plan = solved(proof_on(search.rows.sample(effort.most_rows, key), axes, roots), depth)
    return best_of(*both, search.polished(plan))
