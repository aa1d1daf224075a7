"""What the GPU checks run."""
