//! The two ends of one caller's answers: the leader's [`Reply`] and the caller's [`Pending`].

use super::lock;
use outlay_ledger::{Code, Error, Outcome};
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};

pub(crate) type Answers = Vec<Result<Outcome, Error>>;

/// Commands that have been submitted. Awaiting it gives an answer for each, once they are durable.
///
/// It needs no particular runtime. Dropping it withdraws the commands, unless they have begun.
#[derive(Debug)]
#[must_use = "dropping it withdraws the commands"]
pub struct Pending(Arc<Mutex<Slot>>);

/// The leader's end. If it is dropped unanswered, as in a panic, the answers are `uncertain`.
pub(crate) struct Reply {
    slot: Arc<Mutex<Slot>>,
    commands: usize,
    answers: Option<Answers>,
}

#[derive(Debug, Default)]
struct Slot {
    stage: Stage,
    waker: Option<Waker>,
    must_lead: bool,
}

#[derive(Debug, Default, PartialEq)]
enum Stage {
    #[default]
    Queued,
    Withdrawn,
    Begun,
    Answered(Answers),
}

impl Pending {
    /// Takes the commands back. Gives `true` if they will never run, and `false` if they have begun.
    pub fn withdraw(self) -> bool {
        self.try_withdraw()
    }

    fn try_withdraw(&self) -> bool {
        let mut slot = lock(&self.0);
        if slot.stage == Stage::Queued {
            slot.stage = Stage::Withdrawn;
        }
        slot.stage == Stage::Withdrawn
    }

    /// Blocks until the answers come, and calls `lead` if it is this caller's turn to commit.
    pub(super) fn wait(mut self, lead: impl Fn()) -> Answers {
        let waker = Waker::from(Arc::new(Unpark(thread::current())));
        loop {
            if let Poll::Ready(answers) = Pin::new(&mut self).poll(&mut Context::from_waker(&waker))
            {
                return answers;
            }
            let must_lead = {
                let mut slot = lock(&self.0);
                // A leader answers itself, and needs no waking for that.
                slot.waker = slot.waker.take().filter(|_| !slot.must_lead);
                std::mem::take(&mut slot.must_lead)
            };
            if must_lead { lead() } else { thread::park() }
        }
    }
}

impl Future for Pending {
    type Output = Vec<Result<Outcome, Error>>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let mut slot = lock(&self.0);
        if let Stage::Answered(answers) = &mut slot.stage {
            return Poll::Ready(std::mem::take(answers));
        }
        slot.waker = Some(context.waker().clone());
        Poll::Pending
    }
}

impl Drop for Pending {
    fn drop(&mut self) {
        self.try_withdraw();
    }
}

impl Reply {
    /// Both ends, for this many commands.
    pub(crate) fn new(commands: usize) -> (Self, Pending) {
        let slot = Arc::<Mutex<Slot>>::default();
        (Self { slot: slot.clone(), commands, answers: None }, Pending(slot))
    }

    /// Gives `false` if the caller has withdrawn. After `true`, it no longer can.
    pub(crate) fn begin(&self) -> bool {
        let mut slot = lock(&self.slot);
        if slot.stage == Stage::Queued {
            slot.stage = Stage::Begun;
        }
        slot.stage == Stage::Begun
    }

    /// Hands over the next answers, one for each of the caller's commands.
    pub(crate) fn answer_from(mut self, answers: impl Iterator<Item = Result<Outcome, Error>>) {
        self.answers = Some(answers.take(self.commands).collect());
    }

    pub(crate) fn refuse(self, error: &Error) {
        self.answer_from(std::iter::repeat_with(|| Err(error.clone())));
    }

    pub(super) fn ask_to_lead(&self) {
        self.update(|slot| slot.must_lead = true);
    }

    fn update(&self, change: impl FnOnce(&mut Slot)) {
        let mut slot = lock(&self.slot);
        change(&mut slot);
        let waker = slot.waker.take();
        drop(slot);
        waker.into_iter().for_each(Waker::wake);
    }
}

impl Drop for Reply {
    fn drop(&mut self) {
        let answers = self.answers.take().unwrap_or_else(|| {
            let lost = Error::new(Code::Uncertain, "the thread that was committing has panicked");
            vec![Err(lost); self.commands]
        });
        self.update(|slot| {
            if slot.stage != Stage::Withdrawn {
                slot.stage = Stage::Answered(answers);
            }
        });
    }
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}
