"""The search for tree ensembles: branch and bound over boxes of options.

`search` is the way in, and `state` defines the terms. The `forest` is prepared once. For each applicant, `layout`
orders the options and `root` lists the leaves in reach. Each box is then narrowed (`boxes`), bounded (`bound`), tried
for an incumbent (`moves`) and split (`branching`). `proof` states one box's bound for a certificate.
"""
