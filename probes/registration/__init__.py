"""All that is fixed before a policy is run: the schema, overlays, episode ids and the lock."""
