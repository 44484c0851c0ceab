"""The CART learner. A record's constructor, `new` or `new_...`, stands beside its kernels.

`Training` holds the encoded data. A `TreeBuilder` grows trees on it, with a `Scheduler` for the
threads. Each thread has a `ThreadState`, which drives a `Grower` (in `grow`) that is made of a
`Criterion` (in `criteria`) and a `Splitter` (in `search`). Growers write chunks, which `join` turns
into a `Tree`.

Glossary:

column, y, value
    A column is a feature. `y` holds the targets. A node's values are what it predicts.
row, position
    `rows` lists the training rows so that every node owns one range of positions in it. A node's
    i-th row, its row number `i`, is at position `start + i`. Threads share `rows` and nothing else
    that they write.
tag
    A row's weight and class, kept in the spare bits of its item in `rows`.
code
    An integer that stands for a cell and keeps its column's order (see `_data/encoding`).
channel, amount
    A criterion sums channels: one per class at the node, or one per output. An amount is what a
    row adds to one. Weights and amounts are whole numbers held in doubles, scaled at each node to
    total under 2**53, so that sums are exact and their order cannot matter.
cut, gain
    A cut divides a column: cells up to it go left. Its gain is the fall in weighted impurity, in
    a unit that only holds within the node.
word
    A sort key and a row number in one integer.
lane, slot, group
    Eight columns are searched at once, one in each lane of a SIMD vector. A slot is a column with
    a side for its blanks, so a column with blanks takes two. A group is eight slots.
    It is full if more than four are in use. Otherwise some steps take two rows at a time.
histogram, bin, field
    A histogram sums a node's rows into bins, each a range of codes. A bin's fields are its sums:
    the channels, and maybe the weight and the number of rows.
bound, live
    A bin's bound is a gain that no cut inside it can exceed. The bin is live if its bound reaches
    the best gain so far. Only live bins are sorted, and the search is still exact.
chunk
    A run of finished nodes, as one grower wrote them.
"""
