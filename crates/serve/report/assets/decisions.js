// The searchable list of decisions.

const SEARCH_DELAY_MS = 200;
const ENOUGH_ROWS = 25;

/** `source.decisions(search)` gives `{rows, next}`. A page may be empty and still have a next. */
function decisionsList(source) {
  const option = (value, text = value) => h('option', { value }, text);
  const choice = (name, label, ...options) => h('select', { name, 'aria-label': label }, option('', label), options);
  const controls = choice('control', 'Any control');
  const form = h(
    'form.filters',
    { role: 'search', onsubmit: (event) => event.preventDefault(), oninput: () => soon() },
    h('input', { type: 'search', name: 'q', placeholder: 'Search agent, counterparty, purpose, id…', 'aria-label': 'Search decisions' }),
    choice('state', 'Any state', Object.keys(STATES).map((state) => option(state))),
    controls,
    choice('channel', 'Any channel', Object.entries(CHANNELS).map(([channel, { title }]) => option(channel, title))),
    source.download && h('button', { type: 'button', onclick: (event) => download(event.target) }, 'Download CSV'),
  );
  const body = h('tbody');
  const status = h('span.faint', { role: 'status' }, 'Waiting for the journal…');
  const more = h('button', { type: 'button', hidden: true, onclick: () => load({ onwards: true }) }, 'Show more');
  const heads = ['Time', 'Agent', 'For', 'Amount', 'State', 'Why'].map((head) => h('th', { scope: 'col' }, head));
  let [turn, timer, rows, next, paged] = [0, null, [], null, false];

  const search = () => Object.fromEntries([...new FormData(form)].filter(([, value]) => value.trim()));

  function soon() {
    turn += 1;
    clearTimeout(timer);
    timer = setTimeout(load, SEARCH_DELAY_MS);
  }

  async function load({ onwards = false, quietly = false } = {}) {
    const [own, asked, found] = [++turn, search(), []];
    let before = onwards ? next : null;
    paged = onwards;
    if (!quietly) fill(status, 'Searching…');
    if (!onwards && !quietly) more.hidden = true;
    try {
      do {
        const page = await source.decisions({ ...asked, before });
        if (own !== turn) return;
        found.push(...page.rows);
        before = page.next;
      } while (before != null && found.length < ENOUGH_ROWS);
      [rows, next] = [onwards ? [...rows, ...found] : found, before];
      const total = rows.length ? counted(rows.length, 'decision') : 'No decision matches';
      fill(status, next == null ? total : `The latest ${exact(rows.length)}`, source.listed && `. ${source.listed}`);
    } catch (error) {
      if (own !== turn) return;
      [rows, next, paged] = [[], null, false];
      fill(status, error.message);
    }
    more.hidden = next == null;
    fill(body, rows.map((row) => decisionRow(row, source)));
  }

  async function download(button) {
    button.disabled = true;
    await source.download(search()).catch((error) => fill(status, `Nothing was downloaded: ${error.message}`));
    button.disabled = false;
  }

  return {
    element: h('section.card.decisions', form, h('table', h('thead', h('tr', heads)), body), h('footer', status, more)),
    load,
    /** Leaves alone a list in which somebody has gone further back. */
    refresh: () => paged || load({ quietly: true }),
    offer(names) {
      const known = [...controls.options].map(({ value }) => value);
      controls.append(...[...new Set(names)].filter((name) => !known.includes(name)).map((name) => option(name)));
    },
  };
}

function decisionRow(row, source) {
  const amount = row.state === 'settled' && (row.asked != null || units(row.spent) > 0n) ? row.spent : row.asked;
  const [what, ...rest] = [row.counterparty, row.tool, row.resource, row.purpose].filter(Boolean);
  const open = h('button.link', { type: 'button', 'data-key': `row ${row.id}` }, what ?? row.id);
  const show = () => {
    open.focus();
    showAction(source, row.id);
  };
  return h(
    'tr',
    { onclick: show },
    h('td.time', timeOf(row.at)),
    h('td.agent', row.agent),
    h('td.what', open, h('span.faint', rest.at(-1))),
    h('td.amount', amount == null ? reading({ state: row.unreadable ? 'unknown' : 'absent' }) : [exact(amount), h('span.faint', row.asset)]),
    h('td.state', stateTag(row.state)),
    h('td.why', row.control, row.rule && row.control === 'policy' && ` · ${row.rule}`, h('span.faint', sentence(row.control, row.reason))),
  );
}
