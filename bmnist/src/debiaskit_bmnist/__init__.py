"""GGD, the χ²-model and their baselines on Biased and Colored MNIST.

The interface is the `debiaskit-bmnist` command.
"""
