"""Catalogues with known truth."""
