// A card for each envelope: how it stands, and its use over time against its limit.

const CALENDAR_WINDOWS = { day: 'today', week: 'this week', month: 'this month', lifetime: 'in all' };

/** The bucket that somebody chose for an envelope's chart. */
const chosenBuckets = new Map();

function budgetsSection(standing, worst, source) {
  const all = standing.budgets.map((budget, place) => ({ ...budget, ...standing.scopes[place], history: standing.charts[place] }));
  const isCeiling = (budget) => budget.buckets.length === 0;
  const totals = all.filter((budget) => !isCeiling(budget) && (budget.unit || typeof budget.limit === 'string'));
  const rates = all.filter((budget) => !budget.unit && typeof budget.limit !== 'string');
  const pressed = rates.some((budget) => pressure(budget.buckets[0], standing) !== 'used');
  const cards = (budgets) => budgets.map((budget) => budgetCard(budget, standing, source));
  const ofChannel = (channel) => {
    const own = totals.filter((budget) => budget.channel === channel);
    const money = own.filter((budget) => !budget.unit && budget.mode !== 'observe');
    return [cards(own), !money.some(({ covers }) => !covers) && unlimitedCard(channel, money)];
  };
  return [
    h('h2', 'Budgets', h('span.faint', 'as they stand now')),
    h('.grid', Object.keys(CHANNELS).map(ofChannel), ceilingsCard(all.filter(isCeiling)), nearCard(all, standing), grantsCard(standing),
      observedCard(standing.observed, source), worstDayCard(worst)),
    rates.length > 0 && h(
      'details.rates',
      { open: pressed },
      h('summary', { 'data-key': `rates ${pressed}` }, `${counted(rates.length, 'limit')} on the number of actions`),
      h('.grid', cards(rates)),
    ),
  ];
}

function pressure({ used, limit }, { alert_share: share }) {
  if (units(used) >= units(limit)) return 'over';
  return units(used) * 1000000n >= units(limit) * units(share) ? 'near' : 'used';
}

function budgetCard(budget, standing, source) {
  const { name, channel, window: span, unit, buckets, history } = budget;
  const per = budget.key ?? budget.per;
  const [fullest] = buckets;
  // A grant gives a bucket a limit of its own.
  const { limit } = fullest;
  const tone = pressure(fullest, standing);
  const share = (use) => Number(use.used) / Number(use.limit) || 0;
  const excess = units(fullest.used) - units(limit);
  const bucketName = ({ bucket }) => h('bdi', bucket ?? `no ${per}`);
  const bucketRow = (use) => ({ name: bucketName(use), value: figure(use.used), parts: [[pressure(use, standing), share(use)]] });
  const inUse = budget.buckets_in_use;
  const accumulates = history && windowSeconds(span) > history.step_seconds;
  const plot = h('.plotted');
  const draw = ({ points, step_seconds: stepSeconds }, about) => fill(
    plot,
    chart({ name: `${channel} ${name}`, points, stepSeconds, limit: per === 'all' ? limit : budget.limit, line: accumulates }),
    per !== 'all' && h('p.faint', about),
  );
  const key = `${channel} ${name}`;
  const drawChosen = async () => {
    const bucket = chosenBuckets.get(key);
    draw(history, `The fullest ${per} at each time`);
    if (!bucket) return;
    await source.chart({ channel, envelope: name, bucket }).then((own) => draw(own, h('bdi', bucket)), ({ message }) => fill(plot, h('p.over', message)));
  };
  const choice = h('input', { type: 'search', value: chosenBuckets.get(key), placeholder: `Any ${per}`, 'aria-label': `Chart one ${per}` });
  const choose = (event) => {
    event.preventDefault();
    chosenBuckets.set(key, choice.value.trim());
    drawChosen();
  };
  if (history) drawChosen();

  return card(
    name,
    [CHANNELS[channel].title, per !== 'all' && ` · per ${per}`, budget.hard && ' · hard', budget.mode === 'observe' && ' · only observed'],
    h('p.usage',
      h('span.big', figure(fullest.used)),
      h('span.faint', ' of ', figure(limit), unit && ` ${unit}`, ' ', CALENDAR_WINDOWS[span] ?? `in ${span}`)),
    h('.room',
      meter([tone, share(fullest)]),
      h(`span.left.${tone}`, excess > 0n ? [figure(withUnits(limit, excess)), ' over'] : [figure(fullest.headroom), ' left'])),
    budget.covers && h('p.faint', 'It covers only ', coverage(budget.covers), '.'),
    plot,
    history && per !== 'all' && source.chart && h('form.choose', { onsubmit: choose }, choice, h('button', 'Chart')),
    per !== 'all' && inUse > 0 && h(
      'details',
      h('summary', { 'data-key': `buckets ${channel} ${name}` }, bucketName(fullest), inUse > 1 && ` is the fullest of ${exact(inUse)}`),
      ranked(buckets.map(bucketRow)),
      inUse > buckets.length && h('p.faint', `and ${exact(inUse - buckets.length)} more`),
    ),
  );
}

