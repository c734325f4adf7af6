//! outlay and its peers on the same requests, in turns, so that a slow moment slows both.
//!
//! `cargo xtask bench` builds the programs that it needs, and runs it.
#![expect(clippy::unwrap_used, reason = "a benchmark that cannot run should stop, loudly")]

mod analysis;
mod decide;
mod durable;
mod fleet;
mod gateway;
mod http;
mod load;
mod measure;
mod peer;
mod policies;
mod processes;
mod proxies;
mod scale;
mod workload;

const SECTIONS: [(&str, fn()); 11] = [
    ("decide", decide::run),
    ("durable", durable::one_at_a_time),
    ("batch", durable::pipelined),
    ("scale", scale::run),
    ("processes", processes::run),
    ("policies", policies::run),
    ("analysis", analysis::run),
    ("proxies", proxies::run),
    ("gateway", gateway::run),
    ("server", fleet::on_sqlite),
    ("postgres", fleet::on_postgres),
];

fn main() {
    let chosen: Vec<String> = std::env::args().skip(1).collect();
    if chosen == [proxies::ECHO_SERVER] {
        return proxies::echo_server();
    }
    if chosen == [gateway::ISOLATED] {
        return gateway::measure(true);
    }
    let names = SECTIONS.map(|(name, _)| name);
    assert!(chosen.iter().all(|name| names.contains(&name.as_str())), "the sections are {names:?}");
    for (name, run) in SECTIONS
        .into_iter()
        .filter(|(name, _)| chosen.is_empty() || chosen.iter().any(|c| c == name))
    {
        println!("\n{name}");
        run();
    }
}
