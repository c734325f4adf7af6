//! Helpers for values that are written as JSON strings.

use core::fmt;
use serde::de::{Deserializer, Error, Visitor};

/// Reads a string and parses it, without allocating for the string.
pub(crate) fn deserialize<'de, D: Deserializer<'de>, T, E: fmt::Display>(
    deserializer: D,
    expected: &'static str,
    parse: fn(&str) -> Result<T, E>,
) -> Result<T, D::Error> {
    struct Parse<T, E>(&'static str, fn(&str) -> Result<T, E>);

    impl<T, E: fmt::Display> Visitor<'_> for Parse<T, E> {
        type Value = T;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str(self.0)
        }

        fn visit_str<X: Error>(self, text: &str) -> Result<T, X> {
            (self.1)(text).map_err(X::custom)
        }
    }

    deserializer.deserialize_str(Parse(expected, parse))
}

/// For `skip_serializing_if`: stored forms leave defaults out.
pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Declares an enum whose variants are keywords: read in any letter case, written in one.
macro_rules! keywords {
    ($(#[$meta:meta])* pub enum $name:ident { $($(#[$doc:meta])* $variant:ident = $word:literal,)+ }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $name { $($(#[$doc])* $variant,)+ }

        impl $crate::Keyword for $name {
            const ALL: &'static [Self] = &[$(Self::$variant,)+];

            fn as_str(self) -> &'static str {
                match self { $(Self::$variant => $word,)+ }
            }
        }

        impl core::str::FromStr for $name {
            type Err = $crate::KeywordError;
            fn from_str(text: &str) -> Result<Self, Self::Err> {
                <Self as $crate::Keyword>::parse(text)
            }
        }

        impl core::fmt::Display for $name {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                f.pad($crate::Keyword::as_str(*self))
            }
        }

        #[cfg(feature = "schema")]
        $crate::schema::named!($name, {"type": "string", "enum": [$($word),+]});

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str($crate::Keyword::as_str(*self))
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                $crate::text::deserialize(deserializer, "a keyword", str::parse)
            }
        }
    };
}
pub(crate) use keywords;

/// A closed set of words, read in any letter case.
pub trait Keyword: Copy + 'static {
    /// Every value, in order.
    const ALL: &'static [Self];

    /// The word for this value.
    fn as_str(self) -> &'static str;

    /// The value that this word names.
    fn parse(text: &str) -> Result<Self, KeywordError> {
        let words = || Self::ALL.iter().copied();
        words().find(|word| word.as_str().eq_ignore_ascii_case(text.trim())).ok_or_else(|| {
            KeywordError { found: text.into(), expected: words().map(Self::as_str).collect() }
        })
    }
}

/// A word that is not in its set.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{found:?} is not one of {}", expected.join(", "))]
pub struct KeywordError {
    found: alloc::string::String,
    expected: alloc::vec::Vec<&'static str>,
}
