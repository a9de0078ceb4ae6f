"""De novo extraction: one file a method, listed in ``api.METHODS``."""
