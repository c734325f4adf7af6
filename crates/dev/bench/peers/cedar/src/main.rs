//! Cedar as a peer. The first line of input is the rules and requests, and is answered with each
//! request's decision. Each later line is a number of passes, answered with the nanoseconds taken.

use cedar_policy::{Authorizer, Context, Decision, Entities, PolicySet, Request};
use serde_json::Value;
use std::{error::Error, hint::black_box, io, time::Instant};

fn main() -> Result<(), Box<dyn Error>> {
    let mut lines = io::stdin().lines();
    let setup: Value = serde_json::from_str(&lines.next().ok_or("no set-up")??)?;
    let policies: PolicySet = setup["rules"].as_str().ok_or("no rules")?.parse()?;
    let mut requests = Vec::new();
    for request in setup["requests"].as_array().ok_or("no requests")? {
        requests.push(Request::new(
            r#"Agent::"default""#.parse()?,
            r#"Action::"pay""#.parse()?,
            format!("Vendor::{}", request["counterparty"]).parse()?,
            Context::from_json_value(request.clone(), None)?,
            None,
        )?);
    }
    let (authorizer, entities) = (Authorizer::new(), Entities::empty());
    let allows = |request: &Request| {
        authorizer.is_authorized(request, &policies, &entities).decision() == Decision::Allow
    };
    println!("{:?}", requests.iter().map(allows).collect::<Vec<_>>());
    for passes in lines {
        let (passes, start) = (passes?.parse::<u64>()?, Instant::now());
        for request in (0..passes).flat_map(|_| &requests) {
            black_box(allows(black_box(request)));
        }
        println!("{}", start.elapsed().as_nanos());
    }
    Ok(())
}
