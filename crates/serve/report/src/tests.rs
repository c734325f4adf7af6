//! The index and the charts, against the ledger's own figures.

use crate::calendar::Calendar;
use crate::{Index, Report, Search, Span, Standing, Table};
use outlay::ledger::store::{Access, Store, transact};
use outlay::ledger::{Clock, Ledger, MemoryStore, ScriptedClock};
use outlay::types::{Duration, Timestamp};
use outlay::{Amount, Command, Request};
use serde_json::{Value, json};

const POLICY: &str = r#"{"version": 1, "name": "test", "timezone": "Europe/Berlin",
    "envelopes": {"external": [
        {"name": "daily", "limit": 1e9, "window": "day"},
        {"name": "rolling", "limit": 1e9, "window": "48h"},
        {"name": "ever", "limit": 1e9, "window": "lifetime", "per": "counterparty"},
        {"name": "rate", "count": 1000, "window": "60s"}]},
    "sanctions": {"counterparties": ["bad-co"]},
    "rules": [{"id": "small", "when": {"amount": {"lt": 50}}, "then": "APPROVE"}]}"#;

struct Books {
    ledger: Ledger,
    clock: ScriptedClock,
    index: Index,
}

impl Books {
    /// The clocks go forward in Berlin two nights later.
    fn new() -> Self {
        let clock = ScriptedClock::new(time("2026-03-27T09:00:00Z"));
        let mut ledger =
            Ledger::new(MemoryStore::default()).with_clock(std::sync::Arc::new(clock.clone()));
        ledger.execute(Command::apply(POLICY.parse().unwrap())).unwrap();
        Self { ledger, clock, index: Index::new().unwrap() }
    }

    fn pay(&mut self, id: &str, amount: &str, to: &str) {
        self.ledger.execute(Request::new().id(id).amount(amount).counterparty(to).into()).unwrap();
    }

    fn run(&mut self, command: Value) -> bool {
        self.ledger.execute(command.to_string().parse().unwrap()).is_ok()
    }

    fn activity(&mut self, days: &str) -> Value {
        while !self.index.follow(&mut self.ledger).unwrap() {}
        serde_json::to_value(self.index.activity(days.parse().unwrap()).unwrap()).unwrap()
    }

    /// The lines of a table, without its header.
    fn table(&mut self, table: Table, period: &str, by: &str) -> Vec<String> {
        self.activity("1");
        let (period, by) = (period.parse().unwrap(), by.parse().unwrap());
        let report = Report { table: Some(table), period, by, ..Report::default() };
        let text = report.piece(&self.index, &mut self.ledger, None).unwrap().text.unwrap();
        text.lines().skip(1).map(Into::into).collect()
    }

    /// The use at the end of each step.
    fn chart(&mut self, days: &str, place: usize) -> Vec<Value> {
        self.activity(days);
        let peaks = self.index.peaks(days.parse().unwrap()).unwrap();
        let standing = Standing::read(&mut self.ledger, days.parse().unwrap(), &peaks).unwrap();
        standing.charts[place]
            .as_ref()
            .unwrap()
            .points
            .iter()
            .map(|(_, used, _)| json!(used))
            .collect()
    }
}

fn time(text: &str) -> Timestamp {
    text.parse().unwrap()
}

#[test]
fn totals_match_the_counters_whatever_happens_to_actions() {
    let (mut books, mut seed) = (Books::new(), 11u64);
    let mut next = |below: u64| {
        seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (seed >> 33) % below
    };
    for turn in 0..200 {
        books.clock.advance(Duration::from_seconds(next(6000) as i64));
        books.pay(
            &format!("a{turn}"),
            &format!("{}.{}", next(70), next(999)),
            &format!("Vendor-{}", next(190)),
        );
        for _ in 0..4 {
            let id = format!("a{}", turn - next(12).min(turn));
            books.run(match next(8) {
                0 => json!({"void": {"id": id}}),
                1 => json!({"deny": {"id": id, "by": "finance"}}),
                2 | 3 => json!({"approve": {"id": id, "by": "finance"}}),
                4 => json!({"refund": {"id": id, "amount": "0.25"}}),
                _ => json!({"settle": {"id": id, "amount": next(80).to_string()}}),
            });
        }
        if next(9) == 0 {
            books.activity("1");
        }
    }
    let spend = books.activity("all")["channels"]["external"].take();
    assert_eq!(spend["by_step"], json!(books.chart("all", 0)));
    assert!(spend["by_step"].as_array().unwrap().len() > 5);

    let ever = Standing::read(&mut books.ledger, Span::All, &Default::default())
        .unwrap()
        .overview
        .budgets
        .remove(2);
    let parties = &spend["counterparties"];
    let top = parties["top"].as_array().unwrap();
    for (ours, counted) in top.iter().zip(&ever.buckets) {
        assert_eq!((&ours[0], &ours[1]["amount"]), (&json!(counted.bucket), &json!(counted.used)));
    }
    assert_eq!(parties["others"], json!(ever.buckets_in_use - top.len() as u64));
    let amount = |sum: &Value| sum["amount"].as_str().unwrap().parse::<Amount>().unwrap();
    let listed = top
        .iter()
        .map(|row| amount(&row[1]))
        .fold(amount(&parties["rest"]), Amount::saturating_add);
    assert_eq!(listed, amount(&spend["total"]));

    // One key is read from the totals by day, and two are added up from the actions.
    for period in ["all", "2026-03", "2026-03-29..2026-04-01"] {
        let mut sorted = |by, prefix| {
            let mut lines = books.table(Table::Spend, period, by);
            lines.sort();
            Vec::from_iter(lines.iter().map(|line| line.replacen(prefix, "", 1)))
        };
        assert_eq!(sorted("counterparty", ""), sorted("agent,counterparty", "default,"));
    }
}

