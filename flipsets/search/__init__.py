"""The compiled search: branch and bound in Numba, on tables of each applicant's options.

`engine` is the way in. In the order of the work:

- `plan` groups a problem's variables into blocks, once.
- `tabulation/` lists each block's options for a chunk of applicants, in the arrays of `menu`.
- `driver` calls the kernel, `enumeration`, which keeps each applicant's open `subproblems` and branches on the
  `cuts` that their solutions break.
- `subsolver` hands one subproblem to `knapsack/` for an additive model, or to `trees/` for an ensemble.
"""
