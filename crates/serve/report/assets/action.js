// One action: what was asked, why it was decided so, and what each engine read.

const STATES = {
  held: 'good', settled: 'good', pending: 'wait', refused: 'bad', denied: 'bad', voided: 'quiet', expired: 'quiet',
};
const VERDICTS = { APPROVE: 'good', REVIEW: 'wait', ESCALATE: 'wait', REJECT: 'bad' };
const ENGINES = ['identity', 'intent', 'treasury', 'trust', 'risk', 'roi', 'policy', 'eiap', 'escalation'];
/** Facts whose names do not begin with their engine's. */
const PUBLISHERS = new Map([['budget', 'treasury'], ['counterparty', 'trust']]);
const RESULTS = { 'new-finding': 'It met a new finding, which cleared the approvals.', refused: 'It was decided again, and refused.' };
const MAX_INDENTED_LINES = 2000;
const EVENTS = {
  authorize: 'Asked for', import: 'Imported', approve: 'Approval', deny: 'Denied', expire: 'Expired', claim: 'Claimed',
  settle: 'Settled', void: 'Voided', dispute: 'Disputed', refund: 'Refunded', attempt: 'Attempted', observe: 'Observed',
};

function stateTag(state) {
  return h(`span.tag.${STATES[state]}`, state);
}

function verdictTag(verdict) {
  return h(`span.tag.${VERDICTS[verdict]}`, verdict);
}

function headline(action) {
  const { amount, asset, counterparty, tool, targets, agent } = action;
  const what = counterparty ?? tool ?? targets?.[0]?.value;
  if (amount == null) return h('bdi', tool ?? what ?? `An action of ${agent}`);
  return [h('span.figure', exact(amount)), ' ', h('bdi', asset), what && [counterparty ? ' to ' : ' for ', h('bdi', what)]];
}

function pairs(list) {
  const pair = ([name, value]) => value != null && value !== false && h('div', h('dt', name), h('dd', value));
  return h('dl.pairs', list.map(pair));
}

function particulars(action) {
  const { request = {}, targets = [] } = action;
  const asked = request.amount ?? (request.amount_atomic == null ? null : reading({ state: 'unknown' }));
  const constraints = Object.entries(action.constraints).map(([name, value]) => `${name}: ${JSON.stringify(value)}`);
  return pairs([
    ['Agent', action.agent],
    ['Amount', action.amount == null && (asked ?? reading({ state: 'absent' }))],
    ['Counterparty', action.amount == null && action.counterparty],
    ['Purpose', request.purpose],
    ['Tool', action.tool],
    [targets.length > 1 ? 'Targets' : 'Target', targets.length > 0 && targets.map(({ value }) => h('div', value))],
    ['Stated risk', request.risk],
    ['Intent', request.intent],
    ['Run', request.run],
    ['Labels', action.labels && Object.entries(action.labels).map(([name, value]) => h('div', `${name}: ${value}`))],
    ['Quantities', action.quantities && Object.entries(action.quantities).map(([name, count]) => `${exact(count)} ${name}`).join(', ')],
    ['Constraints', constraints.length > 0 && constraints.join(', ')],
    ['Refunded', action.refunded && exact(action.refunded)],
    ['Arguments', action.arguments && h('pre', { tabindex: 0 }, indented(action.arguments))],
    ['Erased', action.erased && 'Its purpose, arguments, notes and sentences were erased.'],
    ['Cut', action.cut && 'Long values and lists are cut in this report. `outlay show` has all of them.'],
  ]);
}

/** A line that wraps goes on further in than it began, so that it never looks like the next. */
function indented(text) {
  const lines = text.split('\n');
  const line = (own) => {
    const depth = `${/^ *(│ )?/.exec(own)[0].length + 2}ch`;
    return h('div', { style: { paddingLeft: depth, textIndent: `-${depth}` } }, `${own}\n`);
  };
  return lines.length > MAX_INDENTED_LINES ? text : lines.map(line);
}

/** The treasury writes its amounts with six decimals, which people need not read. */
function sentence(control, text) {
  return control === 'treasury' ? text.replace(/(?<=^| )\d+\.\d{6}(?=[ ,]|$)/g, exact) : text;
}

function finding({ verdict, control, code, detail, subject, is_new: isNew }) {
  const source = [control, subject, code].filter(Boolean).join(' · ');
  return h('li', verdict && verdictTag(verdict), h('div', h('p', isNew && [h('span.tag.bad', 'new'), ' '], sentence(control, detail || code)), h('p.faint', source)));
}