#[test]
fn a_chart_shows_each_window_as_it_stood() {
    let mut books = Books::new();
    books.pay("a", "1", "acme");
    books.clock.set(time("2026-03-29T21:59:59.999999Z"));
    books.pay("b", "2", "acme");
    books.clock.set(time("2026-03-29T22:00:00Z"));
    books.pay("c", "4", "acme");
    assert_eq!(books.chart("4", 0), ["1.000000", "0.000000", "2.000000", "4.000000"]);
    assert_eq!(books.chart("4", 1), ["1.000000", "1.000000", "2.000000", "6.000000"]);
    assert_eq!(books.chart("4", 2), ["1.000000", "1.000000", "3.000000", "7.000000"]);
    assert_eq!(books.chart("4", 3)[28..], [0, 2]);
}

#[test]
fn a_day_has_as_many_hours_as_its_zone_gives_it() {
    let calendar = Calendar::of(&POLICY.parse().unwrap()).unwrap();
    let hours =
        |now| calendar.steps("1".parse().unwrap(), Timestamp::EPOCH, time(now)).starts.len();
    assert_eq!((hours("2026-03-29T21:59:00Z"), hours("2026-10-25T22:59:00Z")), (23, 25));
}

#[test]
fn refusals_are_counted_by_the_control_that_refused() {
    let mut books = Books::new();
    books.pay("sanctioned", "1", "Bad-Co");
    books.pay("unreadable", "NaN", "acme");
    books.pay("waits", "60", "acme");
    books.pay("late", "60", "acme");
    books.activity("1");
    assert!(
        books.run(json!({"freeze": {}}))
            && books.run(json!({"approve": {"id": "late", "by": "finance"}}))
    );
    let activity = books.activity("1");
    let counts = |ranking: &str| -> Vec<String> {
        let top = activity[ranking]["top"].as_array().unwrap();
        top.iter().map(|row| format!("{} {}", row[0].as_str().unwrap(), row[1]["count"])).collect()
    };
    assert_eq!(counts("refused"), ["arithmetic 1", "freeze 1", "sanctions 1"]);
    assert_eq!(counts("reviewed"), ["policy 1"]);
}

#[test]
fn spend_dated_in_the_future_comes_back_with_the_clock() {
    let mut books = Books::new();
    books.clock.set(time("2031-01-01T00:00:00Z"));
    books.pay("a", "3", "acme");
    books.activity("1");
    books.pay("b", "4", "acme");
    books.clock.set(time("2026-03-28T09:00:00Z"));
    assert!(books.run(json!({"reset_clock": {}})));
    assert_eq!(
        books.activity("2")["channels"]["external"]["by_step"],
        json!(["0.000000", "7.000000"])
    );
}

#[test]
fn a_search_goes_on_past_empty_pages_and_misses_nothing() {
    let mut books = Books::new();
    for turn in 0..200 {
        books.pay(&format!("a{turn}"), "1", if turn < 30 { "Älteste GmbH" } else { "acme" });
    }
    books.activity("all");
    let mut search = Search { q: "gmbh äLTESTE".into(), ..Search::default() };
    let mut pages = Vec::new();
    while pages.is_empty() || search.before.is_some() {
        let found = books.index.find(&mut books.ledger, &search, 7).unwrap();
        pages.push(Vec::from_iter(found.rows.iter().map(|row| row.entry)));
        search.before = found.next;
    }
    assert!(pages[0].is_empty());
    assert_eq!(pages.concat(), Vec::from_iter((1..=30).rev()));
}

