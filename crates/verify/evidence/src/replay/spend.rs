//! Adds up what a run of entries holds and settles, less refunds.

use crate::{Error, Money};
use outlay_core_types::{Action, Amount, Channel, Name, Verdict};
use outlay_ledger::{
    Command, Ledger,
    entry::{Approval, Body},
};
use std::collections::BTreeMap;

#[derive(Default)]
pub(super) struct Spend {
    pub(super) total: Money,
    /// Actions with an amount that are held or pending.
    open: BTreeMap<Name, Open>,
}

struct Open {
    channel: Channel,
    asked: Amount,
    held: bool,
}

impl Spend {
    /// `world` knows every action's request; those before its entry `began_at` are left out.
    pub(super) fn follow(
        &mut self,
        body: &Body,
        world: &mut Ledger,
        began_at: u64,
    ) -> Result<(), Error> {
        let Some(id) = body.id() else { return Ok(()) };
        let mut counted_channel = || {
            let action = world.execute(Command::show(id))?.into_action()?;
            let channel = action.request.map(|request| request.channel.unwrap_or_default());
            Ok::<_, Error>(channel.filter(|_| action.seq >= Some(began_at)))
        };
        match body {
            Body::Authorize(_) | Body::Import(_) => {
                let verdict =
                    body.ruling().map_or(Verdict::Approve, |ruled| ruled.decision.verdict);
                if let Some(Action { channel, amount: Some(asked), .. }) =
                    body.request().map(Action::new)
                    && verdict != Verdict::Reject
                {
                    self.open.insert(id.clone(), Open { channel, asked, held: false });
                }
                if verdict == Verdict::Approve {
                    self.hold(id);
                }
            }
            Body::Approve(approved) if approved.result == Approval::Held => self.hold(id),
            Body::Approve(approved) if approved.result == Approval::Refused => drop(self.close(id)),
            Body::Deny(_) | Body::Expire(_) | Body::Void(_) => drop(self.close(id)),
            Body::Settle(settled) => {
                if let Some(amount) = settled.amount
                    && let Some(channel) =
                        self.close(id).map_or_else(counted_channel, |c| Ok(Some(c)))?
                {
                    self.total.add(channel, amount);
                }
            }
            Body::Refund(refund) => {
                if let Some(channel) = counted_channel()? {
                    self.total.subtract(channel, refund.amount);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn hold(&mut self, id: &Name) {
        if let Some(open) = self.open.get_mut(id) {
            open.held = true;
            self.total.add(open.channel, open.asked);
        }
    }

    fn close(&mut self, id: &Name) -> Option<Channel> {
        let open = self.open.remove(id)?;
        if open.held {
            self.total.subtract(open.channel, open.asked);
        }
        Some(open.channel)
    }
}
