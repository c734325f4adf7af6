// One card of the inbox. All that it says is drawn from the action as the server last gave it, and from the last click.
/* global CHANNELS, VERDICTS, envelopeUses, exact, fill, finding, h, headline, lasting, notice, openDialog, pairs, particulars, redraw */
/* global showAction, stateTag, timeOf, units, withUnits */
/* exported reviewCard */

const NOTES = 'outlay-note ';
const GRANT_HOURS = [[1, 'An hour'], [24, 'A day'], [24 * 7, 'A week'], [24 * 30, '30 days']];

function reviewCard(first, { ask, me, now, poll, isFrozen }) {
  let action = first;
  /** The digest of the findings that the reviewer has had before them. It goes with each answer. */
  let seen = first.seen;
  /** The last click: its `command`, when it `ended`, and its `error`. */
  let click = null;
  let askedAt = 0;
  const [left, why, uses, result] = [h('span.left'), h('div'), h('div'), h('.result', { role: 'status', tabindex: -1 })];
  const draft = NOTES + first.id;
  const note = h('input', {
    type: 'text', placeholder: 'Note (optional)', 'aria-label': 'Note', maxlength: 2000,
    value: sessionStorage.getItem(draft), oninput: () => sessionStorage.setItem(draft, note.value),
  });
  const button = (kind, command, text) => h(`button.${kind}`, { type: 'button', onclick: () => answer(command) }, text);
  const [deny, approve] = [button('danger', 'deny', 'Deny'), button('primary', 'approve', 'Approve')];
  const answers = h('.answers', note, deny, approve);
  const element = h(
    'article.card.review',
    { 'aria-label': first.id },
    h('header', h('h2.headline', headline(first)), left),
    h('.columns', h('div', particulars(first), why), uses),
    h('footer',
      h('span.faint', h('code', first.id), ' · ', timeOf(first.at), ` · ${CHANNELS[first.channel].about} · `,
        h('button.link', { type: 'button', onclick: showReadings }, 'Every reading')),
      result,
      answers),
  );
  const isOver = () => action.state !== 'pending';
  let words = null;

  function showReadings() {
    showAction({ detail: (id) => ask('pages/action', { id }) }, action.id);
  }

  function acknowledge() {
    seen = action.seen;
    draw();
    note.focus();
  }

  async function answer(command) {
    click = { command };
    draw();
    try {
      const lost = `Your ${answerName(command)} of ${action.id} was not recorded.`;
      await ask(`v1/${command}`, null, { id: action.id, seen, note: note.value.trim() || undefined }, lost);
      note.value = '';
      sessionStorage.removeItem(draft);
    } catch (error) {
      click.error = error;
    }
    click.ended = performance.now();
    draw();
    result.focus({ preventScroll: true });
    const asked = performance.now();
    await ask('pages/card', { id: action.id }).then((latest) => update(latest, asked), () => null);
    poll();
  }

  /** An answer to an older question than the last may describe an older state. */
  function update(latest, asked) {
    if (asked < askedAt) return;
    askedAt = asked;
    action = latest;
    words = null;
    draw();
  }

  function draw() {
    const isSettling = click != null && !(askedAt >= click.ended);
    tick();
    element.style.minHeight = isOver() ? element.style.minHeight || `${element.offsetHeight}px` : '';
    element.classList.toggle('answered', isOver());
    answers.hidden = isOver() || !me.answers;
    const obstacle = !isOver() && me.answers && obstacleTo(action, isFrozen());
    const said = isSettling ? clickSoFar(click) : [click && clickResult(click, action), isOver() ? ending(action) : obstacle];
    redraw(result, [action.state, said], () => [isOver() && [stateTag(action.state), ' '], h(click?.error ? 'span.over' : 'span', said.filter(Boolean).join(' '))]);
    if (isOver()) {
      if (action.state !== 'expired') sessionStorage.removeItem(draft);
      redraw(why, action.answers, () => pairs([notesOf(action)]));
      return redraw(uses, null, () => null);
    }
    const changed = action.seen !== seen;
    deny.disabled = isSettling || changed;
    approve.disabled = isSettling || changed || Boolean(obstacle);
    const { today, approvals, quorum, approvers, has_old_terms: old } = action;
    redraw(why, [objectionsTo(action), approvals, action.answers, quorum, approvers, old, changed], () => [
      h('h3', today ? 'Why it waits' : 'Why it waited when it was asked for'),
      changed && notice('wait', 'The findings have changed.', h('button.link', { type: 'button', onclick: acknowledge }, 'I have read them')),
      whyItWaits(action),
    ]);
    const envelopes = today?.envelopes ?? action.envelopes;
    const short = me.grants && today ? [...new Set(objectionsTo(action).filter(({ control }) => control === 'treasury').map(({ subject }) => subject))] : [];
    const grant = (name) => h('button', { type: 'button', onclick: () => askToGrant({ ask, now, poll }, action, name) }, 'Give a grant on ', h('bdi', name));
    redraw(uses, [envelopes, short], () => [
      h('h3', today ? 'Budget it would use' : 'Budget it would use, as it stood'),
      envelopeUses(envelopes, action.amount, action.quantities),
      h('p.tags', short.filter((name) => Object.hasOwn(envelopes, name)).map(grant)),
    ]);
  }

  function tick() {
    const seconds = (new Date(action.expires) - now()) / 1000;
    left.classList.toggle('over', seconds < 300);
    fill(left, !isOver() && (seconds > 0 ? `${lasting(seconds)} left` : 'out of time'));
  }

  function searched() {
    const { id, agent, counterparty, tool, amount, request, targets = [], labels = {} } = action;
    const texts = [id, agent, counterparty, tool, amount, amount && exact(amount), request?.purpose, action.arguments];
    const findings = objectionsTo(action).map(({ detail, subject }) => [detail, subject]);
    words ??= [texts, targets.map(({ value }) => value), Object.values(labels), findings].flat(2).join('\n').toLowerCase();
    return words;
  }

  return { element, update, tick, isOver, action: () => action, words: searched };
}

