"""The losses, the training step and resumable runs."""