/** Near enough to choose between bars and a line. */
function windowSeconds(span) {
  const [, count, unit] = /^(\d+)([a-z]+)$/.exec(span) ?? [];
  if (count) return count * ({ d: 86400, h: 3600, m: 60, s: 1 }[unit] ?? 0);
  return span === 'day' ? 86400 : Infinity;
}

function coverage(match) {
  const spell = (value) => (typeof value === 'string' ? value : JSON.stringify(value));
  return h('bdi', Object.entries(match).map(([field, value]) => `${field} ${[value].flat().map(spell).join(' or ')}`).join(', with '));
}

function unlimitedCard(channel, partial) {
  return card(
    'Total limit',
    CHANNELS[channel].title,
    h('p.usage', reading({ state: 'absent' })),
    h('p.faint', partial.length > 0
      ? `What ${partial.map(({ name }) => name).join(' and ')} ${partial.length > 1 ? 'do' : 'does'} not cover is unlimited over time.`
      : `No envelope limits how much the ${CHANNELS[channel].about} may spend over time.`),
  );
}

function ceilingsCard(ceilings) {
  const ofChannel = ([channel, { title }]) => {
    const own = ceilings.filter((ceiling) => ceiling.channel === channel);
    const step = ({ settled, limit }) => `${exact(limit)} once an agent has settled ${exact(settled)}`;
    const row = ({ name, limit, unit, covers, earned, mode }) => ({
      name: [name, h('span.faint', ` · ${title}`, mode === 'observe' && ' · only observed'),
        covers && h('p.faint', 'Only ', coverage(covers)), earned && h('p.faint', `It rises to ${earned.map(step).join(', and to ')}`)],
      value: [earned && 'from ', figure(limit), unit && ` ${unit}`],
    });
    const bindsAll = own.some(({ covers, unit, mode }) => !covers && !unit && mode !== 'observe');
    return [...own.map(row), ...(bindsAll ? [] : [{ name: own.length ? `Other ${title.toLowerCase()}` : title, value: figure(null) }])];
  };
  return card('Limits on one action', null, ranked(Object.entries(CHANNELS).flatMap(ofChannel)));
}

function observedCard(observed = [], source) {
  const row = ({ envelope, rule, control, channel, verdict, actions, amount }) => ({
    name: [h('bdi', envelope ?? rule ?? control), h('span.faint', ` · ${verdict}`)],
    value: drillDown(source, { channel, mark: `observed:${envelope ?? rule ?? control}`, period: 'all' }, counted(actions, 'action'), ', ', figure(amount)),
  });
  return observed.length > 0 && card('Only observed, and would have stopped', 'since observing began', ranked(observed.map(row)));
}

function nearCard(budgets, standing) {
  const pressed = (budget) => budget.buckets.filter((use) => units(use.used) > 0n && pressure(use, standing) !== 'used').map((use) => ({ ...use, budget }));
  const share = ({ used, limit }) => Number(used) / Number(limit);
  const row = (use) => ({
    name: [h('bdi', use.bucket ?? use.budget.name), h('p.faint', use.bucket && use.budget.name, use.mode === 'observe' && ' (only observed)')],
    value: [figure(use.used), ' of ', figure(use.limit)],
    parts: [[pressure(use, standing), share(use)]],
  });
  const near = budgets.flatMap(pressed).sort((a, b) => share(b) - share(a) || 0);
  return card('Near their limit', `from ${Math.round(standing.alert_share * 100)} %`, ranked(near.map(row), 'Nobody is near a limit.'));
}

function grantsCard({ grants }) {
  const row = ({ envelope, bucket, limit, extra, unit, expires, by, reason }) => ({
    name: [h('bdi', envelope), bucket && [' · ', h('bdi', bucket)],
      h('p.faint', 'By ', h('bdi', by), expires ? `, until ${when(expires)}` : ', with no end', reason && [': ', h('bdi', reason)])],
    value: [extra == null ? 'limit ' : '+', figure(extra ?? limit), unit && ` ${unit}`],
  });
  return grants.length > 0 && card('Grants', 'in force', ranked(grants.map(row)));
}

function worstDayCard(worst) {
  const row = ([channel, { at_most: most, undecided, way, set_by: terms }]) => ({
    name: [CHANNELS[channel].title, h('p.faint', way ?? (terms.length > 0 && `Set by ${[...new Set(terms.map(({ name }) => name))].join(', ')}`))],
    value: most != null ? figure(most) : undecided ? reading({ state: 'unknown' }) : h('span.over', 'no limit'),
  });
  return card('Worst day', 'the most in 24 hours, with no person', ranked(Object.entries(worst?.channels ?? {}).map(row), worst?.unknown ?? 'Working it out…'));
}
