"""The digits, their colours and their augmentation."""
