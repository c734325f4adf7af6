//! The engine under the laws, and in a real ledger on disk.

use outlay::{Home, Request, Verdict};
use outlay_core_types::{Case, Engine, FactSpec, Measures, Meter, Needs, Tally};
use refusals::Refusals;
use std::path::Path;

const POLICY: &str = include_str!("../policy.yaml");

type Outcome = Result<(), Box<dyn std::error::Error>>;

#[test]
fn it_keeps_the_laws() {
    outlay_testkit::check(&Refusals::default()).assert_passed();
}

#[test]
fn a_rule_uses_its_fact_and_an_audit_derives_the_same() -> Outcome {
    let folder = tempfile::tempdir()?;
    let dir = folder.path();
    probe(dir)?;

    let home = Home::at(dir)?.with_engine(Refusals::default());
    let outcome = home.open()?.authorize(Request::new().resource("/data/quote"))?;
    assert_eq!(outcome.verdict, Verdict::Escalate);
    assert_eq!(outcome.rule.as_deref(), Some("keeps-trying"));

    let audit = home.audit()?;
    assert!(audit.valid);
    assert_eq!((audit.rederived, audit.not_rederived), (5, 0));
    Ok(())
}

#[test]
fn without_the_engine_nothing_is_decided_or_vouched_for() -> Outcome {
    let folder = tempfile::tempdir()?;
    probe(folder.path())?;

    let home = Home::at(folder.path())?;
    let refusal = home.open()?.authorize(Request::new()).unwrap_err();
    assert!(refusal.to_string().contains("refusals"), "{refusal}");

    let audit = home.audit()?;
    assert!(audit.valid);
    assert_eq!((audit.rederived, audit.not_rederived), (0, 4));
    Ok(())
}

#[test]
fn an_engine_that_has_changed_fails_the_audit() -> Outcome {
    let folder = tempfile::tempdir()?;
    probe(folder.path())?;
    let audit = Home::at(folder.path())?.with_engine(Forgetful::default()).audit()?;
    assert!(!audit.valid);
    Ok(())
}

/// One ordinary request and three forbidden ones, in a ledger that is then closed.
fn probe(dir: &Path) -> Outcome {
    let outlay = Home::init_with(dir, POLICY)?.with_engine(Refusals::default()).open()?;
    assert!(outlay.authorize(Request::new().resource("/data/quote"))?.proceed);
    for secret in ["/etc/passwd", "/etc/shadow", "/etc/sudoers"] {
        assert_eq!(outlay.authorize(Request::new().resource(secret))?.verdict, Verdict::Reject);
    }
    Ok(())
}

/// The same name, fact and needs, with another answer.
#[derive(Default)]
struct Forgetful(Refusals);

impl Engine for Forgetful {
    fn name(&self) -> &'static str {
        self.0.name()
    }

    fn facts(&self) -> &[FactSpec] {
        self.0.facts()
    }

    fn meters(&self) -> &[Meter] {
        self.0.meters()
    }

    fn needs(&self, case: &Case<'_>, needs: &mut Needs) {
        self.0.needs(case, needs);
    }

    fn measure(&self, case: &Case<'_>, _: &[Tally], out: &mut Measures<'_>) {
        self.0.measure(case, &[Tally::default()], out);
    }
}
