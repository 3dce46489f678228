"""What states emit."""
