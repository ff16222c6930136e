"""Policies in another process: a server, its client, and a Ray cluster."""
