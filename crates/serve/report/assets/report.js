// The report: the dashboard, over the data that is in the file.

const data = JSON.parse(document.getElementById('data').textContent);
const total = decisionCount(data.activity);

function matching({ q = '', before, state, mark, group, period, ...fields }) {
  const words = q.toLowerCase().split(/\s+/);
  const isIn = (row) => row.allowed && Object.entries(JSON.parse(group)).every(([key, value]) => (row.values[key] ?? '') === value);
  const matches = (row) => words.every((word) => row.words.includes(word))
    && (!state || state === (row.marks?.includes('needs_review') ? 'refused' : row.state))
    && (!mark || row.marks?.includes(mark))
    && (!group || isIn(row))
    && Object.entries(fields).every(([field, value]) => row[field] === value);
  return data.rows.filter((row) => row.entry < (before ?? Infinity) && matches(row));
}

const report = dashboard({
  title: 'Spending report',
  listed: data.rows.length < total
    ? `This file lists only the latest ${exact(data.rows.length)} of ${exact(total)}; the CSV has them all.`
    : 'This file has every decision of the period.',
  keys: Object.keys(data.breakdowns),
  address: { get: (name) => (name === 'by' ? data.by : null), set() {} },
  spend: async (by) => data.breakdowns[by],
  async decisions(search) {
    const found = matching(search);
    return { rows: found.slice(0, ENOUGH_ROWS), next: found.length > ENOUGH_ROWS ? found[ENOUGH_ROWS - 1].entry : null };
  },
  async sum(search) {
    const own = ({ spent, tokens: [tokens, input, output] = [0, 0, 0] }) => ({ count: 1, amount: spent, tokens, input_tokens: input, output_tokens: output });
    const of = (channel) => [channel, sumOf(matching(search).filter((row) => row.channel === channel).map(own))];
    return { rows: Object.fromEntries(Object.keys(CHANNELS).map(of)), next: null };
  },
  async detail(id) {
    const { detail } = data.rows.find((row) => row.id === id);
    if (!detail) throw new Error('Its entries are damaged, or in an archive that was away.');
    return detail;
  },
});

document.body.append(h('header.bar', h('div', h('span.brand', 'outlay'))), h('main', report.element));
report.show(data);
report.load();
