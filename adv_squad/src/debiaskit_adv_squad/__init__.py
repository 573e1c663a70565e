"""BiDAF with GGD on Adversarial SQuAD.

The interface is the `debiaskit-adv-squad` command.
"""
