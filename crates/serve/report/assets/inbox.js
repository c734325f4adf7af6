// The inbox. New cards go last and answered ones stay, so that no card takes another's place under the pointer.

const INBOX_PAGE = 200;
const INBOX_MAX = 1000;
const EXPIRED_MS = 30000;

function inbox({ ask, me, onCount, poll, address }) {
  const cards = new Map();
  const [about, list, frozen, gone] = [h('p.faint', { role: 'status' }, 'Loading…'), h('.reviews'), h('div'), h('div')];
  const empty = h('.card.empty', { hidden: true }, h('h2', 'Nothing is waiting'), h('p', 'New requests appear here by themselves.'));
  const clear = h('button', { type: 'button', hidden: true, onclick: clearAnswered }, 'Clear answered');
  const more = h('button', { type: 'button', hidden: true, onclick: showMore }, 'Show more');
  const words = h('input', { type: 'search', value: address.get('q'), placeholder: 'Filter by any word', 'aria-label': 'Filter', oninput: filter });
  const agents = h('select', { 'aria-label': 'Agent', onchange: chooseAgent });
  const [urgent, expired] = [h('div'), h('div')];
  let [limit, clockOffset, agent, expiredDue, freeze] = [INBOX_PAGE, 0, address.get('agent') ?? '', 0, null];
  const now = () => Date.now() + clockOffset;
  const waiting = () => [...cards.values()].filter((review) => !review.isOver());
  const byDeadline = (a, b) => new Date(a.action().expires) - new Date(b.action().expires);

  function remove(id) {
    cards.get(id).element.remove();
    cards.delete(id);
  }

  function clearAnswered() {
    [...cards].filter(([, review]) => review.isOver()).forEach(([id]) => remove(id));
    fill(gone);
    draw();
  }

  function showMore() {
    limit = INBOX_MAX;
    more.hidden = true;
    poll();
  }

  function chooseAgent() {
    agent = agents.value;
    filter();
  }

  function filter() {
    address.set({ q: words.value, agent });
    draw();
  }

  function putInOrder() {
    const inOrder = waiting().sort(byDeadline);
    list.prepend(...inOrder.map(({ element }) => element));
    scrollTo(0, 0);
    draw();
  }

  function draw() {
    const wanted = words.value.toLowerCase().split(/\s+/);
    for (const review of cards.values()) {
      review.element.hidden = (agent && review.action().agent !== agent) || !wanted.every((word) => review.words().includes(word));
    }
    const counts = new Map(agent ? [[agent, 0]] : []);
    for (const { agent: name } of waiting().map((review) => review.action())) counts.set(name, (counts.get(name) ?? 0) + 1);
    redraw(agents, [...counts], () => [
      h('option', { value: '' }, `All agents (${waiting().length})`),
      [...counts].sort().map(([name, count]) => h('option', { value: name, selected: name === agent }, `${name} (${count})`)),
    ]);
    const [soonest] = waiting().sort(byDeadline);
    const first = [...list.children].find((element) => !element.hidden && !element.classList.contains('answered'));
    const buried = soonest && soonest.element !== first && soonest.action();
    const showIt = () => {
      if (soonest.element.hidden) [words.value, agent, agents.value] = ['', '', ''];
      filter();
      putInOrder();
    };
    const time = buried && lasting(Math.max((new Date(buried.expires) - now()) / 1000, 0));
    if (urgent.dataset.id !== String(buried?.id)) {
      urgent.dataset.id = buried?.id;
      fill(urgent, buried && h('button.urgent.wait', { type: 'button', onclick: showIt }, 'Most urgent, ', h('time'), ' left: ', headline(buried), ' · ', h('bdi', buried.id)));
    }
    if (buried) fill(urgent.querySelector('time'), time);
    empty.hidden = cards.size > 0;
    clear.hidden = cards.size === waiting().length;
  }

  async function refresh() {
    const askedAt = performance.now();
    const answer = await ask('pages/inbox', { limit });
    useTimezone(answer.timezone);
    clockOffset = new Date(answer.now) - Date.now();
    freeze = answer.frozen;
    redraw(frozen, [freeze, answer.frozen_at], () => freezeNotice(answer, 'Nothing can be approved until an admin thaws the ledger.'));
    for (const action of answer.reviews) {
      if (!cards.has(action.id)) {
        cards.set(action.id, reviewCard(action, { ask, me, now, poll, isFrozen: () => freeze }));
        list.append(cards.get(action.id).element);
      }
      cards.get(action.id).update(action, askedAt);
    }
    // One that is no longer listed may only have been pushed off the page by more urgent ones.
    const listed = new Set(answer.reviews.map(({ id }) => id));
    for (const id of waiting().map((review) => review.action().id).filter((own) => !listed.has(own))) await followUp(id);
    const shown = answer.more ? ` · the ${exact(listed.size)} most urgent are listed` : '';
    const summary = `${exact(answer.pending)} waiting for a person${shown}${me.answers ? '' : ' · your token can only read'}`;
    if (about.textContent !== summary) fill(about, summary);
    onCount(answer.pending > 0 && exact(answer.pending));
    more.hidden = !answer.more || limit >= INBOX_MAX;
    draw();
    if (Date.now() >= expiredDue) listExpired();
  }

  async function followUp(id) {
    const askedAt = performance.now();
    try {
      const action = await ask('pages/card', { id });
      cards.get(id)?.update(action, askedAt);
      if (action.state === 'expired') expiredDue = 0;
    } catch (error) {
      if (error.code !== 'unknown-id') throw error;
      if (!cards.has(id)) return;
      remove(id);
      gone.append(notice('quiet', 'A card was removed.', 'The ledger has no action ', h('code', id), '. It may have been restored from a backup.'));
    }
  }

  async function listExpired() {
    expiredDue = Date.now() + EXPIRED_MS;
    const page = await ask('pages/decisions', { period: 30, state: 'expired' }).catch(() => null);
    if (!page) {
      expiredDue = 0;
      return;
    }
    const source = { detail: (id) => ask('pages/action', { id }) };
    const row = ({ id, at, agent: name, asked, counterparty, tool }) => ({
      name: [actionLink(source, 'expired', id, id), h('span.faint', ' · ', [name, counterparty ?? tool, when(at)].filter(Boolean).join(' · '))],
      value: [asked && [exact(asked), ' '], stateTag('expired')],
    });
    const all = h('a', { href: 'dashboard?state=expired&period=all' }, 'All of them');
    redraw(expired, page.rows, () => page.rows.length > 0 && card('Expired with no answer', ['The latest. ', all], ranked(page.rows.map(row))));
  }

  return {
    element: h('.inbox', h('.title', h('div', h('h1', 'Inbox'), about), clear),
      h('.toolbar', frozen, h('.filters', words, agents), urgent), gone, empty, list, more, expired),
    refresh,
    tick() {
      cards.forEach((review) => review.tick());
      if (cards.size > 0) draw();
    },
  };
}
