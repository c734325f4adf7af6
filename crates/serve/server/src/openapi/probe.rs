//! Asks a type's own `Deserialize` what it expects at some place, so that no schema can drift from it.

use serde::de::value::{MapAccessDeserializer, StrDeserializer};
use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};
use std::{any::type_name, fmt};

/// One step down into a value.
#[derive(Clone, Copy)]
pub(super) enum Step {
    /// A struct's field, or an enum's variant.
    Member(&'static str),
    /// What an option, a list or a map holds.
    Inside,
}

/// What a probe found. It travels as the error that ends the reading.
#[derive(Debug, PartialEq)]
pub(super) enum Shape {
    /// Its name, its Rust path and its fields.
    Struct(&'static str, &'static str, &'static [&'static str]),
    Words(&'static str, &'static [&'static str]),
    Optional,
    List,
    Map,
    Bool,
    Signed,
    Unsigned,
    /// A string, which is read into the Rust type with this name.
    Text(&'static str),
    /// The Rust type with this name reads itself.
    Opaque(&'static str),
    /// A struct was offered members, and wants this one too.
    Lacks(&'static str),
    /// A struct was offered a member that it does not have, and refused it.
    Closed,
    Unknown,
}

/// A deserializer that walks `path`, and stops with what is expected at its end.
#[derive(Clone, Copy)]
pub(super) struct Probe<'a> {
    path: &'a [Step],
    /// Members to offer to the struct there.
    offer: Option<&'a Map<String, Value>>,
    rust_type: &'static str,
}

impl<'a> Probe<'a> {
    pub(super) fn new(path: &'a [Step], offer: Option<&'a Map<String, Value>>) -> Self {
        Self { path, offer, rust_type: "" }
    }

    /// The next step, or `here` at the path's end.
    fn step(self, here: Shape) -> Result<Next<'a>, Shape> {
        match self.path.split_first() {
            Some((Step::Member(key), path)) => Ok(Next { key, probe: Self { path, ..self } }),
            Some((Step::Inside, path)) => Ok(Next { key: "key", probe: Self { path, ..self } }),
            None => Err(here),
        }
    }

    fn type_alone(self) -> &'static str {
        self.rust_type.trim_end_matches('>').rsplit("::").next().unwrap_or_default()
    }
}

macro_rules! leaves {
    ($($($method:ident)+ => |$probe:pat_param| $shape:expr;)+) => {$($(
        fn $method<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Shape> {
            let $probe = self;
            Err($shape)
        }
    )+)+};
}

impl<'de> Deserializer<'de> for Probe<'_> {
    type Error = Shape;

    leaves! {
        deserialize_any => |probe| Shape::Opaque(probe.type_alone());
        deserialize_str deserialize_string => |probe| Shape::Text(probe.type_alone());
        deserialize_bool => |_| Shape::Bool;
        deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 => |_| Shape::Signed;
        deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 => |_| Shape::Unsigned;
    }

    serde::forward_to_deserialize_any! {
        f32 f64 char bytes byte_buf unit unit_struct newtype_struct tuple tuple_struct identifier
        ignored_any
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Shape> {
        visitor.visit_some(self.step(Shape::Optional)?.probe)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Shape> {
        visitor.visit_seq(self.step(Shape::List)?)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Shape> {
        visitor.visit_map(self.step(Shape::Map)?)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        words: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Shape> {
        visitor.visit_enum(MapAccessDeserializer::new(self.step(Shape::Words(name, words))?))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Shape> {
        let Some(members) = self.offer.filter(|_| self.path.is_empty()) else {
            return visitor.visit_map(self.step(Shape::Struct(
                name,
                type_name::<V::Value>(),
                fields,
            ))?);
        };
        let refusal = Value::Object(members.clone()).deserialize_map(visitor).err();
        let refusal = refusal.map(|refusal| refusal.to_string());
        let is = |error: serde_json::Error| refusal == Some(error.to_string());
        Err(match fields.iter().find(|field| is(de::Error::missing_field(field))) {
            Some(field) => Shape::Lacks(field),
            None if members.keys().any(|key| is(de::Error::unknown_field(key, fields))) => {
                Shape::Closed
            }
            None => Shape::Unknown,
        })
    }
}

/// A map or a list whose first value is the rest of the probe.
struct Next<'a> {
    key: &'static str,
    probe: Probe<'a>,
}

impl<'de> MapAccess<'de> for Next<'_> {
    type Error = Shape;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, Shape> {
        seed.deserialize(StrDeserializer::new(self.key)).map(Some)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, Shape> {
        seed.deserialize(Probe { rust_type: type_name::<V::Value>(), ..self.probe })
    }
}

impl<'de> SeqAccess<'de> for Next<'_> {
    type Error = Shape;

    fn next_element_seed<T: DeserializeSeed<'de>>(
        &mut self,
        seed: T,
    ) -> Result<Option<T::Value>, Shape> {
        self.next_value_seed(seed).map(Some)
    }
}

impl de::Error for Shape {
    fn custom<T: fmt::Display>(_: T) -> Self {
        Self::Unknown
    }
}

impl std::error::Error for Shape {}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}
