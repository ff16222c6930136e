"""What the sanity, preflight, properties and closed-loop tests look for."""
