"""The compiled search: branch and bound in Numba, on tables of each applicant's options."""
