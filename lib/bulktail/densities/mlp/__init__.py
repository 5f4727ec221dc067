"""The poster's method: one tanh network of space and time, trained on an equation's residual."""
