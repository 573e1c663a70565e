"""Reading and caching NumPy arrays. This part imports no torch."""

from debiaskit.harness._cache import cached_array, digest
from debiaskit.harness._pickles import unpickle_arrays

__all__ = ["cached_array", "digest", "unpickle_arrays"]
