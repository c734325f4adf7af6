//! `outlay anchor`.

use crate::context::Context;
use crate::exit::{Ended, Exit, Failure};
use crate::output::plain;
use crate::show::counted;
use clap::Args;
use outlay::{Home, Json};
use outlay_evidence::{Anchor, Checkpoint, Notary, PublicKey};

#[derive(Args)]
#[command(after_help = "Examples:
  outlay anchor --to https://witness.example.org
  outlay anchor --to /mnt/vault/outlay

It exits 3, and publishes nothing, if the anchor shows that the journal was cut or changed.")]
pub(crate) struct Publish {
    /// A C2SP witness's URL, or a folder on other storage [default: each anchor in outlay.yaml]
    #[arg(long, value_name = "WHERE")]
    to: Option<String>,
    /// Accept only an answer that this key has cosigned
    #[arg(long, value_name = "KEY", requires = "to")]
    witness_key: Option<PublicKey>,
}

impl Publish {
    pub(crate) fn run(self, context: &Context) -> Ended {
        let home = context.home()?;
        let anchors = match &self.to {
            Some(place) => vec![named(place, self.witness_key, Some(&home))?],
            None => home.anchors()?,
        };
        if anchors.is_empty() {
            return Err(Failure::invalid("pass --to WHERE, or name anchors in outlay.yaml"));
        }
        let (mut ledger, keys) = (home.connect()?, home.state_dir());
        let mut exit = Exit::DONE;
        // One anchor's failure must not keep the checkpoint from the others.
        for anchor in &anchors {
            match Notary::new(&mut ledger, &keys).publish(anchor) {
                Ok(checkpoint) => say(context, anchor, &checkpoint)?,
                Err(error) => exit = Exit(exit.0.max(Failure::from(error).report(context).0)),
            }
        }
        Ok(exit)
    }
}

/// The anchor that a flag names. A witness that `outlay.yaml` names too keeps the key given there.
pub(super) fn named(
    place: &str,
    key: Option<PublicKey>,
    home: Option<&Home>,
) -> Result<Anchor, Failure> {
    let anchor = Anchor::parse(place, "".as_ref())?;
    Ok(match (key, home) {
        (Some(key), _) => anchor.with_witness_key(key)?,
        (None, Some(home)) if anchor.is_witness() => {
            let is_same = |known: &Anchor| known.to_string() == anchor.to_string();
            home.anchors()?.into_iter().find(is_same).unwrap_or(anchor)
        }
        (None, Some(home)) => home.check_anchor(anchor)?,
        (None, None) => anchor,
    })
}

fn say(context: &Context, anchor: &Anchor, checkpoint: &Checkpoint) -> Result<(), Failure> {
    let (to, head) = (anchor.to_string(), checkpoint.head());
    let json = || {
        Json::object([
            ("to", to.as_str().into()),
            ("origin", checkpoint.origin().into()),
            ("size", head.size.into()),
            ("root", head.root.to_string().into()),
            ("checkpoint", checkpoint.to_string().into()),
        ])
    };
    context.say(json, || format!("Anchored {} at {}", counted(head.size, "entry"), plain(&to)))
}