function answerName(command) {
  return command === 'approve' ? 'approval' : 'denial';
}

function objectionsTo({ today, reasons }) {
  return today?.objections ?? reasons.filter(({ verdict }) => VERDICTS[verdict] === 'wait');
}

function whyItWaits(action) {
  const { approvals = [], approvers = [], quorum, has_old_terms: old } = action;
  const objections = objectionsTo(action);
  const asThen = old && h('span.faint', ' (under the policy of that time)');
  return [
    objections.length > 0 ? h('ul.findings', objections.map(finding)) : h('p', 'Nothing objects to it any more. It still needs an answer.'),
    objections.some(({ is_unrecorded: unrecorded, verdict }) => unrecorded && verdict !== 'REJECT')
      && h('p.faint', 'The next approval only puts the new finding on record, and clears earlier approvals. After that it can be approved.'),
    pairs([
      ['Approvals', (quorum > 1 || approvers.length > 0) && [`${approvals.length} of ${quorum}${approvals.length ? `: ${approvals.join(', ')}` : ''}`, asThen]],
      ['Who may', approvers.length > 0 && [approvers.map((people) => people.join(', ')).join('; and '), asThen]],
      notesOf(action),
    ]),
  ];
}

function notesOf({ answers = [] }) {
  const noted = answers.filter(({ note }) => note);
  return ['Notes', noted.length > 0 && noted.map(({ by, note }) => h('div', h('bdi', by), h('blockquote', note)))];
}

