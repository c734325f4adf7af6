//! A guard that authorizes an x402 payment before it is signed. It holds no keys and sends nothing.
//!
//! ```
//! use outlay_x402::{Guard, Offer};
//! # use outlay::{Json, Outlay, Request};
//! # let outlay = Outlay::in_memory(r#"{"version": 1, "name": "demo",
//! #     "rules": [{"id": "small", "when": {"amount": {"lt": 1}}, "then": "APPROVE"}]}"#.parse()?)?;
//! # let body = br#"{"x402Version": 1, "accepts": [{"scheme": "exact", "network": "base",
//! #     "maxAmountRequired": "10000", "asset": "0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913",
//! #     "payTo": "0x1111111111111111111111111111111111111111", "maxTimeoutSeconds": 60}]}"#;
//! # let sign = |_: &Offer| r#"{"x402Version": 1, "scheme": "exact", "network": "base", "payload":
//! #     {"authorization": {"to": "0x1111111111111111111111111111111111111111", "value": "10000",
//! #     "from": "0x2", "nonce": "0x3", "validBefore": "4"}}}"#.parse::<Json>();
//! # let (header, url) = (None, "https://seller.example/quote");
//! # let send = |_: (&str, String)| (200, None::<String>);
//! let guard = Guard::new(move |command| outlay.execute(command));
//!
//! // The seller has answered 402, with this `PAYMENT-REQUIRED` header or this body.
//! let offer = guard.choose(header, body)?;
//! let payment = guard.pay(&offer, url, Request::new().agent("buyer"), sign)?;
//! let (status, receipt) = send(payment.header());
//! let outcome = payment.finish(status, receipt.as_deref())?;
//! assert_eq!(outcome.amount, Some("0.01".parse()?));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod assets;
mod guard;
mod offer;
mod signed;
mod wire;

pub use assets::{Asset, Assets};
pub use guard::{Guard, PayError, Payment};
pub use offer::Offer;
pub use signed::{Receipts, Signed};
