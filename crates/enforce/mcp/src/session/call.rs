//! Takes a `tools/call` through the gate, and its answer back.

use super::{Busy, Session};
use crate::{
    calls::{Decided, Refused, Running},
    lock, log,
    message::Message,
    reply::{Reply, Sink},
};
use outlay::{Json, ledger::effects::Observation};
use outlay_toolcall::explain;
use std::{
    sync::{
        Arc,
        mpsc::{self, RecvTimeoutError},
    },
    thread,
    time::{Duration, Instant},
};

const POLL: Duration = Duration::from_millis(100);
const PROGRESS_EVERY: Duration = Duration::from_secs(5);

impl Session {
    pub(super) fn call(self: &Arc<Self>, id: Json, mut message: Message, client: Sink) {
        let busy = self.busy();
        if let Some(call) = self.take_paused(&message) {
            if let Err(why) = self.calls.resume(&call) {
                call.abandon();
                return self.refuse(&id, &why);
            }
            if call.arguments != *message.arguments() {
                message.set(&["params"], "arguments", call.arguments.clone());
            }
            return self.dispatch(&id, &message, call, Observation::unknown);
        }
        self.learn_tools(&message);
        let annotated = lock(&self.catalog).risk(message.subject().unwrap_or_default());
        match self.calls.decide(message, annotated) {
            Err(why) => self.refuse(&id, &why),
            Ok(call) if call.outcome().is_pending() => self.review_aside(busy, id, call, client),
            Ok(call) => self.begin(&id, &call),
        }
    }

    /// Tells the ledger of the server's answer, and gives what the client is to see.
    pub(super) fn conclude(
        self: &Arc<Self>,
        call: Running,
        id: &Json,
        is_stateless: bool,
        answer: Reply,
    ) -> Reply {
        let objection = call.objection_to(&answer).map(|why| {
            let why = format!("the tool ran, but outlay withheld its result: {why}");
            Reply::tool_error(id, is_stateless, &format!("{why} (action {})", call.id()))
        });
        if answer.raw(&["result", "resultType"]) == Some(r#""input_required""#) {
            self.pause(call, answer.get(&["result", "requestState"]));
        } else {
            let seen = call.observation(&answer);
            call.close(seen);
        }
        objection.unwrap_or(answer)
    }

    fn review_aside(self: &Arc<Self>, busy: Busy, id: Json, call: Decided, client: Sink) {
        let (action, request) = (call.outcome().id.clone(), id.clone());
        let review = move || {
            let (Busy(session), mut call) = (&busy, call);
            match session.review(&id, &mut call, &client) {
                Ok(()) => session.begin(&id, &call),
                Err(why) => {
                    session.calls.withdraw(&call.outcome().id);
                    session.refuse(&id, &why);
                }
            }
        };
        if let Err(error) = thread::Builder::new().spawn(review) {
            self.calls.withdraw(&action);
            self.refuse(&request, &error.to_string());
        }
    }

    fn review(&self, id: &Json, call: &mut Decided, client: &Sink) -> Result<(), Refused> {
        let (tool, action) = (call.message.subject().unwrap_or_default(), &call.outcome().id);
        let why = explain(call.outcome());
        let notice = format!("{tool} waits for `outlay approve {action} --by NAME`: {why}");
        log(&notice);
        let (mut reports, mut next_report) = (0u64, Instant::now());
        while call.outcome().is_pending() {
            if !self.is_wanted(id) || lock(&self.state).is_draining {
                return Err("the client left while it waited for a review".into());
            }
            // Many clients wait on while there is progress. It must rise, and stay below the tool's.
            if let Some(token) = call.message.meta("progressToken")
                && Instant::now() >= next_report
            {
                (reports, next_report) = (reports + 1, Instant::now() + PROGRESS_EVERY);
                let params = Json::object([
                    ("progressToken", token.clone()),
                    ("progress", format!("{reports}e-9").parse().unwrap_or_default()),
                    ("message", notice.as_str().into()),
                ]);
                client(Reply::notification("notifications/progress", params));
            }
            self.calls.wait(call, POLL)?;
        }
        Ok(())
    }

    fn begin(self: &Arc<Self>, id: &Json, call: &Decided) {
        match self.calls.begin(call) {
            Ok(running) => self.dispatch(id, &call.message, running, Observation::absent),
            Err(why) => self.refuse(id, &why),
        }
    }

    /// `unsent` is what is known of the effect if the message is not sent after all.
    fn dispatch(
        self: &Arc<Self>,
        id: &Json,
        message: &Message,
        call: Running,
        unsent: fn(&'static str) -> Observation,
    ) {
        let headers = lock(&self.catalog).headers(call.tool().unwrap_or_default(), &call.arguments);
        let timer = call.timeout().map(|timeout| self.start_timer(id, &call, timeout)).transpose();
        let mut state = lock(&self.state);
        let is_closed = state.is_closed;
        match (state.open.get_mut(&id.to_string()), timer) {
            (Some(open), Ok(timer)) if !open.is_cancelled && !is_closed => {
                (open.is_sent, open.call, open.timer) = (true, Some(call), timer);
                // Only now can the timer find the call.
                open.timer.iter().for_each(|timer| timer.send(()).unwrap_or(()));
                drop(state);
                self.send(message, headers);
            }
            _ => {
                drop(state);
                let why = "it was stopped before it was sent";
                call.close(unsent(why));
                self.refuse(id, why);
            }
        }
    }

    fn start_timer(
        self: &Arc<Self>,
        id: &Json,
        call: &Running,
        timeout: Duration,
    ) -> std::io::Result<mpsc::Sender<()>> {
        let (session, id, action) = (self.clone(), id.clone(), call.id().clone());
        let (timer, events) = mpsc::channel();
        thread::Builder::new().spawn(move || {
            if events.recv().is_ok()
                && events.recv_timeout(timeout) == Err(RecvTimeoutError::Timeout)
                && let Some(open) = session.give_up(&id)
            {
                let why = format!(
                    "outlay stopped waiting at timeout_seconds; the call may have run (action {action})"
                );
                (open.client)(Reply::tool_error(&id, open.is_stateless, &why));
                session.send(&Message::cancelling(&id, "timed out"), Vec::new());
            }
        })?;
        Ok(timer)
    }

    fn is_wanted(&self, id: &Json) -> bool {
        let state = lock(&self.state);
        !state.is_closed && state.open.get(&id.to_string()).is_some_and(|open| !open.is_cancelled)
    }

    fn refuse(&self, id: &Json, why: &str) {
        let open = lock(&self.state).open.remove(&id.to_string());
        if let Some(open) = open.filter(|open| !open.is_cancelled) {
            let why = format!("outlay refused this call: {why}");
            (open.client)(Reply::tool_error(id, open.is_stateless, &why));
        }
    }
}