/** Why Approve is off, if it is. */
function obstacleTo(action, isFrozen) {
  const objections = objectionsTo(action);
  if (isFrozen) return 'It cannot be approved while spending is frozen.';
  if (objections.some(({ verdict }) => verdict === 'REJECT')) return 'It cannot be approved now: an approval would refuse it for good.';
  if (action.has_old_terms) return null;
  if (!action.may_approve) return `Only these may approve it: ${[...new Set(action.approvers.flat())].join(', ')}.`;
  const isStale = objections.some(({ is_unrecorded: unrecorded }) => unrecorded);
  return action.has_approved && !isStale ? 'Your approval is counted. It waits for others.' : null;
}

/** Until the server has said how the action stands after the click. */
function clickSoFar({ command, ended, error }) {
  if (!ended) return [`Sending your ${answerName(command)}…`];
  if (!error) return [`Your ${answerName(command)} was received.`];
  return [error.status < 500 ? `Your ${answerName(command)} was not recorded:` : `It is not known yet whether your ${answerName(command)} arrived:`, error.message];
}

function clickResult({ command, error }, action) {
  const counts = command === 'approve' ? action.has_approved : action.state === 'denied';
  if (error) return (error.status < 500 || !counts) && `Your ${answerName(command)} was not recorded: ${error.message.replace(/\.?$/, '.')}`;
  if (action.state !== 'pending') return null;
  if (counts) return action.has_old_terms && 'Your approval is counted.';
  return action.history.some(({ result }) => result === 'new-finding') && 'Your approval does not count: a new finding has cleared the approvals.';
}

function ending({ state, approvals = [], denied_by: by, reasons }) {
  const refusal = reasons.find(({ verdict }) => verdict === 'REJECT')?.detail;
  const endings = {
    denied: `Denied by ${by}.`,
    expired: 'Nobody answered in time.',
    voided: 'It was withdrawn.',
    refused: `It can no longer be allowed: ${refusal}`,
  };
  return endings[state] ?? `Approved by ${approvals.join(', ')}.`;
}

/** Offers just enough for the action. The grant has its name from the start, so sending it twice gives it once. */
function askToGrant({ ask, now, poll }, action, envelope) {
  const { limit, used, bucket, unit } = action.today.envelopes[envelope];
  const adds = typeof limit === 'string' ? action.amount ?? '0.000000' : unit ? action.quantities?.[unit] ?? 0 : 1;
  const lacking = units(used ?? 0) + units(adds) - units(limit);
  const began = now();
  const grant = `review-${crypto.getRandomValues(new BigUint64Array(1))[0].toString(36)}`;
  const enough = exact(withUnits(limit, lacking > 0n ? lacking : 0n)).replaceAll(',', '');
  const extra = h('input', { type: 'text', id: 'extra', inputmode: 'decimal', required: true, value: enough });
  const hours = h('select', { id: 'hours' }, GRANT_HOURS.map(([value, text]) => h('option', { value, selected: value === 24 }, text)));
  const reason = h('input', { type: 'text', id: 'reason', required: true, autofocus: true, maxlength: 2000 });
  const problem = h('div');
  async function submit(event) {
    event.preventDefault();
    const expires = new Date(began + hours.value * 3600000).toISOString();
    const terms = { grant, channel: action.channel, envelope, bucket: bucket ?? '', extra: extra.value.trim(), expires, reason: reason.value };
    try {
      await ask('v1/grant', null, terms, 'The grant was not given.');
      dialog.close();
      poll();
    } catch (error) {
      fill(problem, notice('bad', 'It was not confirmed.', error.message));
    }
  }
  const dialog = openDialog('prompt', 'Give a grant', h(
    'form.body',
    { onsubmit: submit },
    h('p', 'It raises ', h('bdi', envelope), bucket ? [' for ', h('bdi', bucket)] : ' for all who share it', ` from ${exact(limit)}`, unit && ` ${unit}`,
      '. Other actions can use the room too, and this one still needs its approval.'),
    problem,
    h('label', { for: 'extra' }, 'Extra'),
    extra,
    h('label', { for: 'hours' }, 'Lasts'),
    hours,
    h('label', { for: 'reason' }, 'Reason, for the journal'),
    reason,
    h('button.primary', 'Give it'),
  ));
}
