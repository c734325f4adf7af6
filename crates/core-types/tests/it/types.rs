//! What the types promise at compile time.

use outlay_core_types::*;
use static_assertions::{assert_impl_all, assert_not_impl_any, assert_obj_safe, const_assert};
use std::ops::{Add, Mul, Sub};

assert_not_impl_any!(Amount: From<f64>, From<f32>, TryFrom<f64>, TryFrom<f32>, Into<f64>);
assert_not_impl_any!(Fixed: From<f64>, From<f32>, TryFrom<f64>, TryFrom<f32>, Into<f64>);
assert_not_impl_any!(Number: From<f64>, From<f32>);
assert_not_impl_any!(Json: From<f64>, From<f32>);
assert_not_impl_any!(Value: From<f64>, From<f32>);
assert_not_impl_any!(f64: AmountText);
assert_not_impl_any!(f32: AmountText);

// An operator could overflow, and a bare integer could mean whole units or atomic ones.
assert_not_impl_any!(Amount: Add<Amount>, Sub<Amount>, Mul<Amount>, From<u64>, From<u128>, From<i64>);
// No verdict arises by default.
assert_not_impl_any!(Verdict: Default);
assert_not_impl_any!(Decision: Default);

assert_obj_safe!(Engine);
assert_impl_all!(dyn Engine: Send, Sync);
assert_impl_all!(Action: Send, Sync);
assert_impl_all!(Decision: Send, Sync);
assert_impl_all!(Meter: Send, Sync);
assert_impl_all!(Request: Send, Sync);
assert_impl_all!(SettingError: Send, Sync, std::error::Error);
assert_impl_all!(Snapshot: Send, Sync);
assert_impl_all!(Amount: Copy, Ord, Send, Sync);

// These are copied many times in each decision.
const_assert!(size_of::<Amount>() == 16);
const_assert!(size_of::<Digest>() == 32);
const_assert!(size_of::<Name>() <= 24);
const_assert!(size_of::<Option<Verdict>>() == 1);
const_assert!(size_of::<Reading<Value>>() <= 32);
const_assert!(size_of::<Tally>() <= 32);
const_assert!(size_of::<Timestamp>() == 8);
