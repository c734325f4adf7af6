//! Moves a request's arguments where a copy would be simpler. Parsed, they can take a hundred
//! times their length, so each copy that lives beside them counts.

use outlay_core_types::{Action, Json, Request, Semantics};
use std::mem;

/// The request's action, to which its arguments move until [`give_back`].
pub(crate) fn lend(request: &mut Request, semantics: Semantics) -> Action {
    let arguments = request.args.as_mut().map(mem::take);
    let mut action = Action::under(request, semantics);
    action.args = arguments.unwrap_or_default();
    action
}

pub(crate) fn give_back(request: &mut Request, arguments: Json) {
    if let Some(place) = &mut request.args {
        *place = arguments;
    }
}
