// The dashboard, for the server and the report alike.

/** `show` gets no `activity` while the journal is being read: no partial total is ever shown. */
function dashboard(given, ...tools) {
  const [about, top, budgets, middle, controls] = [h('p.faint'), h('div'), h('div'), h('div'), h('div')];
  const evidence = h('.grid.halves');
  const source = { ...given, open: (search) => decisions.open(search), showBy: (key) => spend.showBy(key) };
  const [decisions, spend] = [decisionsList(source), spendCard(source)];
  const element = h(
    'div',
    h('.title', h('div', h('h1', source.title), about), tools),
    top,
    budgets,
    middle,
    h('h2', 'Spend in groups'),
    spend.element,
    controls,
    h('h2', 'Decisions'),
    decisions.element,
    h('h2', 'Evidence'),
    evidence,
  );
  function show({ standing, activity, read, anchors, worst }) {
    useTimezone(standing.timezone);
    fill(about, 'Policy ', h('bdi', standing.policy), activity && ` · ${period(activity)}`, ` · ${timezone}`);
    fill(top, warnings(standing, activity, anchors, read), tiles(standing, activity, source));
    // Drawing them anew would take away what somebody is typing.
    if (!budgets.querySelector('input:focus')) fill(budgets, budgetsSection(standing, worst, source));
    fill(middle, activity && Object.keys(CHANNELS).map((channel) => spendSection(channel, activity, source)));
    fill(
      controls,
      h('h2', 'Controls'),
      h('.grid', activity && controlsCard(activity, source), holdsCard(standing, source), alertsCard(standing, source)),
    );
    fill(evidence, chainCard(standing, activity?.chain), anchorsCard(anchors));
    if (activity) decisions.offer([...activity.refused.top, ...activity.reviewed.top].map(([control]) => control));
    if (activity) spend.offer(source.keys ?? [...activity.keys, 'tool', 'run', 'date']);
  }
  const load = (how) => Promise.all([decisions.load(how), spend.load()]);
  return { element, show, load };
}

function period({ steps, as_of: end }) {
  const [from, to] = [when(steps[0], 'date'), when(end, 'date')];
  return from === to ? `${to}, until ${when(end, 'hour')}` : `${from} to ${to}, ${when(end, 'hour')}`;
}

function freezeNotice({ frozen, frozen_at: at, frozen_by: by, frozen_reason: reason }, effect) {
  return frozen && notice('bad', 'Frozen.', effect, at && ` Since ${when(at)}`, by && [', by ', h('bdi', by)], reason && [': ', h('bdi', reason)]);
}

function warnings(standing, activity, anchors, read) {
  const broken = (anchors?.states ?? []).filter(({ state }) => state === 'truncated' || state === 'diverged');
  return [
    freezeNotice(standing, 'Every action is refused.'),
    activity?.chain.problems > 0 && notice('bad', 'The journal fails verification.', 'The figures here may be wrong. Run ', h('code', 'outlay audit'), '.'),
    broken.map(({ detail }) => notice('bad', 'The journal does not match its anchor.', detail)),
    (standing.warnings ?? []).map((warning) => notice('wait', 'Warning:', warning)),
    !activity && notice('quiet', 'Reading the journal.',
      `${exact(read)} of ${exact(standing.entries)} entries so far. Budgets are exact already; totals and decisions follow.`),
  ];
}

function decisionCount(activity, ...states) {
  const wanted = activity.states.top.filter(([state]) => states.length === 0 || states.includes(state));
  return wanted.reduce((total, [, { count }]) => total + count, 0);
}

function tiles(standing, activity, source) {
  const tile = (name, value, note) => h('section.card.tile', h('h2', name), h('p.big', value), h('p.faint', note));
  const inState = (state, text) => drillDown(source, { state }, exact(decisionCount(activity, state)), text);
  const later = () => reading({ state: 'unknown' });
  const spend = ([channel, { title }]) => tile(
    title,
    activity ? [drillDown(source, { channel, group: '{}' }, figure(activity.channels[channel].total.amount)), ' ', h('span.unit', standing.assets?.[channel]?.join(', '))] : later(),
    [figure(standing.held[channel]), ' held now', activity?.channels[channel].total.tokens > 0 && ` · ${exact(activity.channels[channel].total.tokens)} tokens`],
  );
  return h(
    '.tiles',
    Object.entries(CHANNELS).map(spend),
    tile('Waiting for a person', exact(standing.pending),
      activity && [inState('denied', ' denied'), ', ', inState('expired', ' expired')]),
    tile('Refused', activity ? inState('refused') : later(), activity && `of ${counted(decisionCount(activity), 'decision')}`),
  );
}

