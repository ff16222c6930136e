"""The measurements behind the figures in docs/. Each module runs as `python -m benchmarks.<name>`."""
