"""The study. Each file asks one question, each assertion is a rule, and preregistration.toml has the thresholds.

A ratio is how far a changed input moves the actions, over how far other sampling noise moves them.
"""
