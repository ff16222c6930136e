"""Old import paths: each file here is found as `probes.<its name>`."""
