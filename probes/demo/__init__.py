"""A simulated tabletop with DROID's shapes, and a small policy that is trained on it on first use."""
