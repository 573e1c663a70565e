"""The methods that only VQA has. As in core, each file is a `--method`."""
