"""From applicants to the arrays that the kernel reads.

`chunks` is the way in. A block's options are tabulated as `points` or as `pieces`; those of `ladders` are the same
for everyone, and are priced inside the kernel.
"""
