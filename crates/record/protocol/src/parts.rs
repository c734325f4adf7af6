//! Exhaustive forms of the protocol's types, for outlay's own ledger and server.
//!
//! The public types are `#[non_exhaustive]`, so that a release can add to them. That would also stop
//! the ledger from building them, and would hide a new command behind `_ =>` in each `match`. The
//! forms here are generated from the same definitions, and the compiler finds every place that an
//! addition must reach. They change with each release: programs should not use this module.

pub use crate::command::fields::parts::*;
pub use crate::command::table::{Asked, COMMANDS, Callers, Row};
pub use crate::effects::parts::*;
pub use crate::effects::steps::{Attempted, Observed, parts::*};
pub use crate::outcome::{Answered, parts::*};
pub use crate::permit::attach_permit;
pub use crate::view::parts::*;

/// Defines public structs that may gain fields, and in `parts` an exhaustive twin that converts into each.
///
/// Two attributes in brackets at the start go on every struct. A field after `+` is private to the public struct, and starts at its default.
macro_rules! growing {
    ([$first:meta, $second:meta] $($(#[$doc:meta])* $name:ident $fields:tt)+) => {
        growing! { $(#[$first] #[$second] $(#[$doc])* $name $fields)+ }
    };
    ($(
        $(#[$doc:meta])* $name:ident { $($(#[$meta:meta])* $field:ident: $type:ty,)* }
        $(+ { $own:ident: $own_type:ty })?
    )+) => {
        $(
            #[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
            #[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
            $(#[$doc])*
            #[non_exhaustive]
            pub struct $name {
                $($(#[$meta])* pub $field: $type,)*
                $(#[serde(skip)] pub(crate) $own: $own_type,)?
            }

            impl From<parts::$name> for $name {
                fn from(parts::$name { $($field,)* }: parts::$name) -> Self {
                    Self { $($field,)* $($own: <$own_type>::default(),)? }
                }
            }
        )+

        /// Each twin has a module to itself, so that its fields have the public types and not other twins.
        #[allow(non_snake_case, reason = "a module is named after its struct")]
        mod twins {
            $(pub(super) mod $name {
                #[allow(unused_imports, reason = "a struct may name no type")]
                use super::super::*;
                #[doc = concat!("Every field of `", stringify!($name), "`, which it converts into.")]
                #[derive(Debug)]
                #[allow(missing_docs, reason = "the public struct describes the same fields")]
                pub struct $name { $(pub $field: $type,)* }
            })+
        }

        pub(crate) mod parts {
            $(pub use super::twins::$name::$name;)+
        }
    };
}

pub(crate) use growing;
