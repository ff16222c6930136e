"""What every other folder needs: errors, hashing, the cache and progress."""
