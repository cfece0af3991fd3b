"""Logic grid puzzles as constraint satisfaction problems.

A puzzle has n *people* and several *categories* of n values each. The first category is the
people's names. An *item* is one value of one category, and its index is `category * n + value`. If
the puzzle has houses, they are an additional last category. A *solution* assigns each item the
index of the person that it belongs to. A *cell* is one person's value in one category. A category
is *ordered* if its values have numbers, as houses do.

Each *clue* compiles to a few *constraints*, which are all that the solvers see. A solver works in
the *viewpoint* of a category, in which an item's *slot* is the value of that category that belongs
to the same person.
"""
