//! Calls that the server has answered with a question. Each goes on, as the same action, when the
//! client repeats it with the answer, and is closed on the record if the client never does.

use super::{Session, requests::remember};
use crate::{calls::Running, lock, message::Message};
use outlay::Json;
use std::{
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

/// How long a client has to answer. After that, its answer is a new call.
const PATIENCE: Duration = Duration::from_secs(15 * 60);
const SWEEP_EVERY: Duration = Duration::from_secs(30);

pub(super) struct Paused {
    call: Running,
    request_state: Option<Json>,
    since: Instant,
}

impl Session {
    pub(super) fn pause(self: &Arc<Self>, call: Running, request_state: Option<Json>) {
        let mut state = lock(&self.state);
        if state.is_closed {
            drop(state);
            return call.abandon();
        }
        let oldest =
            remember(&mut state.paused, Paused { call, request_state, since: Instant::now() });
        drop(state);
        oldest.into_iter().for_each(|paused| paused.call.abandon());
        self.sweeper.call_once(|| {
            let session = Arc::downgrade(self);
            // Without this thread, such calls are still closed when the session ends.
            drop(thread::Builder::new().spawn(move || {
                while session.upgrade().inspect(|it| it.abandon_paused(PATIENCE)).is_some() {
                    thread::sleep(SWEEP_EVERY);
                }
            }));
        });
    }

    pub(super) fn take_paused(&self, message: &Message) -> Option<Running> {
        message.param("inputResponses").or(message.param("requestState"))?;
        let mut state = lock(&self.state);
        let at = state.paused.iter().position(|Paused { call, request_state, .. }| {
            call.tool() == message.subject()
                && call.asked == *message.arguments()
                && request_state.as_ref() == message.param("requestState")
        })?;
        state.paused.remove(at).map(|paused| paused.call)
    }

    /// Closes the calls that have waited for at least so long.
    pub(super) fn abandon_paused(self: &Arc<Self>, age: Duration) {
        let _busy = self.busy();
        let next = || lock(&self.state).paused.pop_front_if(|paused| paused.since.elapsed() >= age);
        std::iter::from_fn(next).for_each(|paused| paused.call.abandon());
    }
}