#[test]
fn an_index_is_current_only_near_the_end_of_the_journal() {
    let mut books = Books::new();
    for turn in 0..3 {
        let long = Request::new().id(&format!("long{turn}")).purpose(&"x".repeat(1 << 20));
        books.ledger.execute(long.into()).unwrap();
    }
    (0..40).for_each(|turn| books.pay(&format!("a{turn}"), "1", "acme"));
    assert!(!books.index.follow(&mut books.ledger).unwrap());
    assert!(!books.index.is_current(books.clock.now()));
    books.activity("1");
    assert!(books.index.is_current(books.clock.now()));
    assert!(!books.index.is_current(books.clock.now().plus(Duration::from_seconds(60))));
}

#[test]
fn the_inbox_says_when_more_are_waiting_than_it_lists() {
    let mut books = Books::new();
    (0..9).for_each(|turn| books.pay(&format!("a{turn}"), "60", "acme"));
    let mut listed = |limit| {
        let inbox = json!(crate::Inbox::read(&mut books.ledger, limit, "ana").unwrap());
        (inbox["reviews"].as_array().unwrap().len(), inbox["more"] == true)
    };
    assert_eq!([listed(6), listed(9), listed(50)], [(6, true), (9, false), (9, false)]);
}

#[test]
fn another_journal_is_read_afresh() {
    let (mut books, mut restored) = (Books::new(), Books::new());
    books.pay("a", "1", "acme");
    books.activity("1");
    restored.pay("b", "2", "acme");
    restored.pay("c", "4", "acme");
    restored.index = books.index;
    let activity = restored.activity("1");
    assert_eq!(activity["channels"]["external"]["total"]["amount"], "6.000000");
    assert_eq!(activity["chain"]["problems"], 0);
}

#[test]
fn a_report_of_an_edited_journal_says_so() {
    let mut books = Books::new();
    books.pay("a", "1", "acme");
    assert!(books.run(json!({"settle": {"id": "a"}})));
    books.pay("b", "2", "other");
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("index");
    Index::kept(&path).unwrap().follow(&mut books.ledger).unwrap();
    let lines = books.ledger.entries(0, 10).unwrap();
    let lines = Vec::from_iter(lines.iter().map(|(_, line)| line.replace("acme", "acne")));
    let (mut original, mut edited) = (books.ledger.into_store(), MemoryStore::default());
    let table = outlay::ledger::store::Table::State;
    let state =
        transact(&mut *original, Access::Read, |store| store.scan(table, &[], &[255], 1000))
            .unwrap();
    let state = Vec::from_iter(state.into_iter().map(|(key, value)| (key, Some(value))));
    edited.begin(Access::Write).unwrap();
    edited.append(0, &lines).and(edited.write(table, &state)).and(edited.commit()).unwrap();

    let mut ledger = Ledger::new(edited);
    let index = Index::whole(&mut ledger, &mut |_| ()).unwrap();
    let piece =
        Report { decisions: 10, ..Report::default() }.piece(&index, &mut ledger, None).unwrap();
    assert!(!piece.valid);
    let html = piece.text.unwrap();
    assert!(html.contains("its content does not give its hash"));

    // An index from before the edit has the right head, and finds the edit when it checks again.
    let mut kept = Index::kept(&path).unwrap();
    assert!(kept.follow(&mut ledger).unwrap() && kept.chain_is_valid());
    while !kept.check_again(&mut ledger).unwrap() {}
    assert!(!kept.chain_is_valid());
}

#[test]
fn a_month_is_the_zones_and_follows_a_change_of_zone() {
    let mut books = Books::new();
    books.clock.set(time("2026-03-31T21:59:59.999999Z"));
    books.pay("march", "1", "acme");
    books.clock.set(time("2026-03-31T22:00:00Z"));
    books.pay("april", "2", "acme");
    assert_eq!(books.table(Table::Spend, "2026-03", ""), ["external,1.000000,1,0,0,0"]);
    assert_eq!(
        books.table(Table::Spend, "2026-04-01..", "date"),
        ["2026-04-01,external,2.000000,1,0,0,0"]
    );
    assert_eq!(books.table(Table::Decisions, "..2026-03-31", "").len(), 1);
    assert!(books.table(Table::Spend, "2027-01", "team").is_empty());
    assert_eq!(books.activity("2026-03")["steps"].as_array().unwrap().len(), 31);
    books
        .ledger
        .execute(Command::apply(POLICY.replace("Europe/Berlin", "UTC").parse().unwrap()))
        .unwrap();
    assert_eq!(
        books.table(Table::Spend, "2026-03", "agent"),
        ["default,external,3.000000,2,0,0,0"]
    );
}

