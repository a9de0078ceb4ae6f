"""The default refit, which learns from the cohort what to expect of each sample."""

from sigkit.refitting.cohort.method import refit

__all__ = ["refit"]
