"""The free network above four dimensions: its units are points, driven by very even noise."""
