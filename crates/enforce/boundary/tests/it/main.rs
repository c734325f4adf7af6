//! The boundary with real files, processes and sockets.

#![cfg(test)]

mod crash;
mod exact;
mod export;
mod http;
#[cfg(unix)]
mod process;
mod shop;

use static_assertions::assert_not_impl_any;

assert_not_impl_any!(outlay_boundary::Dispatch<'static>: Clone, Default, From<outlay_ledger::Permit>);
assert_not_impl_any!(outlay_boundary::Operation: Default, From<outlay_core_types::Request>);
