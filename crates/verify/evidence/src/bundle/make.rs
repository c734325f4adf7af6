//! Makes a bundle from a ledger.

use super::format::{Content, FIRST_FORMAT, FORMAT};
use crate::{Bundle, BundleOptions, Error, Keyring, Proven, journal::is_sound, tree::Tree};
use outlay_audit::Entry;
use outlay_core_types::{Digest, Json, Name};
use outlay_ledger::{Code, Ledger, Recorded};
use std::collections::{BTreeMap, BTreeSet, VecDeque};

const SMALLER: &str = "--depth follows fewer steps upstream, and --withhold leaves arguments out";

/// What the journal says of one action.
pub(crate) struct Gathered {
    id: Name,
    upstream: Vec<Name>,
    entries: Vec<(u64, Json)>,
    /// The policies under which it was decided.
    needs: BTreeSet<Digest>,
    /// The entries of those that no other action here holds.
    policies: Vec<(u64, Json)>,
}

/// The action and those upstream of it, by their first entries: upstream ones come first.
pub(crate) fn gather(
    ledger: &mut Ledger,
    id: &str,
    options: &BundleOptions,
) -> Result<BTreeMap<u64, Gathered>, Error> {
    let (mut actions, mut seen, mut bytes) = (BTreeMap::new(), BTreeSet::new(), 0);
    let mut held = BTreeSet::new();
    let mut queue = VecDeque::from([(Name::new(id), 0, u64::MAX)]);
    while let Some((id, depth, named_at)) = queue.pop_front() {
        if seen.contains(&id) {
            continue;
        }
        let mut action = match read(ledger, &id, options) {
            Err(error) if error.code == Code::UnknownId && depth > 0 => continue,
            action => action?,
        };
        // An id that was taken only after it had been named is not the action that was meant.
        let first = action.entries.first().map_or(u64::MAX, |(seq, _)| *seq);
        if first >= named_at {
            continue;
        }
        for &digest in action.needs.iter().filter(|digest| held.insert(**digest)) {
            let (recorded, entry) = disclose(&ledger.policy_entry(digest)?, options)?;
            action.policies.push((recorded.seq, entry));
        }
        let all = action.entries.iter().chain(&action.policies);
        bytes += all.map(|(_, entry)| entry.to_string().len()).sum::<usize>();
        if actions.len() > Bundle::MAX_ATTACHED || bytes > Bundle::MAX_BYTES {
            return Err(Error::invalid(format!("the bundle would be too large: {SMALLER}")));
        }
        if options.depth.is_none_or(|deepest| depth < deepest) {
            let is_ours = |id: &&Name| options.attach.iter().all(|bundle| bundle.id() != *id);
            let upstream = action.upstream.iter().filter(is_ours);
            queue.extend(upstream.map(|id| (id.clone(), depth + 1, first)));
        }
        seen.insert(id);
        actions.insert(first, action);
    }
    Ok(actions)
}

/// Proves and signs each action, and attaches all the others to the last.
pub(crate) fn seal(
    actions: BTreeMap<u64, Gathered>,
    tree: &mut Tree<'_>,
    keys: &Keyring,
    options: &BundleOptions,
) -> Result<Bundle, Error> {
    let (mut digests, mut bundles) = foreign(&actions, options)?;
    let size = tree.size()?;
    let checkpoint = keys.checkpoint(tree.head(size)?).to_string();
    let mut proofs = BTreeMap::<u64, Vec<Digest>>::new();
    let mut prove = |(seq, entry): (u64, Json)| {
        let proof =
            proofs.get(&seq).cloned().map_or_else(|| tree.inclusion_proof(seq, size), Ok)?;
        proofs.insert(seq, proof.clone());
        Ok::<_, Error>(Proven { entry, proof: Some(proof) })
    };
    for Gathered { id, upstream, entries, needs, policies } in actions.into_values() {
        let content = Content {
            bundle: if policies.len() < needs.len() { FORMAT } else { FIRST_FORMAT },
            checkpoint: Some(checkpoint.clone()),
            entries: entries.into_iter().map(&mut prove).collect::<Result<_, _>>()?,
            id: id.clone(),
            policies: policies.into_iter().map(&mut prove).collect::<Result<_, _>>()?,
            signer: Some(keys.current().clone()),
            upstream: upstream.iter().map(|id| (id.clone(), digests.get(id).copied())).collect(),
        };
        let bundle = Bundle::sign(&content, keys).map_err(Error::invalid)?;
        digests.insert(id, bundle.digest());
        bundles.push(bundle);
    }
    let mut bundle = bundles.pop().ok_or_else(|| Error::damaged("the action has no entry"))?;
    bundle.attached = bundles.into_iter().map(|bundle| (bundle.digest(), bundle)).collect();
    if bundle.attached.len() > Bundle::MAX_ATTACHED {
        return Err(Error::invalid(format!("too many bundles are attached: {SMALLER}")));
    }
    let too_large = |limit| Error::invalid(format!("{limit}: {SMALLER}"));
    Bundle::check_size(&bundle.to_string()).map_err(too_large)?;
    Ok(bundle)
}

/// The digests of other ledgers' bundles by id, and those bundles with all that they attach.
fn foreign(
    actions: &BTreeMap<u64, Gathered>,
    options: &BundleOptions,
) -> Result<(BTreeMap<Name, Digest>, Vec<Bundle>), Error> {
    let (mut digests, mut bundles) = (BTreeMap::new(), Vec::new());
    for mut bundle in options.attach.iter().cloned() {
        let id = bundle.id().clone();
        if !actions.values().any(|action| action.upstream.contains(&id)) {
            return Err(Error::invalid(format!(
                "cannot attach {id:?}: no action here builds on it"
            )));
        }
        if digests.insert(id.clone(), bundle.digest()).is_some() {
            return Err(Error::invalid(format!("{id:?} is attached twice")));
        }
        bundles.extend(std::mem::take(&mut bundle.attached).into_values());
        bundles.push(bundle);
    }
    Ok((digests, bundles))
}

fn read(ledger: &mut Ledger, id: &Name, options: &BundleOptions) -> Result<Gathered, Error> {
    let (mut entries, mut upstream, mut needs) = (Vec::new(), Vec::new(), BTreeSet::new());
    for line in ledger.history(id)? {
        let (recorded, entry) = disclose(&line, options)?;
        upstream
            .extend(recorded.body.request().iter().flat_map(|request| request.upstream.clone()));
        needs.extend(recorded.body.ruling().map(|ruling| ruling.policy));
        entries.push((recorded.seq, entry));
    }
    Ok(Gathered { id: id.clone(), upstream, entries, needs, policies: Vec::new() })
}

/// The entry without the openings that are withheld.
fn disclose(line: &str, options: &BundleOptions) -> Result<(Recorded, Json), Error> {
    let entry = Entry::parse(line)
        .ok()
        .filter(is_sound)
        .ok_or_else(|| Error::damaged("an entry has been changed"))?;
    let mut json: Json = line.parse().map_err(Error::damaged)?;
    if let Some(Json::Object(open)) = json.as_object_mut().and_then(|entry| entry.get_mut("open")) {
        open.remove(Bundle::NEVER_OPENED);
        open.retain(|name, _| !options.withhold.iter().any(|withhold| withhold.covers(name)));
    }
    Ok((Recorded::from_entry(&entry)?, json))
}
