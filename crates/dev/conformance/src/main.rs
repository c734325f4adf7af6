//! `cargo xtask conformance DIR [--publish]`.

use outlay::Json;
use outlay::ledger::{Clock, SystemClock};
use outlay_conformance::{Answerer, Result, Scored, level, run_cases, run_vectors};
use std::{io::Write, path::Path, process::ExitCode};

fn main() -> ExitCode {
    run().unwrap_or_else(|error| {
        let _ = writeln!(std::io::stderr(), "error: {error}");
        ExitCode::FAILURE
    })
}

fn run() -> Result<ExitCode> {
    let args: Vec<_> = std::env::args_os().skip(1).collect();
    let (folder, publishes) = match args.as_slice() {
        [folder] => (Path::new(folder), false),
        [folder, flag] if flag == "--publish" => (Path::new(folder), true),
        _ => return Err("usage: cargo xtask conformance DIR [--publish]".into()),
    };
    let (vectors, cases) = (run_vectors(folder)?, run_cases(folder)?);
    if vectors.is_empty() && cases.is_empty() {
        return Err(format!("{} has nothing in vectors/ or cases/", folder.display()).into());
    }
    let mut out = std::io::stdout().lock();
    for (file, result) in &vectors {
        if let Err(why) = result {
            writeln!(out, "FAIL {}: {why}", file.display())?;
        }
    }
    for case in cases.iter().filter(|case| !case.passed()) {
        writeln!(out, "{} {}: {}", case.outcome, case.id, case.detail)?;
    }
    let good_vectors = vectors.iter().filter(|(_, result)| result.is_ok()).count();
    let good_cases = cases.iter().filter(|case| case.passed()).count();
    writeln!(out, "vectors {good_vectors}/{}", vectors.len())?;
    let helped =
        vectors.iter().filter(|(_, result)| matches!(result, Ok(Answerer::Runner))).count();
    writeln!(
        out,
        "  {} by the product alone, {helped} in part by the runner",
        good_vectors - helped
    )?;
    writeln!(out, "cases {good_cases}/{}", cases.len())?;
    if publishes {
        let results = Json::object([
            ("aegsLevel", level(&cases).into()),
            ("declaredAt", SystemClock.now().to_string().into()),
            ("results", Json::array(cases.iter().map(Scored::to_json))),
        ]);
        let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../verify/aegs/results.json");
        std::fs::write(file, format!("{results:#}\n"))?;
    }
    Ok(ExitCode::from(u8::from((good_vectors, good_cases) != (vectors.len(), cases.len()))))
}
