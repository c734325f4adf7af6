//! The witness's two HTTP routes.

use crate::{Checkpoint, Refusal, Witness};
use axum::{
    Router,
    extract::{DefaultBodyLimit, Path, State},
    http::{StatusCode, header::CONTENT_TYPE},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use std::{io, net::TcpListener, sync::Arc};

impl Witness {
    /// Serves `POST /add-checkpoint` and `GET /ORIGIN_HASH/checkpoint` until `stop` is ready.
    /// It blocks, so call it outside any async runtime.
    pub fn serve(
        self,
        listener: TcpListener,
        stop: impl Future<Output = ()> + Send + 'static,
    ) -> io::Result<()> {
        let routes = Router::new()
            .route("/add-checkpoint", post(add_checkpoint))
            .route("/{origin_hash}/checkpoint", get(latest))
            .layer(DefaultBodyLimit::max(Checkpoint::MAX_BYTES))
            .with_state(Arc::new(self));
        listener.set_nonblocking(true)?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        runtime.block_on(async {
            let listener = tokio::net::TcpListener::from_std(listener)?;
            outlay_http::listen::serve(listener, routes, (), stop).await;
            Ok(())
        })
    }
}

async fn add_checkpoint(State(witness): State<Arc<Witness>>, request: String) -> Response {
    blocking(move || witness.add_checkpoint(&request)).await
}

async fn latest(State(witness): State<Arc<Witness>>, Path(origin_hash): Path<String>) -> Response {
    blocking(move || {
        let origin_hash = origin_hash.parse().map_err(|_| Refusal::UnknownOrigin)?;
        Ok(witness.latest(origin_hash)?.ok_or(Refusal::UnknownOrigin)?.to_string())
    })
    .await
}

async fn blocking(work: impl FnOnce() -> Result<String, Refusal> + Send + 'static) -> Response {
    match tokio::task::spawn_blocking(work).await {
        Ok(Ok(text)) => text.into_response(),
        Ok(Err(refusal)) => refuse(&refusal),
        Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}

fn refuse(refusal: &Refusal) -> Response {
    let status = match refusal {
        Refusal::Conflict(size) => {
            let kind = [(CONTENT_TYPE, "text/x.tlog.size")];
            return (StatusCode::CONFLICT, kind, format!("{size}\n")).into_response();
        }
        Refusal::Malformed(_) => StatusCode::BAD_REQUEST,
        Refusal::UnknownOrigin => StatusCode::NOT_FOUND,
        Refusal::UntrustedSignature => StatusCode::FORBIDDEN,
        Refusal::BadProof => StatusCode::UNPROCESSABLE_ENTITY,
        Refusal::Storage(_) => StatusCode::INTERNAL_SERVER_ERROR,
    };
    (status, format!("{refusal}\n")).into_response()
}
