// Charts. Floats place the marks; every figure that is printed comes from the exact amounts.

/** Bars or a line over time, under an optional limit. The pointer or the arrow keys read a point. */
function chart({ name, points, stepSeconds, limit, line }) {
  const values = points.map(([, value]) => Number(value));
  const top = Math.max(...values, Number(limit ?? 0)) * 1.08 || 1;
  const width = 1000 / points.length;
  const y = (value) => 100 - (Number(value) / top) * 100;
  const style = stepSeconds >= 86400 ? (points.length > 300 ? 'date' : 'day') : timeStyle(points, stepSeconds);
  const label = (index) => when(points[index][0], style);
  const isOver = (index) => limit != null && units(points[index][1]) > units(limit);

  const bar = (value, index) => {
    const height = value > 0 ? Math.max(100 - y(value), 0.8) : 0;
    const place = { x: (index + 0.14) * width, width: width * 0.72, y: 100 - height, height };
    return h(`svg:rect.bar.${isOver(index) ? 'over' : ''}`, place);
  };
  const path = values.map((value, index) => `${index * width},${y(value)} ${(index + 1) * width},${y(value)}`).join(' ');
  const marks = line
    ? [h('svg:polygon.area', { points: `0,100 ${path} 1000,100` }), h('svg:polyline.line', { points: path })]
    : values.map(bar);

  const peak = points[values.indexOf(Math.max(...values))][1];
  const ruled = limit ?? (Number(peak) > 0 ? peak : null);
  const rule = ruled != null && h(`svg:line.${limit == null ? 'peak' : 'limit'}`, { x1: 0, x2: 1000, y1: y(ruled), y2: y(ruled) });
  const ruleLabel = ruled != null
    && h('span.rule', { style: { bottom: `${100 - y(ruled)}%` } }, `${limit == null ? 'highest' : 'limit'} ${rounded(ruled)}`);
  const cursor = h('svg:rect.cursor', { y: 0, height: 100, width: 0 });
  const readout = h('output');

  let current = null;
  const point = (index) => {
    current = index == null ? null : Math.min(Math.max(index, 0), points.length - 1);
    cursor.setAttribute('x', current * width);
    cursor.setAttribute('width', current == null ? 0 : width);
    fill(readout, current != null && [`${label(current)}: `, h('strong', exact(points[current][1])), values[current] > 0 && points[current][2] && [' · ', h('bdi', points[current][2])]]);
  };
  const follow = (event) => {
    const box = plot.getBoundingClientRect();
    point(Math.floor(((event.clientX - box.left) / box.width) * points.length));
  };
  const step = (event) => {
    const to = { ArrowLeft: current - 1, ArrowRight: current + 1, Home: 0, End: Infinity }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    point(to);
  };
  const plot = h(
    '.plot',
    {
      tabindex: 0,
      role: 'img',
      'data-key': `chart ${name}`,
      'aria-label': `${name}, from ${label(0)}: at most ${rounded(peak)}. The arrow keys read each value.`,
      onpointermove: follow,
      onpointerdown: follow,
      onpointerleave: (event) => event.pointerType === 'mouse' && point(null),
      onfocus: () => point(current ?? Infinity),
      onblur: () => point(null),
      onkeydown: step,
    },
    h('svg:svg', { viewBox: '0 0 1000 100', preserveAspectRatio: 'none' }, cursor, marks, rule),
    ruleLabel,
  );
  return h('figure.chart', plot, h('figcaption', h('span', label(0)), readout, h('span', label(points.length - 1))));
}

function timeStyle(points, stepSeconds) {
  if (stepSeconds < 60) return 'second';
  return points.length * stepSeconds > 25 * 3600 ? 'moment' : 'hour';
}

/** A track filled by parts, each `[tone, share of the whole]`. */
function meter(...parts) {
  const part = ([tone, share]) => share > 0 && h(`span.${tone}`, { style: { width: `${Math.min(share, 1) * 100}%` } });
  return h('.meter', { 'aria-hidden': 'true' }, parts.map(part));
}

/** Rows of `{name, value, parts}`, with a bar under each. */
function ranked(rows, otherwise) {
  const row = ({ name, value, parts }) => h('li', h('span.name', name), h('span.value', value), parts && meter(...parts));
  return rows.length ? h('ul.ranked', rows.map(row)) : h('p.empty', otherwise);
}