function spendSection(channel, activity, source) {
  const { total, by_step: amounts, agents, counterparties } = activity.channels[channel];
  if (total.count === 0) return null;
  const { title, about } = CHANNELS[channel];
  const points = activity.steps.map((start, index) => [start, amounts[index]]);
  const leaders = (name, key, { top, others, rest }, unnamed) => {
    const row = ([who, { amount, count }]) => ({
      name: [who ? h('bdi', who) : h('span.faint', unnamed), h('span.faint', ` · ${exact(count)}`)],
      value: drillDown(source, { channel, group: JSON.stringify({ [key]: who }) }, figure(amount)),
      parts: [['used', Number(amount) / Number(top[0][1].amount)]],
    });
    const tail = others > 0 ? [{ name: h('button.link', { type: 'button', onclick: () => source.showBy(key) }, `Show all ${exact(top.length + others)}`), value: figure(rest.amount) }] : [];
    return card(name, 'actions, and spend', ranked([...top.map(row), ...tail]));
  };
  return [
    h('h2', title, h('span.faint', about)),
    h('.grid.spend',
      card(activity.step_seconds < 86400 ? 'Spend by hour' : 'Spend by day', counted(total.count, 'action'),
        chart({ name: title, points, stepSeconds: activity.step_seconds })),
      leaders('Top agents', 'agent', agents),
      leaders('Top counterparties', 'counterparty', counterparties, 'none named')),
  ];
}

function controlsCard({ refused, reviewed }, source) {
  const counts = (ranking) => new Map(ranking.top.map(([control, { count }]) => [control, count]));
  const [stopped, asked] = [counts(refused), counts(reviewed)];
  const controls = [...new Set([...stopped.keys(), ...asked.keys()])];
  const both = (control) => [stopped.get(control) ?? 0, asked.get(control) ?? 0];
  const most = Math.max(...controls.map(both).map(([no, ask]) => no + ask));
  const row = (control) => {
    const [no, ask] = both(control);
    const words = [no > 0 && `${exact(no)} refused`, ask > 0 && `${exact(ask)} to a person`];
    return { name: control, value: drillDown(source, { control }, words.filter(Boolean).join(', ')), parts: [['over', no / most], ['near', ask / most]] };
  };
  return card('Refusals by control', null, ranked(controls.map(row), 'Nothing was refused or sent to a person.'));
}

const SHORT_LIST = 6;

function actionLink(source, list, id, text) {
  const open = { type: 'button', 'data-key': `${list} ${id}`, onclick: () => showAction(source, id) };
  return source.listed ? h('bdi', text) : h('button.link', open, text);
}

function holdsCard({ holds, held }, source) {
  const row = ({ id, agent, counterparty, tool, amount, held_seconds: seconds }) => ({
    name: [actionLink(source, 'hold', id, counterparty ?? tool ?? agent), h('span.faint', ` · ${lasting(seconds)}`)],
    value: figure(amount),
  });
  const aside = held.count > SHORT_LIST && `the oldest of ${exact(held.count)}`;
  return card('Open holds', aside, ranked(holds.slice(0, SHORT_LIST).map(row), 'Nothing is held.'));
}

function alertsCard({ alerts }, source) {
  const row = ({ id, at, alert: { envelope, bucket, used, limit } }) => ({
    name: [actionLink(source, envelope, id, bucket ? `${envelope} · ${bucket}` : envelope), h('span.faint', ` · ${when(at, 'day')}`)],
    value: [figure(used), ' of ', figure(limit)],
  });
  return card('Latest budget alerts', null, ranked(alerts.slice(0, SHORT_LIST).map(row), 'No budget has raised an alert.'));
}

function chainCard(standing, chain) {
  if (!chain) return card('Hash chain', null, h('p', reading({ state: 'unknown' }), ' The journal is still being read.'));
  const problem = ({ seq, detail }) => h('li', `Entry ${seq}: ${detail}`);
  const verdict = chain.problems > 0
    ? [h('p', h('span.tag.bad', 'broken'), ` ${counted(chain.problems, 'problem')} in ${counted(chain.entries, 'entry', 'entries')}`),
      h('ul', chain.first_problems.map(problem))]
    : [h('p', h('span.tag.good', 'unbroken'), ` ${counted(chain.entries, 'entry', 'entries')}, each checked once since ${when(chain.checked_from)}`),
      h('p.faint', 'The chain shows edits. Only an anchor shows entries cut off the end.')];
  return card('Hash chain', null, verdict, pairs([['Last entry', h('code', chain.head)], ['Policy', h('code', standing.policy_digest)]]));
}

function anchorsCard(anchors) {
  const tag = (state) => (state === 'unknown' ? reading({ state }) : h(`span.tag.${state === 'consistent' ? 'good' : 'bad'}`, state));
  const anchor = ({ at, state, detail }) => [h('p', tag(state), ' ', h('code', at)), h('p.faint', detail)];
  if (!anchors?.states) return card('Anchors', null, h('p', tag('unknown'), ' ', anchors?.unknown ?? 'Asking…'));
  const none = h('p', reading({ state: 'absent' }), ' No anchor is set, so entries cut off the end of the journal would go unseen.');
  return card('Anchors', null, anchors.states.length ? anchors.states.map(anchor) : none);
}
