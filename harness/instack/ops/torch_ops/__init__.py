"""torch's own operations."""
