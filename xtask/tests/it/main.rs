//! Plants each kind of violation in a scratch workspace, and sees it refused.

#![cfg(test)]

mod deny;
mod guide;
mod lint;
mod scratch;
mod steps;
