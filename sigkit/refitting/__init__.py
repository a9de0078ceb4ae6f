"""Refitting known signatures: one file a method, listed in ``api.METHODS``."""
