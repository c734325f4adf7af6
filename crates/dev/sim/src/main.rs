//! Runs the simulation for a number of steps, one episode for each seed from the first on.

use outlay::ledger::{Clock, MemoryStore, Store, SystemClock};
use outlay_ledger_sqlite::SqliteStore;
use outlay_sim::{Coverage, Dice, run_episode, run_year};
use std::error::Error;
use std::process::ExitCode;

const USAGE: &str =
    "usage: cargo xtask sim [--steps N] [--seed N] [--sqlite], or --year ACTIONS_A_DAY";

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    simulate().map(|()| ExitCode::SUCCESS).unwrap_or_else(|error| {
        eprintln!("{error}");
        ExitCode::FAILURE
    })
}

/// Shows what a monthly archive does to the ledger's growth.
fn year(actions_a_day: u64) -> Result<(), Box<dyn Error>> {
    for archives in [false, true] {
        let year =
            run_year(tempfile::tempdir()?.path(), actions_a_day.clamp(1, 1_000_000), archives)?;
        let archive = year
            .archived
            .map_or("no archive".into(), |bytes| format!("an archive of {bytes} bytes an entry"));
        println!(
            "{} entries, {archive}: the ledger grew by {} bytes an entry, and shrinks to {} bytes",
            year.entries, year.growth, year.bytes
        );
        if let Some(audit) = year.audit.filter(|audit| !audit.valid || audit.not_rederived > 0) {
            return Err(format!("{audit:?}").into());
        }
    }
    Ok(())
}

fn simulate() -> Result<(), Box<dyn Error>> {
    let (mut steps, mut first_seed, mut sqlite) =
        (1_000_000, SystemClock.now().micros().unsigned_abs(), false);
    let mut words = std::env::args().skip(1);
    while let Some(word) = words.next() {
        let mut number = || {
            words.next().and_then(|number| number.replace('_', "").parse::<u64>().ok()).ok_or(USAGE)
        };
        match word.as_str() {
            "--steps" => steps = number()?,
            "--seed" => first_seed = number()?,
            "--year" => return year(number()?),
            "--sqlite" => sqlite = true,
            _ => return Err(USAGE.into()),
        }
    }
    eprintln!("{steps} steps from seed {first_seed}");
    let (mut coverage, mut done, mut seed) = (Coverage::new(), 0, first_seed);
    while done < steps {
        // An episode's length follows from its seed, so that the seed alone reproduces it.
        let length = Dice(!seed).pick(&[100, 100, 100, 200, 200, 200, 400, 1000]);
        let store: Box<dyn Store> = if sqlite {
            Box::new(SqliteStore::scratch()?)
        } else {
            Box::new(MemoryStore::default())
        };
        let ran = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            run_episode(seed, length, store, &mut coverage)
        }));
        if let Err(failure) = ran.unwrap_or_else(|_| Err("it panicked".into())) {
            let store = if sqlite { " --sqlite" } else { "" };
            return Err(format!("{failure}\nafter {done} steps; reproduce with: cargo xtask sim --seed {seed} --steps 1{store}").into());
        }
        (done, seed) = (done + length as u64, seed.wrapping_add(1));
    }
    coverage.iter().for_each(|(what, times)| println!("{times:>10}  {what}"));
    println!("{done} steps in {} episodes agree with the model", seed.wrapping_sub(first_seed));
    Ok(())
}
