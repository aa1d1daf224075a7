"""Scripts that renew committed files."""
