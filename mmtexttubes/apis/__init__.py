"""Training, inference, export, publishing and benchmarking."""
