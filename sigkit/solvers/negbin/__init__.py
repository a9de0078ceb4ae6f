"""The model behind the default extraction, on bare arrays.

Signatures are rows here (signatures x channels), and an exposure is a share of its sample's burden.
"""
