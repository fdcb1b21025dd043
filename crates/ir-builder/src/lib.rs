//! Typed construction and rewriting of Reglet's IR at a cursor.
