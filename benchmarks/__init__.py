"""The figures of docs/performance.md. Run `python -m benchmarks --help` in a checkout."""
