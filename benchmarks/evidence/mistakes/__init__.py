"""Policies that were really trained or deployed with a mistake, and how often the diagnosis names it."""
