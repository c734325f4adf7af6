// The served pages: signing in, asking the server, and keeping up to date.
// The token is kept for this tab alone and sent in a header. There is no cookie for another site to ride on.

const TOKEN = 'outlay-token';
const WHY_SIGNED_OUT = 'outlay-signed-out';
const POLL_MS = 2000;
const LATE_MS = 4000;
const DASHBOARD_MS = 10000;
const ANCHORS_MS = 60000;
const PATIENCE_MS = 60000;
const MONTHS = 24;
const SPANS = [['1', 'Today'], ['7', '7 days'], ['30', '30 days'], ['90', '90 days'], ['all', 'All']];

async function askWith(token, path, query, body) {
  const given = Object.entries(query ?? {}).filter(([, value]) => value != null);
  const response = await fetch(given.length ? `${path}?${new URLSearchParams(given)}` : path, {
    method: body ? 'POST' : 'GET',
    headers: { Authorization: `Bearer ${token}`, ...(body && { 'Content-Type': 'application/json' }) },
    body: body && JSON.stringify(body),
    signal: AbortSignal.timeout(PATIENCE_MS),
  }).catch(() => {
    throw new Error('The server did not answer.');
  });
  const answer = await response.json().catch(() => null);
  if (response.ok && answer) return answer;
  const message = answer?.error?.message ?? `The server answered ${response.status}.`;
  throw Object.assign(new Error(message), { status: response.status, code: answer?.error?.code });
}

let writesUnderWay = 0;

/** `lost` says what did not happen, if a write finds the token dead. A read leaves the telling to it. */
async function ask(path, query, body, lost) {
  writesUnderWay += body ? 1 : 0;
  try {
    return await askWith(sessionStorage.getItem(TOKEN), path, query, body);
  } catch (error) {
    if (error.status === 401 && (body || writesUnderWay === 0) && sessionStorage.getItem(TOKEN)) {
      sessionStorage.setItem(WHY_SIGNED_OUT, `Your token has expired or was revoked. ${lost ?? 'Nothing was recorded after that.'}`);
      dropToken();
    }
    throw error;
  } finally {
    writesUnderWay -= body ? 1 : 0;
  }
}

/** The view's settings, which the address holds so that a reload or a link gives the same view. */
const address = {
  get: (name) => new URLSearchParams(location.search).get(name),
  set(values) {
    const query = new URLSearchParams(location.search);
    for (const [name, value] of Object.entries(values)) value ? query.set(name, value) : query.delete(name);
    const search = String(query) && `?${query}`;
    if (search !== location.search) history.replaceState(null, '', location.pathname + search);
  },
};

function dropToken() {
  sessionStorage.removeItem(TOKEN);
  location.reload();
}

// The request outlives the page, so that a server that is slow to answer keeps nobody signed in here.
async function signOut() {
  const headers = { Authorization: `Bearer ${sessionStorage.getItem(TOKEN)}` };
  sessionStorage.clear();
  const told = fetch('auth/logout', { method: 'POST', headers, keepalive: true }).catch(() => null);
  await Promise.race([told, new Promise((resolve) => setTimeout(resolve, POLL_MS))]);
  dropToken();
}

async function offerProvider(place) {
  const provider = await fetch('auth/provider').then((response) => response.ok && response.json()).catch(() => null);
  if (provider?.name) fill(place, h('a.button', { id: 'sso', href: 'auth/login' }, 'Sign in with ', h('bdi', provider.name)));
}

async function signIn(token) {
  if (!/^[!-~]+$/.test(token)) throw new Error('That is not a token.');
  const me = await askWith(token, 'pages/me');
  sessionStorage.setItem(TOKEN, token);
  start(me);
}

function signInForm(error) {
  const token = h('input', { type: 'password', id: 'token', required: true, autocomplete: 'current-password' });
  const [problem, provider] = [h('div'), h('div')];
  const refuse = ({ message }) => fill(problem, notice('bad', 'Not signed in.', message));
  const submit = (event) => {
    event.preventDefault();
    signIn(token.value.trim()).catch(refuse);
  };
  fill(document.body, h('main.door', h(
    'form.card',
    { onsubmit: submit },
    h('span.brand', 'outlay'),
    h('h1', 'Sign in'),
    problem,
    provider,
    h('label', { for: 'token' }, 'Token'),
    token,
    h('button.primary', 'Sign in'),
    h('p.faint', 'Whoever runs the server makes one with ', h('code', 'outlay token create --role reviewer --name NAME')),
  )));
  if (error) refuse(error);
  token.focus();
  offerProvider(provider);
}

