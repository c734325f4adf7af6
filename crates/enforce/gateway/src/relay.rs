//! Passes a stream on as it comes, and reads it to its end even when the caller has left.

use crate::{
    Caller,
    call::End,
    client::{MAX_ANSWER_BYTES, broke_off},
    hold::Hold,
    refusal::Refusal,
};
use axum::body::{Body, Bytes};
use http_body::Frame;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use outlay_pricing::{Provider, Quote, Stream};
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

/// The sending end of a response's body.
pub(crate) struct Relay(mpsc::Sender<Bytes>);

impl Relay {
    /// The body keeps the caller, since its connection is in use until the last piece is taken.
    pub(crate) fn new(caller: Arc<dyn Caller>) -> (Self, Body) {
        let (sender, receiver) = mpsc::channel(BUFFERED_PIECES);
        (Self(sender), Body::new(Pieces { receiver, _caller: caller }))
    }

    pub(crate) async fn run(
        self,
        mut answer: Incoming,
        provider: Provider,
        quote: &Quote,
        mut hold: Hold,
        end: End,
    ) {
        let mut stream = Stream::new(quote);
        let last = end.bound(self.read(&mut answer, &mut stream)).await.flatten();
        // The caller sees the last event only now, so its next call finds the hold released.
        hold.close(stream.bill()).await;
        let last = last.unwrap_or_else(|refusal| refusal.into_event(provider).into());
        let _ = timeout(LAST_WORD, async move {
            self.pass(last).await;
            drop(self);
            // A connection is used again only once its answer has been read to the end.
            while stream.has_ended() && matches!(answer.frame().await, Some(Ok(_))) {}
        })
        .await;
    }

    /// Passes on all but the stream's last bytes, which it returns.
    async fn read(
        &self,
        answer: &mut Incoming,
        stream: &mut Stream<'_>,
    ) -> Result<Vec<u8>, Refusal> {
        while let Some(frame) = answer.frame().await {
            let frame = frame.map_err(|error| broke_off(&error))?;
            let bytes = frame.data_ref().map(|bytes| stream.push(bytes)).unwrap_or_default();
            if stream.has_ended() {
                return Ok(bytes);
            }
            if stream.pending() > MAX_ANSWER_BYTES {
                return Err(Refusal::upstream("the provider sent an event with no end"));
            }
            self.pass(bytes).await;
        }
        Ok(stream.finish())
    }

    /// A caller that has left is no reason to stop: the usage comes last.
    async fn pass(&self, bytes: Vec<u8>) {
        if !bytes.is_empty() {
            let _ = self.0.send(bytes.into()).await;
        }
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
