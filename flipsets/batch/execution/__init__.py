"""From blocks of applicants to their answers.

tasks          cuts the input into tasks, without its `duplicates`, and hands the answers on in order
pools          chooses where tasks run: on threads, on local processes, or somewhere `remote`
job            solves one task, and traces a failure to its row
answers        takes and joins rows of `Answers`
user_solvers   contains a solver that the user wrote
"""