function start(me) {
  const [badge, trouble, content] = [h('span.badge'), h('.trouble'), h('div')];
  const onCount = (count) => {
    fill(badge, count);
    document.title = `${count ? `(${count}) ` : ''}outlay`;
  };
  // A view that has been left may still get an answer, and must not write it into the next one's address.
  const addressOf = (own) => ({ get: address.get, set: (values) => own === visits && address.set(values) });
  const views = {
    dashboard: () => liveDashboard(me, onCount, poll, addressOf(visits)),
    inbox: () => inbox({ ask, me, onCount, poll, address: addressOf(visits) }),
  };
  const link = (name, ...text) => h('a', { href: name, onclick: (event) => go(event, name) }, text);
  const links = { dashboard: link('dashboard', 'Dashboard'), inbox: link('inbox', 'Inbox', badge) };
  let [view, timer, turn, visits, current] = [null, null, 0, 0, null];

  function go(event, name) {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    links[current].href = current + location.search;
    history.pushState(null, '', links[name].href);
    route();
  }

  function route() {
    const named = location.pathname.split('/').at(-1);
    const name = named in links ? named : me.role === 'reviewer' ? 'inbox' : 'dashboard';
    for (const [own, anchor] of Object.entries(links)) anchor.setAttribute('aria-current', own === name ? 'page' : 'false');
    current = name;
    visits += 1;
    view = views[name]();
    fill(content, view.element);
    poll();
  }

  async function poll() {
    const own = ++turn;
    clearTimeout(timer);
    const warn = (message) => own === turn && redraw(trouble, message, () => message && notice('bad', 'This page is out of date.', message, ' It keeps trying.'));
    const late = setTimeout(warn, LATE_MS, 'The server is not answering.');
    const error = await view.refresh().then(() => null, (failure) => failure);
    clearTimeout(late);
    if (own !== turn) return;
    warn(error?.message);
    timer = setTimeout(poll, POLL_MS);
  }

  fill(
    document.body,
    h('header.bar', h('div',
      h('span.brand', 'outlay'),
      h('nav', Object.values(links)),
      h('span.who.faint', h('bdi', me.name), ` · ${me.role}`),
      h('button.link', { type: 'button', id: 'sign-out', onclick: signOut }, 'Sign out'))),
    h('main', trouble, content),
  );
  addEventListener('popstate', route);
  document.addEventListener('visibilitychange', () => document.hidden || poll());
  setInterval(() => view.tick?.(), 1000);
  route();
}

