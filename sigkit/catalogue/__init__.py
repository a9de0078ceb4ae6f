"""From variant files to catalogues: classes, the ledger and opportunities."""
