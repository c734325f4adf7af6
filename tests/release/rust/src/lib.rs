//! A program written against outlay 0.1.0. Its source is pinned: when it stops compiling or
//! passing, the change that broke it is what must be mended.
#![allow(
    warnings,
    clippy::all,
    reason = "a later compiler may warn of anything, and nobody edits this"
)]

#[rustfmt::skip]
mod surface;

#[cfg(test)]
mod custom_engine;
#[cfg(test)]
mod program;
