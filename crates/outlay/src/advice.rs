//! Asking a model, when `eiap` says that it pays.

use crate::Outlay;
use outlay_core_types::{Advice, Request, Value};
use outlay_ledger::command::Advised;
use outlay_ledger::{ActionOutcome, Command};

const WORTH_ASKING: &str = "eiap.worth_asking";

/// A second opinion, which can only tighten. It is asked outside every lock.
pub trait Advisor: Send + Sync {
    /// Gives its advice, and its words for the record. `preview` is a dry run of the request, and
    /// `outlay` has no advisor, so that the advice's own cost can be held there.
    fn advise(
        &self,
        outlay: &Outlay,
        request: &Request,
        preview: &ActionOutcome,
    ) -> (Advice, Option<String>);
}

/// The command with advice attached, if it is a new authorization that is worth it.
pub(crate) fn consult(advisor: &dyn Advisor, outlay: &Outlay, command: Command) -> Command {
    let request = match command {
        Command::Authorize(request) if !request.dry_run => request,
        other => return other,
    };
    let worth_it = |preview: &ActionOutcome| {
        !preview.repeat && preview.facts.get(WORTH_ASKING).measured() == Some(&Value::Bool(true))
    };
    match outlay.authorize(request.clone().dry_run()).ok().filter(worth_it) {
        Some(preview) => {
            let (advice, words) = advisor.advise(outlay, &request, &preview);
            Command::Advised(Advised::new(request, advice, words))
        }
        None => Command::Authorize(request),
    }
}
