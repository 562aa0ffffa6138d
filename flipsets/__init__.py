"""Exact actionable recourse."""
