// A card for each envelope: how it stands, and its use over time against its limit.

const CALENDAR_WINDOWS = { day: 'today', week: 'this week', month: 'this month', lifetime: 'in all' };

function budgetsSection(standing) {
  const all = standing.budgets.map((budget, place) => ({ ...budget, history: standing.charts[place] }));
  const isCeiling = (budget) => budget.buckets.length === 0;
  const totals = all.filter((budget) => !isCeiling(budget) && (budget.unit || typeof budget.limit === 'string'));
  const rates = all.filter((budget) => !budget.unit && typeof budget.limit !== 'string');
  const pressed = rates.some((budget) => pressure(budget.buckets[0], standing) !== 'used');
  const cards = (budgets) => budgets.map((budget) => budgetCard(budget, standing));
  const ofChannel = (channel) => {
    const own = totals.filter((budget) => budget.channel === channel);
    return own.length ? cards(own) : unlimitedCard(channel);
  };
  return [
    h('h2', 'Budgets'),
    h('.grid', Object.keys(CHANNELS).map(ofChannel), ceilingsCard(all.filter(isCeiling)), observedCard(standing.observed)),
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

function budgetCard(budget, standing) {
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

  return card(
    name,
    [CHANNELS[channel].title, per !== 'all' && ` · per ${per}`, budget.hard && ' · hard', budget.mode === 'observe' && ' · only observed'],
    h('p.usage',
      h('span.big', figure(fullest.used)),
      h('span.faint', ' of ', figure(limit), unit && ` ${unit}`, ' ', CALENDAR_WINDOWS[span] ?? `in ${span}`)),
    h('.room',
      meter([tone, share(fullest)]),
      h(`span.left.${tone}`, excess > 0n ? [figure(withUnits(limit, excess)), ' over'] : [figure(fullest.headroom), ' left'])),
    history && chart({ name: `${channel} ${name}`, points: history.points, stepSeconds: history.step_seconds, limit, line: accumulates }),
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

function unlimitedCard(channel) {
  return card(
    'Total limit',
    CHANNELS[channel].title,
    h('p.usage', reading({ state: 'absent' })),
    h('p.faint', `No envelope limits how much the ${CHANNELS[channel].about} may spend over time.`),
  );
}

function ceilingsCard(ceilings) {
  const ofChannel = ([channel, { title }]) => {
    const own = ceilings.filter((ceiling) => ceiling.channel === channel);
    const row = ({ name, limit, unit }) => ({ name: [name, h('span.faint', ` · ${title}`)], value: [figure(limit), unit && ` ${unit}`] });
    return own.length ? own.map(row) : { name: title, value: figure(null) };
  };
  return card('Limits on one action', null, ranked(Object.entries(CHANNELS).flatMap(ofChannel)));
}

function observedCard(observed = []) {
  const row = ({ envelope, rule, control, verdict, actions, amount }) => ({
    name: [h('bdi', envelope ?? rule ?? control), h('span.faint', ` · ${verdict}`)],
    value: [counted(actions, 'action'), ', ', figure(amount)],
  });
  return observed.length > 0 && card('Only observed, and would have stopped', null, ranked(observed.map(row)));
}
