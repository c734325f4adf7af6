//! The server under 64 connections. The load runs on the same cores.

use crate::durable::BareSqlite;
use crate::http::Served;
use crate::load::Load;
use crate::measure::{each, in_turns, peak_megabytes, percentile, row, share, time};
use crate::workload::{Scratch, payment};
use outlay::Command;
use outlay_test_postgres::Cluster;

const CONNECTIONS: usize = 64;
/// How many requests each connection sends in a turn.
const EACH: usize = 250;

pub(crate) fn on_sqlite() {
    let scratch = Scratch::on_disk();
    let mut bare = BareSqlite::new(&scratch);
    beside(&scratch, "bare SQLite, 64 to a commit", &mut || bare.time(300, 64, 0));
}

pub(crate) fn on_postgres() {
    let Some(cluster) = Cluster::start() else { return };
    let scratch = Scratch::on_disk();
    let entry = scratch.sample_entry().replace('\'', "''");
    cluster.database("bare");
    cluster.sql("bare", "CREATE TABLE budget AS SELECT 1 AS id, 0::bigint AS used; CREATE TABLE journal (seq bigserial PRIMARY KEY, entry text)");
    // The entry is a column's default, so that pgbench neither sends it nor reads its colons as variables.
    cluster.sql(
        "bare",
        &format!(
            "ALTER TABLE journal ALTER entry SET DEFAULT '{entry}', ALTER entry SET STORAGE PLAIN"
        ),
    );
    let script = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&script, "BEGIN;\nUPDATE budget SET used = used + 1 WHERE id = 1;\nINSERT INTO journal DEFAULT VALUES;\nCOMMIT;\n").unwrap();
    std::fs::set_permissions(&script, std::os::unix::fs::PermissionsExt::from_mode(0o644)).unwrap();
    // More clients only queue on the row, so pgbench is given its best of several counts.
    let mut pgbench = || {
        let rate = |clients: &str| {
            let args = format!(
                "-n -M prepared -T 1 -c {clients} -h 127.0.0.1 -p {} -U outlay -f {} bare",
                cluster.port(),
                script.path().display()
            );
            let report = cluster.run("pgbench", &args.split(' ').collect::<Vec<_>>());
            report
                .lines()
                .find_map(|line| {
                    line.strip_prefix("tps = ")?.split(' ').next()?.parse::<f64>().ok()
                })
                .unwrap()
        };
        1.0 / ["1", "4", "64"].into_iter().map(rate).fold(0.0, f64::max)
    };
    let scratch = Scratch::on_disk();
    std::fs::write(
        scratch.home.settings_path(),
        format!("store: {}\n", cluster.database("ledger")),
    )
    .unwrap();
    assert!(scratch.outlay("init").output().unwrap().status.success());
    let token = beside(&scratch, "pgbench, one locked row", &mut pgbench);

    let servers = [(); 4].map(|()| Served::with_token(&scratch, token.clone()));
    let (one, three) = servers.split_at(1);
    let [mut one, mut three] = [one, three].map(|servers| {
        let mut load = Load::new(servers, CONNECTIONS, &bodies());
        move || each(CONNECTIONS * EACH, || drop(load.run()))
    });
    let [three, one] = in_turns(5, [&mut three, &mut one]);
    share("three servers on one database", three, "one server", one);
}

fn bodies() -> Vec<String> {
    (0..EACH).map(|number| Command::from(payment(number, 100)).fields().unwrap()).collect()
}

/// Gives the token that it made.
fn beside(scratch: &Scratch, floor: &str, bare: &mut dyn FnMut() -> f64) -> String {
    let served = Served::start(scratch, "agent");
    let mut load = Load::new(std::slice::from_ref(&served), CONNECTIONS, &bodies());
    let mut latencies = Vec::new();
    let mut ours = || each(CONNECTIONS * EACH, || latencies.extend(load.run()));
    let [us, them] = in_turns(5, [&mut ours, bare]);
    share("durable decisions, 64 connections", us, floor, them);
    let memory = peak_megabytes(served.server.process()).unwrap_or_default();
    row(
        "  latency and memory",
        format!(
            "p50 {}, p99 {}, in {memory} MB",
            time(percentile(latencies.clone(), 50)),
            time(percentile(latencies, 99))
        ),
    );
    served.token
}
