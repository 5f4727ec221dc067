"""What a risk analyst reads off a generator, and how sure it is."""
