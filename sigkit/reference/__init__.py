"""Bundled tables: COSMIC signatures, context counts and the example cohort."""

from sigkit.reference.selection import reference_for, resolve_signatures, territory_opportunities

__all__ = ["reference_for", "resolve_signatures", "territory_opportunities"]
