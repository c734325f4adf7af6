//! Numbers, text and the ways of putting values together.

use super::Wire;
use outlay_core_types::Name;
use std::collections::BTreeMap;

macro_rules! little_endian {
    ($($number:ty),+) => {$(
        impl Wire for $number {
            fn put(&self, out: &mut Vec<u8>) {
                out.extend_from_slice(&self.to_le_bytes());
            }

            fn take(input: &mut &[u8]) -> Option<Self> {
                let (bytes, rest) = input.split_first_chunk()?;
                *input = rest;
                Some(Self::from_le_bytes(*bytes))
            }
        }
    )+};
}

little_endian!(u8, u32, u64, i64, u128);

impl Wire for bool {
    fn put(&self, out: &mut Vec<u8>) {
        out.push((*self).into());
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        u8::take(input)?.try_into().ok()
    }
}

fn put_length(length: usize, out: &mut Vec<u8>) {
    u32::try_from(length).unwrap_or(u32::MAX).put(out);
}

pub(super) fn put_text(text: &str, out: &mut Vec<u8>) {
    put_length(text.len(), out);
    out.extend_from_slice(text.as_bytes());
}

pub(super) fn take_text<'a>(input: &mut &'a [u8]) -> Option<&'a str> {
    let length = u32::take(input)?.try_into().ok()?;
    str::from_utf8(input.split_off(..length)?).ok()
}

impl Wire for String {
    fn put(&self, out: &mut Vec<u8>) {
        put_text(self, out);
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        take_text(input).map(Into::into)
    }
}

impl Wire for Name {
    fn put(&self, out: &mut Vec<u8>) {
        put_text(self, out);
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        take_text(input).map(Self::new)
    }
}

impl<T: Wire> Wire for Option<T> {
    fn put(&self, out: &mut Vec<u8>) {
        self.is_some().put(out);
        self.iter().for_each(|value| value.put(out));
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        if bool::take(input)? { T::take(input).map(Some) } else { Some(None) }
    }
}

impl<T: Wire> Wire for Vec<T> {
    fn put(&self, out: &mut Vec<u8>) {
        put_length(self.len(), out);
        self.iter().for_each(|item| item.put(out));
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        // A count is only a claim, so it reserves little.
        const MAX_RESERVED: u32 = 64;
        let count = u32::take(input)?;
        let mut items = Self::with_capacity(count.min(MAX_RESERVED) as usize);
        for _ in 0..count {
            items.push(T::take(input)?);
        }
        Some(items)
    }
}

impl<K: Wire + Ord, V: Wire> Wire for BTreeMap<K, V> {
    fn put(&self, out: &mut Vec<u8>) {
        put_length(self.len(), out);
        for (key, value) in self {
            key.put(out);
            value.put(out);
        }
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        let mut map = Self::new();
        for _ in 0..u32::take(input)? {
            map.insert(K::take(input)?, V::take(input)?);
        }
        Some(map)
    }
}

macro_rules! tuple {
    ($($part:ident $place:tt),+) => {
        impl<$($part: Wire),+> Wire for ($($part,)+) {
            fn put(&self, out: &mut Vec<u8>) {
                $(self.$place.put(out);)+
            }

            fn take(input: &mut &[u8]) -> Option<Self> {
                Some(($($part::take(input)?,)+))
            }
        }
    };
}

tuple!(A 0, B 1);
tuple!(A 0, B 1, C 2);
