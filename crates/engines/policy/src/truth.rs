//! Three-valued logic.

use core::ops::Not;

/// Ordered so that `min` is AND and `max` is OR.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Truth {
    False,
    Untold,
    True,
}

impl Truth {
    #[inline]
    pub(crate) fn all(parts: impl IntoIterator<Item = Self>) -> Self {
        let mut whole = Self::True;
        for part in parts {
            whole = whole.min(part);
            if whole == Self::False {
                break;
            }
        }
        whole
    }

    #[inline]
    pub(crate) fn any(parts: impl IntoIterator<Item = Self>) -> Self {
        !Self::all(parts.into_iter().map(Not::not))
    }

    /// What two readings of one value say, if they agree.
    #[inline]
    pub(crate) fn agreed(one: bool, other: bool) -> Self {
        if one == other { one.into() } else { Self::Untold }
    }
}

impl From<bool> for Truth {
    #[inline]
    fn from(value: bool) -> Self {
        if value { Self::True } else { Self::False }
    }
}

impl Not for Truth {
    type Output = Self;

    #[inline]
    fn not(self) -> Self {
        match self {
            Self::False => Self::True,
            Self::Untold => Self::Untold,
            Self::True => Self::False,
        }
    }
}
