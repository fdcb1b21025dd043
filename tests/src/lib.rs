//! Reglet's file tests, end-to-end tests, generators and test runners.
