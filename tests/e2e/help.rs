//! The help, the man page and the generated CLI reference.
