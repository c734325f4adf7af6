//! Passes a stream on as it comes, and reads it to its end even when the caller has left.

use crate::{
    Caller, Report,
    call::End,
    client::{MAX_ANSWER_BYTES, broke_off},
    refusal::Refusal,
};
use axum::body::{Body, Bytes};
use http_body::Frame;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use outlay_pricing::{Bill, Quote, Stream};
use std::{
    convert::Infallible,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
    time::Duration,
};
use tokio::{sync::mpsc, time::timeout};

/// How many pieces wait for a slow caller before the provider has to wait as well.
const BUFFERED_PIECES: usize = 64;
/// How long a caller has to take the error that ends its stream.
const LAST_WORD: Duration = Duration::from_secs(10);

/// A provider's stream, and the sending end of the caller's.
pub(crate) struct Relay {
    answer: Incoming,
    caller: mpsc::Sender<Bytes>,
    /// Whether the protocol's last event has come.
    has_ended: bool,
}

impl Relay {
    /// The body keeps the caller, since its connection is in use until the last piece is taken.
    pub(crate) fn new(answer: Incoming, caller: Arc<dyn Caller>) -> (Self, Body) {
        let (sender, receiver) = mpsc::channel(BUFFERED_PIECES);
        let relay = Self { answer, caller: sender, has_ended: false };
        (relay, Body::new(Pieces { receiver, _caller: caller }))
    }

    /// Passes on all but the stream's last bytes, which it returns with the bill.
    pub(crate) async fn run(
        &mut self,
        quote: &Quote,
        end: &End,
        report: &mut Report,
    ) -> (Bill, Result<Vec<u8>, Refusal>) {
        let mut stream = Stream::new(quote);
        let last = end.bound(self.read(&mut stream)).await.flatten();
        match &last {
            Err(refusal) => refusal.note_in(report),
            Ok(_) if stream.has_failed() => report.result = Report::PROVIDER_ERROR,
            Ok(_) => {}
        }
        self.has_ended = stream.has_ended();
        (stream.bill(), last)
    }

    /// Sends the last bytes, and ends the caller's stream.
    pub(crate) async fn finish(self, last: Vec<u8>) {
        let Self { mut answer, caller, has_ended } = self;
        let _ = timeout(LAST_WORD, async move {
            pass(&caller, last).await;
            drop(caller);
            // A connection is used again only once its answer has been read to the end.
            while has_ended && matches!(answer.frame().await, Some(Ok(_))) {}
        })
        .await;
    }

    async fn read(&mut self, stream: &mut Stream<'_>) -> Result<Vec<u8>, Refusal> {
        while let Some(frame) = self.answer.frame().await {
            let frame = frame.map_err(|error| broke_off(&error))?;
            let bytes = frame.data_ref().map(|bytes| stream.push(bytes)).unwrap_or_default();
            if stream.has_ended() {
                return Ok(bytes);
            }
            if stream.pending() > MAX_ANSWER_BYTES {
                return Err(Refusal::upstream("the provider sent an event with no end"));
            }
            pass(&self.caller, bytes).await;
        }
        Ok(stream.finish())
    }
}

/// A caller that has left is no reason to stop: the usage comes last.
async fn pass(caller: &mpsc::Sender<Bytes>, bytes: Vec<u8>) {
    if !bytes.is_empty() {
        let _ = caller.send(bytes.into()).await;
    }
}

struct Pieces {
    receiver: mpsc::Receiver<Bytes>,
    _caller: Arc<dyn Caller>,
}

impl http_body::Body for Pieces {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        self.receiver.poll_recv(context).map(|piece| piece.map(|bytes| Ok(Frame::data(bytes))))
    }
}
