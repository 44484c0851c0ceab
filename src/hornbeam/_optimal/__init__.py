"""Trees that are searched as a whole, and not grown one best split after another.

- An *axis* is one way to split the rows, as a column of codes. `axes` makes them from a table.
- A *plan* is a tree of splits on axes, in preorder. `axes` gives its splits on columns.
- `local` improves a plan by local search, `exact` proves the best one by branch and bound, and
  `shallow` uses both. `sizing` chooses the number of leaves, and `fitting` joins these steps.
- A *chain* is an order of the rows along an axis, and a *probe* is one cut of it that is solved.
"""
