"""The free network above four dimensions: units narrowed to points, and spread evenly."""
