"""The sampler core: Hamiltonian Monte Carlo on positive factors, its models, and summaries of its draws."""
