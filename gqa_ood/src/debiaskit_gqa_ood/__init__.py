"""GGD and its baselines on the rare answers of GQA-OOD.

The interface is the `debiaskit-gqa-ood` command.
"""