/** Each envelope with what is used, and what the action adds. */
function envelopeUses(envelopes, amount, quantities) {
  const rows = Object.entries(envelopes).map(([name, { limit, used, bucket, unit, mode }]) => {
    const adds = typeof limit === 'string' ? amount ?? '0.000000' : unit ? quantities?.[unit] ?? 0 : 1;
    const after = withUnits(limit, units(used ?? 0) + units(adds));
    const excess = units(after) - units(limit);
    const whole = Math.max(Number(limit), Number(after)) || 1;
    return {
      fullness: excess > 0n ? Infinity : Number(after) / whole,
      idle: units(adds) === 0n && excess <= 0n,
      name: [name, bucket && h('span.faint', ' · ', bucket), mode === 'observe' && h('span.faint', ' · only observed')],
      value: [
        excess > 0n && h('span.over', `${exact(withUnits(limit, excess))} over `),
        used != null && `${rounded(used)} + `, h('strong', exact(adds)), ` of ${rounded(limit)}`,
      ],
      parts: [['used', Number(used ?? 0) / whole], [excess > 0n ? 'over' : 'adds', Number(adds) / whole]],
    };
  });
  const touched = rows.filter((row) => !row.idle).sort((a, b) => b.fullness - a.fullness || 0);
  return ranked(touched, ['No envelope applies. Limit: ', reading({ state: 'absent' })]);
}

function engineReadings({ facts, reasons, control }) {
  const engines = new Map(ENGINES.map((name) => [name, { facts: [], findings: [] }]));
  const of = (name) => engines.get(name) ?? engines.set(name, { facts: [], findings: [] }).get(name);
  for (const [name, fact] of Object.entries(facts)) {
    const prefix = name.split('.')[0];
    of(PUBLISHERS.get(prefix) ?? prefix).facts.push([name, reading(fact)]);
  }
  for (const reason of reasons) of(reason.control).findings.push(reason);
  const engine = ([name, own]) => h(
    'section.engine',
    h('h4', name, name === control && h('span.faint', 'decided')),
    h('div',
      own.findings.length > 0 && h('ul.findings', own.findings.map(finding)),
      own.facts.length > 0 && pairs(own.facts),
      own.findings.length + own.facts.length === 0 && h('p.faint', 'No finding')),
  );
  const legend = [
    [{ state: 'measured', value: 0 }, 'measured'], [{ state: 'absent' }, 'nothing to measure'],
    [{ state: 'not-run' }, 'the control did not run'], [{ state: 'unknown' }, 'it could not tell'],
  ];
  return [[...engines].map(engine), h('p.legend', legend.map(([fact, meaning]) => h('span', reading(fact), ' ', meaning)))];
}

function historyOf(events) {
  const event = ({ entry, at, kind, by, note, amount, result }) => h(
    'li',
    timeOf(at),
    h('div', EVENTS[kind] ?? kind, by && [' by ', h('bdi', by)], amount && ` ${exact(amount)}`, RESULTS[result] && h('p.faint', RESULTS[result]), note && h('blockquote', note)),
    h('span.faint', `entry ${entry}`),
  );
  return h('ol.history', events.map(event));
}

function decidingSentence({ reasons, verdict, control, request }) {
  // The gateway says in the purpose why a call has no price.
  if (request?.provisional && request.amount === 'unpriced') return h('ul.findings', finding({ verdict, code: 'unpriced', detail: request.purpose }));
  const gravest = reasons.filter((reason) => reason.verdict === verdict);
  const deciding = gravest.find((reason) => reason.control === control) ?? gravest[0];
  return deciding && h('ul.findings', finding(deciding));
}

async function showAction(source, id) {
  const body = h('.body', h('p.empty', 'Loading…'));
  openDialog('drawer', 'Decision', body);
  try {
    const action = await source.detail(id);
    const marks = ['overrun', 'estimated', 'disputed'].filter((mark) => action[mark]);
    fill(
      body,
      h('p.headline', headline(action)),
      h('p.tags', stateTag(action.state), marks.map((mark) => h('span.tag.wait', mark)),
        h('span.faint', `${action.verdict} by ${action.control} · ${CHANNELS[action.channel].about} · `, h('code', action.id))),
      decidingSentence(action),
      particulars(action),
      h('h3', 'Budgets, as they stood'),
      envelopeUses(action.envelopes, action.asked, action.request?.quantities),
      h('h3', 'What each engine read'),
      engineReadings(action),
      h('h3', 'History'),
      historyOf(action.history),
    );
  } catch (error) {
    fill(body, notice('bad', 'This decision cannot be shown.', error.message));
  }
}