function liveDashboard(me, onCount, poll, address) {
  let [period, latest, anchors, worst, listedAt] = [address.get('period') ?? '30', null, null, null, null];
  let [due, anchorsDue, worstOf] = [0, 0, null];
  const again = () => {
    due = 0;
    poll();
  };
  const choose = (chosen) => {
    [period, listedAt] = [chosen, null];
    address.set({ period });
    drawPeriod();
    again();
  };
  const span = ([value, text]) => h('label', h('input', { type: 'radio', name: 'days', value }), text);
  const spans = h('.spans', { role: 'radiogroup', 'aria-label': 'Period', onchange: (event) => choose(event.target.value) }, SPANS.map(span));
  const months = h('select', { 'aria-label': 'Month', onchange: () => months.value && choose(months.value) });
  const [from, to] = ['From', 'To'].map((label) => h('input', { type: 'date', 'aria-label': label, onchange: chooseDates }));
  const freeze = h('button.danger', { type: 'button', hidden: true, onclick: () => askToFreeze(!latest.standing.frozen, again) });
  const board = dashboard(
    {
      title: 'Dashboard',
      address,
      choosePeriod: choose,
      decisions: (search) => ask('pages/decisions', { ...search, period }),
      sum: (search) => ask('pages/sum', { ...search, period }),
      spend: (by) => ask('pages/spend', { by, period }),
      chart: (bucket) => ask('pages/chart', { ...bucket, period }),
      detail: (id) => ask('pages/action', { id }),
      download: (search) => downloadCsv({ ...search, period }),
      async downloadSpend(by) {
        const { text } = await ask('pages/report', { table: 'spend', by, period });
        if (text == null) throw new Error('the journal is still being read');
        saveCsv('spend.csv', [text]);
      },
    },
    freeze,
    h('.periods', spans, months, h('.dates', from, 'to', to)),
  );
  const show = () => board.show({ ...latest, anchors, worst });

  // While a year is being typed, a browser gives dates such as 0002-11-03.
  function chooseDates() {
    if ([from, to].every(({ value }) => !value || value >= '1970')) choose(`${from.value}..${to.value}`);
  }

  function drawPeriod() {
    spans.querySelectorAll('input').forEach((input) => (input.checked = input.value === period));
    const dates = period.includes('..') ? period.split('..') : ['', ''];
    [from, to].forEach((input, place) => input.value !== dates[place] && (input.value = dates[place]));
    const now = new Date(`1 ${when(latest?.standing.now ?? Date.now(), 'date').replace(/^\d+ (\w{3})\w*/, '$1')} UTC`);
    const month = (_, back) => new Date(Date.UTC(now.getUTCFullYear(), now.getUTCMonth() - back)).toISOString().slice(0, 7);
    const offered = [...new Set([...Array.from({ length: MONTHS }, month), period])].filter((value) => /^\d{4}-(0[1-9]|1[0-2])$/.test(value));
    const name = (value) => new Date(value).toLocaleDateString('en-GB', { month: 'long', year: 'numeric', timeZone: 'UTC' });
    redraw(months, [offered, period], () => [h('option', { value: '' }, 'Month'), offered.map((value) => h('option', { value, selected: value === period }, name(value)))]);
  }

  async function askAnchors() {
    anchorsDue = Date.now() + ANCHORS_MS;
    anchors = await ask('pages/anchors').catch(({ message }) => ({ unknown: message }));
    show();
  }

  async function askWorstDay(digest) {
    [worstOf, worst] = [digest, null];
    const answer = await ask('pages/worst-day').catch(({ message }) => ({ unknown: message }));
    if (worstOf !== digest) return;
    [worstOf, worst] = [answer.policy, answer];
    show();
  }

  async function refresh() {
    if (latest && document.hidden) return;
    // Between the larger questions, a small one shows whether the server is still there.
    if (Date.now() < due) return void await ask('pages/me');
    const asked = period;
    const answer = await ask('pages/dashboard', { period });
    if (asked !== period) return;
    const isFirst = !latest;
    latest = answer;
    const { standing, activity } = latest;
    if (worstOf !== standing.policy_digest) askWorstDay(standing.policy_digest);
    show();
    if (isFirst) drawPeriod();
    onCount(standing.pending > 0 && exact(standing.pending));
    freeze.hidden = !me.freezes;
    fill(freeze, standing.frozen ? 'Thaw' : 'Freeze');
    if (Date.now() >= anchorsDue) askAnchors();
    if (!activity) return;
    due = Date.now() + DASHBOARD_MS;
    const version = `${activity.chain.head} ${activity.steps[0]} ${standing.pending}`;
    if (listedAt !== version) board.load({ quietly: listedAt != null });
    listedAt = version;
  }

  drawPeriod();
  return { element: board.element, refresh };
}

function askToFreeze(freezing, done) {
  const reason = h('input', { type: 'text', id: 'reason', required: true, autofocus: true, maxlength: 2000 });
  const problem = h('div');
  async function submit(event) {
    event.preventDefault();
    try {
      await ask(freezing ? 'v1/freeze' : 'v1/thaw', null, { reason: reason.value }, `The ledger was not ${freezing ? 'frozen' : 'thawed'}.`);
      dialog.close();
      done();
    } catch (error) {
      fill(problem, notice('bad', 'It was not confirmed.', error.message));
    }
  }
  const dialog = openDialog('prompt', freezing ? 'Freeze all spending' : 'End the freeze', h(
    'form.body',
    { onsubmit: submit },
    h('p', freezing ? 'Every action of every agent is refused until an admin thaws the ledger.' : 'Actions are decided by the policy again.'),
    problem,
    h('label', { for: 'reason' }, 'Reason, for the journal'),
    reason,
    h('button.primary', freezing ? 'Freeze now' : 'Thaw now'),
  ));
}

async function downloadCsv(search) {
  const pieces = [];
  let before = null;
  do {
    const { rows, next } = await ask('pages/csv', { ...search, before });
    pieces.push(new Blob([rows]));
    before = next;
  } while (before != null);
  saveCsv('decisions.csv', pieces);
}

function saveCsv(download, pieces) {
  const href = URL.createObjectURL(new Blob(pieces, { type: 'text/csv' }));
  h('a', { href, download }).click();
  setTimeout(() => URL.revokeObjectURL(href), PATIENCE_MS);
}

// A provider's sign-in ends here, with its result in the fragment, which no server is sent.
const returned = new URLSearchParams(location.hash.slice(1));
if (returned.has('session') || returned.has('refused')) history.replaceState(null, '', location.pathname + location.search);
const remembered = returned.get('session') ?? sessionStorage.getItem(TOKEN);
const refusal = returned.get('refused') ?? (remembered ? null : sessionStorage.getItem(WHY_SIGNED_OUT));
sessionStorage.removeItem(WHY_SIGNED_OUT);
if (refusal != null) signInForm({ message: refusal });
else if (remembered) signIn(remembered).catch(signInForm);
else signInForm();
