//! The passes between a linked module and SPIR-V, one a file.
