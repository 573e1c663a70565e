"""GGD and its baselines on visual question answering with changing priors.

The interface is the `debiaskit-vqa` command.
"""
