"""CIFAR as its makers published it, and the biased sets that are made from it."""
