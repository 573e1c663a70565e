"""GQA's questions, scene graphs and object features, from their files to tensors."""
