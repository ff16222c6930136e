"""The measurements behind the figures in docs/: speed/, and evidence/ for how often the answers are right.

Each runs as `python -m benchmarks.<folder>.<name>`. What they share with the tests is in this folder.
"""
