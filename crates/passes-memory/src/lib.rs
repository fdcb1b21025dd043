//! Reglet passes that make memory layouts legal for a target.
