"""The search for additive models: a multiple-choice knapsack with side rows.

`search` is the way in. It fills the `problem` by `loading` a menu, and `branching` minimises it: the `relaxation`
gives multipliers, their `reduced_costs` prune, and `positions` settles the continuous part of a leaf.
"""
