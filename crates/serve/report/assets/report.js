// The report: the dashboard, over the data that is in the file.

const data = JSON.parse(document.getElementById('data').textContent);
const total = decisionCount(data.activity);

const report = dashboard({
  title: 'Spending report',
  listed: data.rows.length < total
    ? `This file lists only the latest ${exact(data.rows.length)} of ${exact(total)}; the CSV has them all.`
    : 'This file has every decision of the period.',
  async decisions({ q = '', before, ...fields }) {
    const words = q.toLowerCase().split(/\s+/);
    const searched = ['id', 'agent', 'counterparty', 'tool', 'resource', 'run', 'purpose', 'control', 'rule', 'asked', 'answered_by'];
    const matches = (row) => {
      const text = searched.map((field) => row[field]).join('\n').toLowerCase();
      return words.every((word) => text.includes(word)) && Object.entries(fields).every(([field, value]) => row[field] === value);
    };
    const found = data.rows.filter((row) => row.entry < (before ?? Infinity) && matches(row));
    return { rows: found.slice(0, ENOUGH_ROWS), next: found.length > ENOUGH_ROWS ? found[ENOUGH_ROWS - 1].entry : null };
  },
  async detail(id) {
    const detail = data.details[data.rows.findIndex((row) => row.id === id)];
    if (!detail) throw new Error('Its entries are damaged.');
    return detail;
  },
});

document.body.append(h('header.bar', h('div', h('span.brand', 'outlay'))), h('main', report.element));
report.show(data);
report.decisions.load();
