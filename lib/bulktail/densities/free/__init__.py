"""A network of free Gaussian units, whose weights, means and covariances all depend on time."""
