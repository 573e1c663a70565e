"""Questions, answers and region features, from their files to tensors."""
