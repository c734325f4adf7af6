//! What the compiler refuses, and the traits that the main types must have and lack.

use outlay_core_types::{
    Action, Amount, AmountText, Conclusion, Decision, Digest, Engine, Findings, Fixed, Json,
    Number, Reading, Request, Snapshot, Value, Verdict,
};
use outlay_governor::{Governor, Ruling};
use outlay_ledger::{Command, Ledger, Outcome, Permit};
use serde::de::DeserializeOwned;
use static_assertions::{assert_impl_all, assert_not_impl_any, assert_obj_safe, const_assert};
use std::ops::{Add, Deref, DerefMut, Mul, Sub};

/// After a change of wording in the compiler, `TRYBUILD=overwrite` writes the new messages.
#[test]
fn each_forbidden_program_fails_to_compile_for_its_own_reason() {
    trybuild::TestCases::new().compile_fail("tests/refused/*.rs");
}

// No float gets in or out, by way of any other type either.
assert_not_impl_any!(Amount: TryFrom<f32>, TryFrom<f64>, TryInto<f32>, TryInto<f64>, Mul<f64>);
assert_not_impl_any!(Fixed: TryFrom<f32>, TryFrom<f64>, TryInto<f32>, TryInto<f64>, Mul<f64>);
assert_not_impl_any!(Number: TryFrom<f32>, TryFrom<f64>);
assert_not_impl_any!(Json: TryFrom<f32>, TryFrom<f64>);
assert_not_impl_any!(Value: TryFrom<f32>, TryFrom<f64>);
assert_not_impl_any!(f32: AmountText);

// An amount has no operator that could overflow, and no integer is one without its unit.
assert_not_impl_any!(Amount: Add<Amount>, Sub<Amount>, Mul<u64>, From<u64>, From<u128>);

// A decision is plain data, and a ruling or a permit is not.
assert_impl_all!(Decision: Clone, Eq, DeserializeOwned);
assert_not_impl_any!(Ruling: Clone, Default, DeserializeOwned, From<Decision>, DerefMut, AsMut<Decision>);
assert_not_impl_any!(Permit: Clone, Default, DeserializeOwned, From<Request>, DerefMut, AsMut<Request>);
assert_not_impl_any!(Command: From<Decision>);

// An engine cannot swap what has been found for less.
assert_not_impl_any!(Findings: Clone, Default, DeserializeOwned, DerefMut);
assert_not_impl_any!(Conclusion<'static>: Clone, Default, DerefMut);

// No verdict comes about by default, and no reading slips into a value.
assert_not_impl_any!(Verdict: Default);
assert_not_impl_any!(Reading<Fixed>: Deref, Into<Fixed>, Into<Option<Fixed>>, PartialOrd);
const_assert!((Verdict::Approve as u8) < Verdict::Review as u8);
const_assert!((Verdict::Review as u8) < Verdict::Escalate as u8);
const_assert!((Verdict::Escalate as u8) < Verdict::Reject as u8);

const_assert!(size_of::<Digest>() == 32);

assert_obj_safe!(Engine);
assert_impl_all!(Box<dyn Engine>: Send, Sync);
assert_impl_all!((Request, Action, Snapshot, Decision, Governor, Ruling): Send, Sync);
assert_impl_all!((Command, Outcome, Permit): Send, Sync);
assert_impl_all!(Ledger: Send);
