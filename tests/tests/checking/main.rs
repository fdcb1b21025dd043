//! Tests of the checks themselves: `--verify`, `reglet run`, the fuzzer and the reducer.

mod broken_passes;
mod campaigns;
mod externals;
mod properties;
mod verifier;
