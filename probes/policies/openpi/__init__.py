"""openpi checkpoints. openpi itself is imported only to load or examine one."""
