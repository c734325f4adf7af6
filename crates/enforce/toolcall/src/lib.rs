//! Describes an agent's tool call to outlay, for the hook and the MCP proxy.
//!
//! A [`ToolMap`] finds a tool's [`Mapping`], which turns a call into a request: its price, its
//! targets with their paths resolved, and each simple command of its shell line.

mod describe;
mod mapping;
mod paths;
mod propose;
mod shell;
#[cfg(test)]
mod tests;

pub use describe::{DescribeError, commands_of};
pub use mapping::{Mapping, Shell, Source, ToolMap};
pub use paths::{Places, is_inside};
pub use propose::{Proposal, explain};
