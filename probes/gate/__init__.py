"""Is a candidate worse than a stored run?"""
