"""The benchmark's metrics. None of them needs torch."""
