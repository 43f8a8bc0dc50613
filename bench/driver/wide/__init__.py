"""The parts of `make bench-wide`. Each starts its own servers and returns Markdown."""
