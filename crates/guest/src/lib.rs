//! Makes an [`Engine`] a WebAssembly module, which the stock `outlay` runs and an auditor runs again.
//!
//! ```
//! use outlay_core_types::{Case, Engine, Facts, Finding, Findings, Tally, Verdict};
//!
//! struct NamedPayee;
//!
//! impl Engine for NamedPayee {
//!     fn name(&self) -> &'static str {
//!         "named-payee"
//!     }
//!
//!     fn judge(&self, case: &Case<'_>, _: &[Tally], _: &Facts, out: &mut Findings) {
//!         if case.action.amount.is_some() && case.action.counterparty.is_none() {
//!             out.add(Finding::new(Verdict::Review, "no-payee", "nobody is named"));
//!         }
//!     }
//! }
//!
//! outlay_guest::export!(NamedPayee);
//! ```
//!
//! Build it as a `cdylib` for `wasm32-unknown-unknown`. On any other target the macro adds nothing,
//! so the same crate is a native engine too.

mod guest;
pub mod wire;

pub use guest::Guest;
pub use outlay_core_types::Engine;

/// Exports the engine that an expression gives. Use it once in a crate.
#[macro_export]
macro_rules! export {
    ($engine:expr) => {
        #[cfg(target_arch = "wasm32")]
        const _: () = {
            extern crate std;

            std::thread_local! {
                static GUEST: core::cell::RefCell<$crate::Guest> = $crate::Guest::new($engine).into();
            }

            #[unsafe(no_mangle)]
            extern "C" fn outlay_v1_buffer(length: u32) -> u32 {
                GUEST.with_borrow_mut(|guest| guest.buffer(length as usize).as_mut_ptr() as u32)
            }

            #[unsafe(no_mangle)]
            extern "C" fn outlay_v1_call(call: u32) -> u64 {
                GUEST.with_borrow_mut(|guest| {
                    let answer = guest.call(call);
                    (answer.as_ptr() as u64) << 32 | answer.len() as u64
                })
            }
        };
    };
}
