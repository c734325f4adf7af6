// The served pages: signing in, asking the server, and keeping up to date.
// The token is kept for this tab alone and sent in a header. There is no cookie for another site to ride on.

const TOKEN = 'outlay-token';
const POLL_MS = 2000;
const DASHBOARD_MS = 10000;
const ANCHORS_MS = 60000;
const PATIENCE_MS = 60000;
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
  throw Object.assign(new Error(message), { status: response.status });
}

async function ask(...request) {
  try {
    return await askWith(sessionStorage.getItem(TOKEN), ...request);
  } catch (error) {
    if (error.status === 401) dropToken();
    throw error;
  }
}

function dropToken() {
  sessionStorage.removeItem(TOKEN);
  location.reload();
}

// The request outlives the page, so that a server that is slow to answer keeps nobody signed in here.
async function signOut() {
  const headers = { Authorization: `Bearer ${sessionStorage.getItem(TOKEN)}` };
  sessionStorage.removeItem(TOKEN);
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
  const [badge, trouble, content] = [h('span.badge'), h('div'), h('div')];
  const onCount = (count) => {
    fill(badge, count);
    document.title = `${count ? `(${count}) ` : ''}outlay`;
  };
  const views = { dashboard: () => liveDashboard(me, onCount, poll), inbox: () => inbox({ ask, me, onCount }) };
  const link = (name, ...text) => h('a', { href: name, onclick: (event) => go(event, name) }, text);
  const links = { dashboard: link('dashboard', 'Dashboard'), inbox: link('inbox', 'Inbox', badge) };
  let [view, timer, turn] = [null, null, 0];

  function go(event, name) {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    history.pushState(null, '', name);
    route();
  }

  function route() {
    const named = location.pathname.split('/').at(-1);
    const name = named in links ? named : me.role === 'reviewer' ? 'inbox' : 'dashboard';
    for (const [own, anchor] of Object.entries(links)) anchor.setAttribute('aria-current', own === name ? 'page' : 'false');
    view = views[name]();
    fill(content, view.element);
    poll();
  }

  async function poll() {
    const own = ++turn;
    clearTimeout(timer);
    const error = await view.refresh().then(() => null, (failure) => failure);
    if (own !== turn) return;
    redraw(trouble, error?.message, () => error && notice('bad', 'This page is out of date.', error.message, ' It keeps trying.'));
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
  setInterval(() => view.tick?.(), 1000);
  route();
}

function liveDashboard(me, onCount, poll) {
  let [days, latest, anchors, listedAt] = ['30', null, null, null];
  let [due, anchorsDue] = [0, 0];
  const again = () => {
    due = 0;
    poll();
  };
  const choose = (event) => {
    [days, listedAt] = [event.target.value, null];
    again();
  };
  const span = ([value, text]) => h('label', h('input', { type: 'radio', name: 'days', value, checked: value === days }), text);
  const freeze = h('button.danger', { type: 'button', hidden: true, onclick: () => askToFreeze(!latest.standing.frozen, again) });
  const board = dashboard(
    {
      title: 'Dashboard',
      decisions: (search) => ask('pages/decisions', { ...search, days }),
      detail: (id) => ask('pages/action', { id }),
      download: (search) => downloadCsv({ ...search, days }),
    },
    h('.spans', { role: 'radiogroup', 'aria-label': 'Period', onchange: choose }, SPANS.map(span)),
    freeze,
  );

  async function askAnchors() {
    anchorsDue = Date.now() + ANCHORS_MS;
    anchors = await ask('pages/anchors').catch(({ message }) => ({ unknown: message }));
    board.show({ ...latest, anchors });
  }

  async function refresh() {
    if (Date.now() < due || (latest && document.hidden)) return;
    const asked = days;
    const answer = await ask('pages/dashboard', { days });
    if (asked !== days) return;
    latest = answer;
    const { standing, activity } = latest;
    board.show({ ...latest, anchors });
    onCount(standing.pending > 0 && exact(standing.pending));
    freeze.hidden = !me.freezes;
    fill(freeze, standing.frozen ? 'Thaw' : 'Freeze');
    if (Date.now() >= anchorsDue) askAnchors();
    if (!activity) return;
    due = Date.now() + DASHBOARD_MS;
    if (listedAt == null) board.decisions.load();
    else if (listedAt !== activity.chain.entries) board.decisions.refresh();
    listedAt = activity.chain.entries;
  }

  return { element: board.element, refresh };
}

function askToFreeze(freezing, done) {
  const reason = h('input', { type: 'text', id: 'reason', required: true, autofocus: true, maxlength: 2000 });
  const problem = h('div');
  async function submit(event) {
    event.preventDefault();
    try {
      await ask(freezing ? 'v1/freeze' : 'v1/thaw', null, { reason: reason.value });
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
  const href = URL.createObjectURL(new Blob(pieces, { type: 'text/csv' }));
  h('a', { href, download: 'decisions.csv' }).click();
  setTimeout(() => URL.revokeObjectURL(href), PATIENCE_MS);
}

// A provider's sign-in ends here, with its result in the fragment, which no server is sent.
const returned = new URLSearchParams(location.hash.slice(1));
if (returned.has('session') || returned.has('refused')) history.replaceState(null, '', location.pathname + location.search);
const remembered = returned.get('session') ?? sessionStorage.getItem(TOKEN);
if (returned.has('refused')) signInForm({ message: returned.get('refused') });
else if (remembered) signIn(remembered).catch(signInForm);
else signInForm();
