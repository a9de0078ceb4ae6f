"""What the published methods share: repeated runs, resampling, consensus and rank rules."""
