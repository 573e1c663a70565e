"""BiDAF, and the bias model of word overlap."""
