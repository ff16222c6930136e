"""Episodes in, sampled states out."""
