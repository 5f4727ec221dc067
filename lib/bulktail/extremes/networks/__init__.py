"""What the generators in `models` are built from.

`shallow` is the network of the EV-GAN paper's two. The rest serves the other published remedies.
"""
