"""A bench of small policies whose success in closed loop is known. `make closed-loop` builds it, and resumes."""
