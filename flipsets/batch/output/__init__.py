"""From answers to what is kept of them.

tables      the results, flipsets and applicants tables
files       how a run folder spells them, and `manifest` its run.json
writer      writes a run folder that an interrupted run can resume
solved      reads results back, from a `run` folder or a batch `in_memory`
"""
