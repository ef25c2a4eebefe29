"""Files: tables, geometry, outputs and saved models."""
