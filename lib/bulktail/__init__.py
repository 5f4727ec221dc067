"""Bulk and Tail."""
