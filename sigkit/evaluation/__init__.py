"""Matching, scores, the simulation study and cohort statistics."""
