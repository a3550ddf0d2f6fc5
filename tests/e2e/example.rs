//! `.banyan.example/` stays valid.
