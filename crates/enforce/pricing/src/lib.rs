//! What a model call can cost at worst, and what it did cost, in exact arithmetic.
//!
//! A request's body is parsed into a [`Prompt`], and priced as a [`Call`]. That gives a [`Quote`],
//! whose [`hold`](Quote::hold) is reserved before the call is sent. The provider's answer, whole or
//! through a [`Stream`], then becomes a [`Bill`]. This crate sends nothing, and knows no budget.
//!
//! ```
//! use outlay_core_types::{Json, Setting};
//! use outlay_pricing::{Charge, PriceList, Protocol, Quote, Terms};
//!
//! let section: Json = r#"{"prices": {"small": {"input": 3, "output": 15}}}"#.parse()?;
//! let prices = PriceList::read(&Setting::root(&section), ".".as_ref())?;
//! let route = Protocol::OPENAI.route("POST", "/v1/chat/completions", "").ok_or("no route")?;
//!
//! let body = br#"{"model": "small", "max_tokens": 100, "messages": []}"#;
//! let quote = Quote::ceiling(&route.api.ok_or("it is free")?, body, &prices, &Terms::default())?;
//! assert_eq!(quote.hold().to_string(), "0.001851");
//!
//! let answer = br#"{"usage": {"prompt_tokens": 10, "completion_tokens": 2}}"#;
//! assert_eq!(quote.bill(200, answer).charge, Charge::Reported("0.00006".parse()?));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod bill;
mod body;
mod call;
mod catalog;
mod content;
mod conversations;
mod edits;
mod features;
mod list;
mod litellm;
mod members;
mod preset;
mod price;
mod protocol;
mod quote;
mod rates;
mod stream;
mod upstream;

pub use bill::{Bill, Charge};
pub use body::Prompt;
pub use call::Call;
pub use catalog::Catalog;
pub use conversations::Conversations;
pub use list::{Listed, PriceList};
pub use protocol::{Api, Protocol, Route};
pub use quote::{Quote, QuoteError};
pub use stream::Stream;
pub use upstream::{Key, Terms, Upstream};
