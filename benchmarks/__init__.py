"""Measurements of tagindex. Each module runs as `python -m benchmarks.NAME DATA_FOLDER`."""
