"""GGD on long-tailed CIFAR, and the χ²-model and its baselines on Corrupted CIFAR-10.

The interface is the `debiaskit-cifar-lt` command.
"""
