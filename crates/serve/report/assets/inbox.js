// The inbox. New cards go last and answered ones stay, so that no card takes another's place under the pointer.

const INBOX_PAGE = 50;
const INBOX_MAX = 1000;

function inbox({ ask, me, onCount }) {
  const cards = new Map();
  const [about, list] = [h('p.faint', { role: 'status' }, 'Loading…'), h('.reviews')];
  const empty = h('.card.empty', { hidden: true }, h('h2', 'Nothing is waiting'), h('p', 'New requests appear here by themselves.'));
  const clear = h('button', { type: 'button', hidden: true, onclick: clearAnswered }, 'Clear answered');
  const more = h('button', { type: 'button', hidden: true, onclick: showMore }, 'Show more');
  let [limit, clockOffset] = [INBOX_PAGE, 0];
  const now = () => Date.now() + clockOffset;

  function clearAnswered() {
    for (const [id, { element }] of [...cards].filter(([, review]) => review.isOver())) {
      element.remove();
      cards.delete(id);
    }
    [clear.hidden, empty.hidden] = [true, cards.size > 0];
  }

  function showMore() {
    limit = Math.min(limit * 2, INBOX_MAX);
    more.hidden = true;
  }

  async function refresh() {
    const waiting = await ask('pages/inbox', { limit });
    useTimezone(waiting.timezone);
    clockOffset = new Date(waiting.now) - Date.now();
    for (const action of waiting.reviews) {
      if (!cards.has(action.id)) {
        cards.set(action.id, reviewCard(action, { ask, me, now }));
        list.append(cards.get(action.id).element);
      }
      cards.get(action.id).update(action);
    }
    // One that is no longer listed may only have been pushed off the page by more urgent ones.
    const listed = new Set(waiting.reviews.map(({ id }) => id));
    for (const [id, review] of cards) {
      if (!listed.has(id) && !review.isOver()) review.update(await ask('pages/action', { id }));
    }
    if (document.hidden) clearAnswered();
    const count = `${listed.size}${waiting.more ? '+' : ''}`;
    const summary = `${count} waiting for a person${me.answers ? '' : ' · your token can only read'}`;
    if (about.textContent !== summary) fill(about, summary);
    onCount(listed.size > 0 && count);
    [more.hidden, empty.hidden] = [!waiting.more || limit >= INBOX_MAX, cards.size > 0];
    clear.hidden = ![...cards.values()].some((review) => review.isOver());
  }

  return {
    element: h('.inbox', h('.title', h('div', h('h1', 'Inbox'), about), clear), empty, list, more),
    refresh,
    tick: () => cards.forEach((review) => review.tick()),
  };
}

function reviewCard(first, { ask, me, now }) {
  let action = first;
  /** The digest of the findings that the reviewer has had before them. It goes with each answer. */
  let seen = first.seen;
  let busy = false;
  const [left, why, uses, result] = [h('span.left'), h('div'), h('div'), h('.result', { role: 'status', tabindex: -1 })];
  const note = h('input', { type: 'text', placeholder: 'Note (optional)', 'aria-label': 'Note', maxlength: 2000 });
  const button = (kind, command, text) => h(`button.${kind}`, { type: 'button', onclick: () => answer(command) }, text);
  const [deny, approve] = [button('danger', 'deny', 'Deny'), button('primary', 'approve', 'Approve')];
  const answers = h('.answers', { hidden: !me.answers }, note, deny, approve);
  const element = h(
    'article.card.review',
    { 'aria-label': first.id },
    h('header', h('h2.headline', headline(first)), left),
    h('.columns', h('div', particulars(first), why), uses),
    h('footer',
      h('span.faint', timeOf(first.at), ` · ${CHANNELS[first.channel].about} · `, h('button.link', { type: 'button', onclick: showReadings }, 'Every reading')),
      result,
      answers),
  );
  const isOver = () => action.state !== 'pending';

  function showReadings() {
    showAction({ detail: (id) => ask('pages/action', { id }) }, action.id);
  }

  function acknowledge() {
    seen = action.seen;
    draw();
    note.focus();
  }

  async function answer(command) {
    busy = true;
    draw();
    fill(result);
    try {
      update(await ask(`v1/${command}`, null, { id: action.id, seen, note: note.value.trim() || undefined }));
      if (!isOver() && action.seen === seen) fill(result, 'Your approval is counted.');
    } catch (error) {
      fill(result, h('span.over', error.message));
    }
    busy = false;
    draw();
    result.focus({ preventScroll: true });
  }

  function update(latest) {
    if (isOver()) return;
    action = { ...latest, envelopes_now: latest.envelopes_now ?? action.envelopes_now };
    draw();
  }

  function draw() {
    const { approvals = [], approvers = [], quorum } = action;
    tick();
    if (isOver()) {
      element.style.minHeight ||= `${element.offsetHeight}px`;
      element.classList.add('answered');
      answers.hidden = true;
      return fill(result, stateTag(action.state), ' ', ending(action));
    }
    const changed = action.seen !== seen;
    deny.disabled = approve.disabled = busy || changed;
    redraw(why, [action.reasons, approvals, changed], () => [
      h('h3', 'Why it waits'),
      changed && notice('wait', 'The findings have changed.', h('button.link', { type: 'button', onclick: acknowledge }, 'I have read them')),
      h('ul.findings', action.reasons.filter(({ verdict }) => VERDICTS[verdict] === 'wait').map(finding)),
      (quorum > 1 || approvers.length > 0) && pairs([
        ['Approvals', `${approvals.length} of ${quorum}${approvals.length ? `: ${approvals.join(', ')}` : ''}`],
        ['Who may', approvers.length > 0 && approvers.map((people) => people.join(', ')).join('; and ')],
      ]),
    ]);
    redraw(uses, action.envelopes_now, () => [
      h('h3', action.envelopes_now ? 'Budget it would use' : 'Budget it would use, as it stood'),
      envelopeUses(action.envelopes_now ?? action.envelopes, action.amount),
    ]);
  }

  function tick() {
    const seconds = (new Date(action.expires) - now()) / 1000;
    left.classList.toggle('over', seconds < 300);
    fill(left, !isOver() && (seconds > 0 ? `${lasting(seconds)} left` : 'out of time'));
  }

  return { element, update, tick, isOver };
}

/** Draws only when the data has changed, so that a selection survives the next poll. */
function redraw(element, data, draw) {
  const text = JSON.stringify(data ?? null);
  if (element.drawnFrom !== text) fill(element, draw());
  element.drawnFrom = text;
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
