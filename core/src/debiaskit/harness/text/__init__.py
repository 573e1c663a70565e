"""What the tasks with text share: word vectors, and a GRU that shares work between sentences."""

from debiaskit.harness.text._prefixes import PrefixGRU
from debiaskit.harness.text._vectors import glove_downloads, load_glove, read_word_vectors

__all__ = ["PrefixGRU", "glove_downloads", "load_glove", "read_word_vectors"]
