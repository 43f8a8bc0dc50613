"""What both benchmarks share: servers to start, load to send, and reports to write."""
