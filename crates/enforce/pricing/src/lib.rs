//! What a model call can cost at worst, and what it did cost, in exact arithmetic.
//!
//! A request's body becomes a [`Quote`], whose [`hold`](Quote::hold) is reserved before the call.
//! The provider's answer, whole or through a [`Stream`], then becomes a [`Charge`].
//!
//! ```
//! use outlay_core_types::{Json, Setting};
//! use outlay_pricing::{Api, Charge, PriceList, Quote, Terms};
//!
//! let section: Json = r#"{"prices": {"small": {"input": 3, "output": 15}}}"#.parse()?;
//! let prices = PriceList::read(&Setting::root(&section), ".".as_ref())?;
//!
//! let body = br#"{"model": "small", "max_tokens": 100, "messages": []}"#;
//! let quote = Quote::new(Api::Chat, body, &prices, &Terms::default())?;
//! assert_eq!(quote.hold().to_string(), "0.001851");
//!
//! let answer = br#"{"usage": {"prompt_tokens": 10, "completion_tokens": 2}}"#;
//! assert_eq!(quote.bill(200, answer).charge, Charge::Reported("0.00006".parse()?));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod api;
mod body;
mod charge;
mod content;
mod features;
mod list;
mod litellm;
mod members;
mod price;
mod quote;
mod rates;
mod stream;
mod upstream;
mod usage;

pub use api::{Api, Provider};
pub use charge::{Bill, Charge};
pub use list::PriceList;
pub use quote::{Quote, QuoteError, Terms};
pub use stream::Stream;
pub use upstream::{Key, Upstream};
