"""The comparison of methods of Omichessan et al. (2019), as a resumable grid of independent cells."""
