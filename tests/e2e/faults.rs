//! What goes wrong around a run: the disk, the state, the branch and an unruly agent.
