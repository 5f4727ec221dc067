"""The default network up to four dimensions: one hidden layer of Gaussian units on a lattice."""
