//! The inbox and the dashboard: one page with no data in it, and the routes that it asks.
//!
//! The page sends its token in a header, as any client does. There is no cookie, so a request that
//! another site makes a browser send carries no authority.

mod follower;

use crate::Service;
use crate::reply::{Failure, json, typed};
use crate::routes::{Holder, wrong_method};
use axum::extract::{Query, State};
use axum::http::{HeaderValue, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Router, routing::get};
use follower::Follower;
use outlay::ledger::command::{ById, Nothing};
use outlay::{Code, Error, Home};
use outlay_report::{
    Activity, Anchors, Bucket, Card, Detail, Inbox, Index, Keys, Page, Piece, Report, Search, Span,
    Standing, WorstDay,
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};
use tokio::sync::Mutex;

/// Whoever may read the journal may see what is derived from it.
const READING: &str = "journal";
const ANCHORS_KEPT: Duration = Duration::from_secs(30);

static PAGE: LazyLock<Page> = LazyLock::new(Page::served);

#[derive(Clone)]
struct Pages {
    home: Arc<Home>,
    follower: Follower,
    anchors: Arc<Mutex<Option<(Instant, Anchors)>>>,
    worst_day: Arc<Mutex<Option<WorstDay>>>,
}

pub(crate) fn router(service: &Service) -> Router {
    let home = Arc::new(service.0.home.clone());
    let pages = Pages {
        follower: Follower::new(home.clone()),
        home,
        anchors: Arc::default(),
        worst_day: Arc::default(),
    };
    let follower = pages.follower.clone();
    service.background(move |service| follower.run(&service));
    Router::new()
        .route("/", get(page))
        .route("/inbox", get(page))
        .route("/dashboard", get(page))
        .route("/pages/me", get(me))
        .route("/pages/inbox", get(inbox))
        .route("/pages/action", get(action))
        .route("/pages/dashboard", get(dashboard))
        .route("/pages/decisions", get(decisions))
        .route("/pages/card", get(card))
        .route("/pages/sum", get(sum))
        .route("/pages/spend", get(spend))
        .route("/pages/chart", get(chart))
        .route("/pages/worst-day", get(worst_day))
        .route("/pages/report", get(report))
        .route("/pages/csv", get(csv))
        .route("/pages/anchors", get(anchors))
        .method_not_allowed_fallback(wrong_method)
        .layer(Extension(pages))
        .with_state(service.clone())
}

/// Without a token it is a 401 like every other route, whose body is the way to sign in.
async fn page(holder: Result<Holder, Failure>) -> Response {
    let mut response = typed("text/html; charset=utf-8", PAGE.html.as_str());
    let policy = HeaderValue::try_from(format!("{}; frame-ancestors 'none'", PAGE.policy));
    let headers = response.headers_mut();
    headers.extend(policy.map(|policy| (header::CONTENT_SECURITY_POLICY, policy)));
    headers.insert(header::REFERRER_POLICY, HeaderValue::from_static("no-referrer"));
    headers.insert("cross-origin-opener-policy", HeaderValue::from_static("same-origin"));
    if holder.is_err() {
        headers.insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        *response.status_mut() = StatusCode::UNAUTHORIZED;
    }
    response
}

async fn me(holder: Holder, uri: Uri) -> Response {
    let token = &holder.0;
    let me = serde_json::json!({
        "name": token.name(),
        "role": token.role(),
        "answers": token.may("approve"),
        "freezes": token.may("freeze"),
        "grants": token.may("grant"),
    });
    answer(&holder, &uri, |_: Nothing| async { Ok(me) }).await
}

async fn inbox(State(service): State<Service>, holder: Holder, uri: Uri) -> Response {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Asked {
        limit: usize,
    }
    let person = holder.0.name().to_string();
    let read = |Asked { limit }| service.read(move |ledger| Inbox::read(ledger, limit, &person));
    answer(&holder, &uri, read).await
}

async fn card(State(service): State<Service>, holder: Holder, uri: Uri) -> Response {
    let person = holder.0.name().to_string();
    let read = |by: ById| service.read(move |ledger| Card::read(ledger, &by.id, &person));
    answer(&holder, &uri, read).await
}

async fn chart(State(service): State<Service>, holder: Holder, uri: Uri) -> Response {
    answer(&holder, &uri, |bucket: Bucket| service.read(move |ledger| bucket.chart(ledger))).await
}

async fn action(State(service): State<Service>, holder: Holder, uri: Uri) -> Response {
    let read = |by: ById| service.read(move |ledger| Detail::read(ledger, &by.id));
    answer(&holder, &uri, read).await
}

