"""From the publishers' files to batches of tokens."""
