//! The laws on bad engines and on ours, and what the type system refuses.

#![cfg(test)]

mod bad_engines;
mod our_engines;
mod types;
