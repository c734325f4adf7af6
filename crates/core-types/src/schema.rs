//! JSON Schemas of the types that read and write themselves by hand. The others derive theirs.

use crate::{Amount, Digest, Duration, Fixed, Glob, Json, Name, Number, Quantity, Timestamp};

const DECIMAL: &str = r"^[0-9]+\.[0-9]{6}$";

/// Gives a type a schema that others refer to by the type's name.
macro_rules! named {
    ($type:ident, $schema:tt) => {
        $crate::schema::named!($type, $schema, inline: false);
    };
    ($type:ident, $schema:tt, inline: $inline:literal) => {
        impl schemars::JsonSchema for $type {
            fn inline_schema() -> bool {
                $inline
            }

            fn schema_name() -> alloc::borrow::Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!($schema)
            }
        }
    };
}
pub(crate) use named;

named!(Amount, {"type": "string", "pattern": DECIMAL, "examples": ["0.250000"]});
named!(Fixed, {"type": "string", "pattern": DECIMAL, "examples": ["0.250000"]});
named!(Digest, {"type": "string", "pattern": "^[0-9a-f]{64}$"});
named!(Timestamp, {"type": "string", "format": "date-time", "examples": ["2026-03-02T09:00:00Z"]});

named!(Duration, {"type": "string", "examples": ["24h"]}, inline: true);
named!(Glob, {"type": "string"}, inline: true);
named!(Json, {}, inline: true);
named!(Name, {"type": "string"}, inline: true);
named!(Number, {"type": "number"}, inline: true);
named!(Quantity, {"type": ["string", "integer"], "pattern": DECIMAL}, inline: true);
