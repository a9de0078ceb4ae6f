"""Saved results: folders that appear whole or not at all, their manifests, and tables as text.

The names are listed in ``__init__.pyi`` and load on first use, so that the command's own process needs no pandas.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
