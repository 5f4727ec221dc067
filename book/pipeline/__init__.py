"""Runs, checks and builds the book in the working directory. The Makefile is its front door."""


class BookError(Exception):
    """Something that must be mended before the book is published."""
