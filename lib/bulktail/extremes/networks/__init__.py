"""What the talk's remedies share: one perceptron, its noise, and the models built on it."""
