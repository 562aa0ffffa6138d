"""The search for proofs, none of which is trusted.

`search` branches and bounds on the checker's own rows. A case is closed by `tree_payments`, or by the duals of its
`relaxation`, one of the `programs` over each quantity's `corners`. Otherwise `splits` or `tree_splits` divide it.
"""
