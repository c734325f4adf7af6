//! Checks that are made on waiting commands, just before their transaction.

use super::Job;
use outlay_ledger::{Code, Command, Error, Ledger};
use std::any::{Any, TypeId};

/// A condition on one command, such as that its sender's token is still good.
///
/// It is given to [`Outlay::submit_checked`](crate::Outlay::submit_checked), and is kept until its
/// command has run. No command of this handle runs between the check and the transaction.
pub trait Check: Send + Sized + 'static {
    /// Checks every command of the next transaction that has a check of this type, so that one
    /// read can serve them all. Gives a result for each, in order. An error is that command's answer.
    fn check_all(ledger: &mut Ledger, waiting: &[(&Self, &Command)]) -> Vec<Result<(), Error>>;
}

/// A [`Check`] of any type.
pub(crate) struct AnyCheck {
    value: Box<dyn Any + Send>,
    kind: TypeId,
    refuse_failures: fn(&mut Ledger, Vec<Job>) -> Vec<Job>,
}

impl AnyCheck {
    pub(crate) fn new<C: Check>(check: C) -> Self {
        Self { value: Box::new(check), kind: TypeId::of::<C>(), refuse_failures: refuse_by::<C> }
    }
}

/// Answers the jobs that fail their checks, and gives the rest.
pub(super) fn refuse_failures(ledger: &mut Ledger, mut jobs: Vec<Job>) -> Vec<Job> {
    let mut done = Vec::new();
    loop {
        let mut checks = jobs.iter().filter_map(|job| job.check.as_ref());
        let Some(check) = checks.find(|check| !done.contains(&check.kind)) else { return jobs };
        done.push(check.kind);
        jobs = (check.refuse_failures)(ledger, jobs);
    }
}

fn refuse_by<C: Check>(ledger: &mut Ledger, jobs: Vec<Job>) -> Vec<Job> {
    fn checked<C: Check>(job: &Job) -> Option<(&C, &Command)> {
        job.check.as_ref()?.value.downcast_ref().zip(job.commands.first())
    }
    let waiting: Vec<_> = jobs.iter().filter_map(checked::<C>).collect();
    let mut results = C::check_all(ledger, &waiting).into_iter();
    let mut passed = Vec::with_capacity(jobs.len());
    for job in jobs {
        match checked::<C>(&job).map(|_| results.next()) {
            None | Some(Some(Ok(()))) => passed.push(job),
            Some(Some(Err(error))) => job.reply.refuse(&error),
            Some(None) => job.reply.refuse(&Error::new(Code::Internal, "a check gave no result")),
        }
    }
    passed
}