async fn dashboard(
    State(service): State<Service>,
    Extension(pages): Extension<Pages>,
    holder: Holder,
    uri: Uri,
) -> Response {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Asked {
        #[serde(default, alias = "days")]
        period: Span,
    }
    #[derive(Serialize)]
    struct Dashboard {
        standing: Standing,
        /// None while the journal is being read.
        activity: Option<Activity>,
        read: u64,
    }
    let read = |Asked { period }| async move {
        let totals =
            move |index: &Index, _: &mut _| Ok((index.activity(period)?, index.peaks(period)?));
        let (totals, read) = pages.follower.ask(totals).await?;
        let (activity, peaks) = totals.unzip();
        let peaks = peaks.unwrap_or_default();
        let standing = service.read(move |ledger| Standing::read(ledger, period, &peaks)).await?;
        Ok(Dashboard { standing, activity, read })
    };
    answer(&holder, &uri, read).await
}

async fn decisions(Extension(pages): Extension<Pages>, holder: Holder, uri: Uri) -> Response {
    answer(&holder, &uri, |search: Search| {
        pages.follower.insist(move |index, ledger| index.list(ledger, &search))
    })
    .await
}

async fn csv(Extension(pages): Extension<Pages>, holder: Holder, uri: Uri) -> Response {
    answer(&holder, &uri, |search: Search| {
        pages.follower.insist(move |index, ledger| index.csv(ledger, &search))
    })
    .await
}

async fn sum(Extension(pages): Extension<Pages>, holder: Holder, uri: Uri) -> Response {
    let add =
        |search: Search| pages.follower.insist(move |index, ledger| index.sum(ledger, &search));
    answer(&holder, &uri, add).await
}

async fn spend(Extension(pages): Extension<Pages>, holder: Holder, uri: Uri) -> Response {
    #[derive(Default, Deserialize)]
    #[serde(default, deny_unknown_fields)]
    struct Asked {
        period: Span,
        by: Keys,
    }
    let group =
        |Asked { period, by }| pages.follower.insist(move |index, _| index.breakdown(period, &by));
    answer(&holder, &uri, group).await
}

/// What `outlay report` asks of a server.
async fn report(Extension(pages): Extension<Pages>, holder: Holder, uri: Uri) -> Response {
    let make = |report: Report| async move {
        let anchors = if report.table.is_none() { Some(pages.anchors().await?) } else { None };
        let make =
            move |index: &Index, ledger: &mut _| report.piece(index, ledger, anchors.as_ref());
        let (piece, entries) = pages.follower.ask(make).await?;
        Ok(piece.unwrap_or(Piece { text: None, next: None, entries, valid: true }))
    };
    answer(&holder, &uri, make).await
}

/// It is worked out once for each policy, on a connection that nobody else waits for.
async fn worst_day(Extension(pages): Extension<Pages>, holder: Holder, uri: Uri) -> Response {
    let ask = |_: Nothing| async move {
        let mut kept = pages.worst_day.lock_owned().await;
        let ask = move || {
            let day = WorstDay::read(&mut pages.home.connect()?, kept.as_ref())?;
            Ok(kept.insert(day).clone())
        };
        tokio::task::spawn_blocking(ask).await.map_err(Error::unavailable)?
    };
    answer(&holder, &uri, ask).await
}

async fn anchors(Extension(pages): Extension<Pages>, holder: Holder, uri: Uri) -> Response {
    answer(&holder, &uri, |_: Nothing| pages.anchors()).await
}

impl Pages {
    /// However many people look, a witness is asked seldom, and by one of them at a time.
    async fn anchors(&self) -> Result<Anchors, Error> {
        let (mut kept, home) = (self.anchors.clone().lock_owned().await, self.home.clone());
        let ask = move || {
            kept.take_if(|(asked, _)| asked.elapsed() > ANCHORS_KEPT);
            kept.get_or_insert_with(|| (Instant::now(), Anchors::ask(&home))).1.clone()
        };
        tokio::task::spawn_blocking(ask).await.map_err(Error::unavailable)
    }
}

/// Checks the role, reads the query, and answers in JSON.
async fn answer<Q: DeserializeOwned, T: Serialize, F: Future<Output = Result<T, Error>>>(
    holder: &Holder,
    uri: &Uri,
    work: impl FnOnce(Q) -> F,
) -> Response {
    let answer = async {
        if !holder.0.may(READING) {
            let why = "these pages are for a reviewer's, an auditor's or an admin's token";
            return Err(Error::new(Code::Forbidden, why));
        }
        let Query(asked) =
            Query::try_from_uri(uri).map_err(|error| Error::invalid(error.body_text()))?;
        serde_json::to_string(&work(asked).await?).map(json).map_err(Error::unavailable)
    };
    answer.await.map_err(Failure::from).into_response()
}
