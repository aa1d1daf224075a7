"""What runs inside a stack. As a package, it makes pytest put the folder above it on the path."""
