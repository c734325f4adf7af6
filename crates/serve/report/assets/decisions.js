// The searchable list of decisions.

const SEARCH_DELAY_MS = 200;
const ENOUGH_ROWS = 25;

/** `source.decisions(search)` gives `{rows, next}`. A page may be empty and still have a next. */
function decisionsList(source) {
  const option = (value, text = value) => h('option', { value }, text);
  const choice = (name, label, ...options) => h('select', { name, 'aria-label': label }, option('', label), options);
  const controls = choice('control', 'Any control');
  const marks = choice('mark', 'Any mark', option('estimated'), option('needs_review'), option('unpriced'));
  const [group, chip] = [h('input', { type: 'hidden', name: 'group' }), h('span.chip')];
  const form = h(
    'form.filters',
    { role: 'search', onsubmit: (event) => event.preventDefault(), oninput: () => soon() },
    h('input', { type: 'search', name: 'q', placeholder: 'Search agent, counterparty, purpose, id…', 'aria-label': 'Search decisions' }),
    choice('state', 'Any state', Object.keys(STATES).map((state) => option(state))),
    controls,
    choice('channel', 'Any channel', Object.entries(CHANNELS).map(([channel, { title }]) => option(channel, title))),
    marks,
    group,
    source.download && h('button', { type: 'button', onclick: (event) => download(event.target) }, 'Download CSV'),
    chip,
  );
  const body = h('tbody');
  const status = h('span.faint', { role: 'status' }, 'Waiting for the journal…');
  const more = h('button', { type: 'button', hidden: true, onclick: () => load({ onwards: true }) }, 'Show more');
  const heads = ['Time', 'Agent', 'For', 'Amount', 'State', 'Why'].map((head) => h('th', { scope: 'col' }, head));
  const sum = h('p.sum', { role: 'status' });
  const element = h('section.card.decisions', form, sum, h('table', h('thead', h('tr', heads)), body), h('footer', status, more));
  const fields = [...form.elements].filter(({ name }) => name);
  let [turn, timer, rows, next, isLoading] = [0, null, [], null, false];

  const search = () => Object.fromEntries([...new FormData(form)].filter(([, value]) => value.trim()));

  function enter(valueOf) {
    for (const field of fields) {
      const value = valueOf(field.name) ?? '';
      if (field === controls || field === marks) offer([value], field);
      field.value = value;
    }
  }

  function offer(names, select = controls) {
    const known = [...select.options].map(({ value }) => value);
    select.append(...[...new Set(names)].filter((name) => !known.includes(name)).map((name) => option(name)));
  }

  function open({ period, ...wanted }) {
    enter((name) => wanted[name]);
    if (period) source.choosePeriod?.(period);
    load();
    element.scrollIntoView({ block: 'start' });
  }

  function drawChip() {
    const leave = () => {
      group.value = '';
      load();
    };
    const spell = ([key, value]) => (value ? ` · ${key}: ${value}` : ` · no ${key}`);
    redraw(chip, group.value, () => group.value && h('button', { type: 'button', title: 'Remove this filter', onclick: leave },
      'Counted as spend', Object.entries(JSON.parse(group.value)).map(spell), ' ✕'));
  }

  async function addUp(asked, own) {
    const pages = [];
    do {
      pages.push(await source.sum({ ...asked, before: pages.at(-1)?.next }));
      if (own !== turn) return;
    } while (pages.at(-1).next != null);
    const line = ([channel, { title }]) => {
      const { count, amount, tokens } = sumOf(pages.map((page) => page.rows[channel]).filter(Boolean));
      return count > 0 && h('span', `${title}: ${counted(count, 'decision')}, `, h('strong', exact(amount)), ' spent', tokens > 0 && `, ${exact(tokens)} tokens`);
    };
    fill(sum, Object.entries(CHANNELS).map(line));
  }

  function soon() {
    turn += 1;
    isLoading = true;
    clearTimeout(timer);
    timer = setTimeout(load, SEARCH_DELAY_MS);
  }

  async function load({ onwards = false, quietly = false } = {}) {
    if (quietly && isLoading) return;
    const [own, asked, found] = [++turn, search(), []];
    let before = onwards ? next : null;
    const wanted = quietly ? Math.max(rows.length, ENOUGH_ROWS) : ENOUGH_ROWS;
    isLoading = true;
    source.address.set(Object.fromEntries(fields.map(({ name }) => [name, asked[name]])));
    if (!onwards && !quietly) fill(sum);
    if (!quietly) fill(status, 'Searching…');
    if (!onwards && !quietly) more.hidden = true;
    try {
      drawChip();
      do {
        const page = await source.decisions({ ...asked, before });
        if (own !== turn) return;
        found.push(...page.rows);
        before = page.next;
      } while (before != null && found.length < wanted);
      [rows, next] = [onwards ? [...rows, ...found] : found, before];
      const total = rows.length ? counted(rows.length, 'decision') : 'No decision matches';
      fill(status, next == null ? total : `The latest ${exact(rows.length)}`, source.listed && `. ${source.listed}`);
    } catch (error) {
      if (own !== turn) return;
      [rows, next] = [[], null];
      fill(status, error.message);
    }
    more.hidden = next == null;
    fill(body, rows.map((row) => decisionRow(row, source)));
    if (Object.keys(asked).length > 0 && rows.length > 0) await addUp(asked, own).catch(({ message }) => fill(sum, message));
    else fill(sum);
    if (own === turn) isLoading = false;
  }

  async function download(button) {
    button.disabled = true;
    await source.download(search()).catch((error) => fill(status, `Nothing was downloaded: ${error.message}`));
    button.disabled = false;
  }

  enter(source.address.get);
  return { element, load, open, offer };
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
    h('td.state', stateTag(row.state), row.marks?.map((mark) => h('span.faint', { title: mark }, mark))),
    h('td.why', row.control, row.rule && row.control === 'policy' && ` · ${row.rule}`, h('span.faint', sentence(row.control, row.reason ?? ''))),
  );
}
