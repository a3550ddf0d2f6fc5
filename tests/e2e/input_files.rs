//! Files as people save them, and files past a limit.
