"""The only step that needs a model: which predictions a study asks for, and getting them once."""
