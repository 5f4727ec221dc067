"""The result: a trained network as a `Law`, which refuses what it cannot vouch for."""
