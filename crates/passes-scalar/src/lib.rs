//! Reglet passes that put values in the right place and clean up scalar code.