#[test]
fn spend_has_the_team_of_the_time_and_the_tokens_as_settled() {
    let mut books = Books::new();
    let call = |id: &str| {
        json!({"authorize": {"id": id, "agent": "ada", "channel": "internal", "amount": "3", "resource": "llm:big",
            "labels": {"customer": "acme"}, "quantities": {"tokens": 900, "input_tokens": 100}}})
    };
    for command in [
        call("before"),
        json!({"register_agent": {"agent": "ada", "team": "red"}}),
        call("settled"),
        call("voided"),
        json!({"settle": {"id": "settled", "amount": "1", "quantities": {"tokens": 150, "output_tokens": 50}}}),
        json!({"void": {"id": "voided"}}),
    ] {
        assert!(books.run(command));
    }
    assert_eq!(
        books.table(Table::Spend, "all", "team"),
        [",internal,3.000000,1,900,100,0", "red,internal,1.000000,2,150,100,50"]
    );
    assert_eq!(
        books.table(Table::Spend, "all", "model,labels.customer"),
        ["big,acme,internal,4.000000,3,1050,200,50"]
    );
}

#[test]
fn a_chart_has_each_days_fullest_bucket() {
    let mut books = Books::new();
    let policy = POLICY.replace(r#""window": "day""#, r#""window": "day", "per": "counterparty""#);
    books.ledger.execute(Command::apply(policy.parse().unwrap())).unwrap();
    books.pay("a", "9", "acme");
    books.pay("void", "40", "other");
    assert!(books.run(json!({"void": {"id": "void"}})));
    books.clock.advance(Duration::from_seconds(86_400));
    books.pay("b", "2", "globex");
    assert_eq!(books.chart("2", 0), ["9.000000", "2.000000"]);
}

#[test]
fn a_kept_index_carries_on_and_holds_no_sealed_text() {
    let (mut books, folder) = (Books::new(), tempfile::tempdir().unwrap());
    let path = folder.path().join("index");
    books.index = Index::kept(&path).unwrap();
    let secret = Request::new().id("a").amount("5").purpose("for Zebediah");
    books.ledger.execute(secret.into()).unwrap();
    assert!(books.table(Table::Decisions, "all", "")[0].contains("for Zebediah"));
    assert!(Index::kept(&path).unwrap_err().message.contains("locked"));
    books.index = Index::new().unwrap();
    assert!(!String::from_utf8_lossy(&std::fs::read(&path).unwrap()).contains("ebediah"));

    assert!(books.run(json!({"settle": {"id": "a", "amount": "4"}})));
    books.index = Index::kept(&path).unwrap();
    assert_eq!(books.index.entries(), 2);
    assert_eq!(books.table(Table::Spend, "all", ""), ["external,4.000000,1,0,0,0"]);
    assert!(books.index.chain_is_valid());
    books.index = Index::new().unwrap();

    let mut restored = Books { index: Index::kept(&path).unwrap(), ..Books::new() };
    assert!(restored.table(Table::Spend, "all", "").is_empty());
    drop(restored);
    rusqlite::Connection::open(&path).unwrap().execute_batch("PRAGMA user_version = 2").unwrap();
    assert!(Index::kept(&path).unwrap_err().message.contains("it has version 2"));
    std::fs::write(&path, [7; 8192]).unwrap();
    books.index = Index::kept(&path).unwrap();
    assert_eq!(books.table(Table::Spend, "all", ""), ["external,4.000000,1,0,0,0"]);
}

#[test]
fn a_search_of_purposes_goes_on_until_it_has_read_them_all() {
    let mut books = Books::new();
    for turn in 0..30 {
        let purpose = if turn % 13 == 0 { "road maps" } else { "lunch" };
        books.ledger.execute(Request::new().amount("1").purpose(purpose).into()).unwrap();
    }
    books.activity("1");
    let (mut search, mut entries) = (Search { q: "Maps".into(), ..Search::default() }, Vec::new());
    loop {
        let found = books.index.find(&mut books.ledger, &search, 25).unwrap();
        entries.extend(found.rows.iter().map(|row| row.entry));
        search.before = found.next;
        if found.next.is_none() {
            break assert_eq!(entries, [27, 14, 1]);
        }
    }
}
