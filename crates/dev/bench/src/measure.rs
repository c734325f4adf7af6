//! Timing in turns, and printing what was measured.

use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

/// Seconds for each of the `count` things that `work` does.
pub(crate) fn each(count: usize, work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64() / count as f64
}

/// Gives each contender a turn in every round, and gives the median of each one's results.
pub(crate) fn in_turns<const N: usize>(
    rounds: usize,
    mut contenders: [&mut dyn FnMut() -> f64; N],
) -> [f64; N] {
    let mut results = [const { Vec::new() }; N];
    for _ in 0..rounds {
        results.iter_mut().zip(&mut contenders).for_each(|(results, turn)| results.push(turn()));
    }
    results.map(|results| percentile(results, 50))
}

pub(crate) fn percentile(mut values: Vec<f64>, percent: usize) -> f64 {
    values.sort_by(f64::total_cmp);
    *values.get(values.len() * percent / 100).unwrap()
}

pub(crate) fn time(seconds: f64) -> String {
    match seconds {
        ..1e-5 => format!("{:.2} µs", seconds * 1e6),
        ..1e-3 => format!("{:.0} µs", seconds * 1e6),
        ..1.0 => format!("{:.2} ms", seconds * 1e3),
        _ => format!("{seconds:.1} s"),
    }
}

pub(crate) fn row(what: &str, figure: impl std::fmt::Display) {
    println!("  {what:<58}{figure}");
}

/// Both as times.
pub(crate) fn faster(what: &str, ours: f64, peer: &str, theirs: f64) {
    row(
        what,
        format!("{}; {peer} {}: {:.1} times as fast", time(ours), time(theirs), theirs / ours),
    );
}

/// Both as rates.
pub(crate) fn share(what: &str, ours: f64, floor: &str, theirs: f64) {
    row(
        what,
        format!(
            "{:.0}/s; {floor} {:.0}/s: {:.0} %",
            1.0 / ours,
            1.0 / theirs,
            100.0 * theirs / ours
        ),
    );
}

/// The most memory that a running process has had, in MB. Linux only.
pub(crate) fn peak_megabytes(child: &Child) -> Option<u64> {
    let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).ok()?;
    let kilobytes =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?.trim().strip_suffix(" kB")?;
    Some(kilobytes.parse::<u64>().ok()? * 1024 / 1_000_000)
}

/// Runs a command to its end, and says how long it took and how much memory.
pub(crate) fn watched(command: &mut Command) -> String {
    let (start, mut child, mut peak) =
        (Instant::now(), command.stdout(Stdio::null()).spawn().unwrap(), None);
    while child.try_wait().unwrap().is_none() {
        peak = peak_megabytes(&child).or(peak);
        std::thread::sleep(Duration::from_millis(10));
    }
    assert!(child.wait().unwrap().success(), "{command:?}");
    format!("{}, in {} MB", time(start.elapsed().as_secs_f64()), peak.unwrap_or_default())
}
