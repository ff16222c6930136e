"""Every kind of policy, behind one protocol."""
