"""What users ask of an estimate. Each answer is written once, on cells and layers."""
