"""The χ²-model and GGD on photographs: Biased CelebA, Biased NICO and BAR.

The interface is the `debiaskit-celeba-nico` command.
"""
