"""The adversarial game: its batches, its discriminator and its steps."""
