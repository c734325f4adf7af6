// Elements, and the spelling of amounts and times. Text only ever becomes a text node.

const CHANNELS = {
  external: { title: 'Payments', about: 'external channel' },
  internal: { title: 'Running costs', about: 'internal channel' },
};
const HIDDEN = /[\0-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\p{Default_Ignorable_Code_Point}]/gu;

/** The policy's time zone, once it is known. */
let timezone = 'UTC';

/** `h('p.note', {title}, 'text', child)`. A property that begins with `on` is a listener. */
function h(selector, ...children) {
  const [tag, ...classes] = selector.split('.');
  const element = tag.startsWith('svg:')
    ? document.createElementNS('http://www.w3.org/2000/svg', tag.slice(4))
    : document.createElement(tag || 'div');
  element.classList.add(...classes.filter(Boolean));
  const properties = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(properties)) {
    if (name.startsWith('on')) element.addEventListener(name.slice(2), value);
    else if (name === 'style') Object.assign(element.style, value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? '' : value);
  }
  element.append(...nodes(children));
  return element;
}

function nodes(children) {
  const shown = children.flat(Infinity).filter((child) => child != null && child !== false && child !== '');
  return shown.map((child) => (child instanceof Node ? child : plain(String(child))));
}

/** Replaces an element's content. What has a `data-key` stays focused, and open or shut. */
function fill(element, ...children) {
  const keyed = () => [...element.querySelectorAll('[data-key]')];
  const focused = document.activeElement;
  const before = new Map(keyed().map((old) => [old.dataset.key, old]));
  element.replaceChildren(...nodes(children));
  for (const fresh of keyed()) {
    const old = before.get(fresh.dataset.key);
    if (old && fresh.tagName === 'SUMMARY') fresh.parentNode.open = old.parentNode.open;
    if (old === focused) fresh.focus({ preventScroll: true });
  }
}

/** Draws only when the data has changed, so that a selection survives the next poll. */
function redraw(element, data, draw) {
  const text = JSON.stringify(data ?? null);
  if (element.drawnFrom !== text) fill(element, draw());
  element.drawnFrom = text;
}

/** Spells out the characters that would hide or reorder what a reviewer reads. */
function plain(text) {
  return text.replace(HIDDEN, (c) => `\\u{${c.codePointAt(0).toString(16)}}`);
}

/** Atomic units of an amount, which is a string with six decimals, or a count as it is. */
function units(quantity) {
  return BigInt(typeof quantity === 'string' ? quantity.replace('.', '') : quantity);
}

function withUnits(like, count) {
  if (typeof like !== 'string') return Number(count);
  const digits = String(count).padStart(7, '0');
  return `${digits.slice(0, -6)}.${digits.slice(-6)}`;
}

/** Every digit that matters: 1,250.00 or 0.000125. */
function exact(quantity) {
  const [whole, fraction] = String(quantity).split('.');
  const grouped = whole.replace(/\B(?=(\d{3})+$)/g, ',');
  return fraction === undefined ? grouped : `${grouped}.${fraction.replace(/0{1,4}$/, '')}`;
}

/** To the cent, unless that would make something look like nothing. */
function rounded(quantity) {
  if (typeof quantity !== 'string' || units(quantity) < 10000n) return exact(quantity);
  return exact(withUnits(quantity, ((units(quantity) + 5000n) / 10000n) * 10000n));
}

function figure(quantity) {
  return quantity == null ? reading({ state: 'absent' }) : h('span.figure', { title: exact(quantity) }, rounded(quantity));
}

/** The four states differ in word and in outline, not only in colour. */
function reading({ state, value }) {
  const meanings = {
    absent: 'There is nothing to measure',
    'not-run': 'The control did not run',
    unknown: 'The control ran, and could not tell',
    measured: 'Measured',
  };
  const text = state === 'measured' ? String(value) : state.replace('-', ' ');
  return h(`span.reading.${state}`, { title: meanings[state] }, text);
}

function counted(count, one, many = `${one}s`) {
  return `${exact(count)} ${count === 1 ? one : many}`;
}

const timeFormats = new Map();
const TIME_STYLES = {
  day: { day: 'numeric', month: 'short' },
  date: { day: 'numeric', month: 'short', year: 'numeric' },
  hour: { hour: '2-digit', minute: '2-digit' },
  second: { hour: '2-digit', minute: '2-digit', second: '2-digit' },
  moment: { day: 'numeric', month: 'short', hour: '2-digit', minute: '2-digit' },
  full: { dateStyle: 'medium', timeStyle: 'long' },
};

function when(time, style = 'moment') {
  const key = `${style} ${timezone}`;
  if (!timeFormats.has(key)) {
    timeFormats.set(key, new Intl.DateTimeFormat('en-GB', { ...TIME_STYLES[style], timeZone: timezone }));
  }
  return timeFormats.get(key).format(new Date(time));
}

function useTimezone(name) {
  try {
    timezone = new Intl.DateTimeFormat('en-GB', { timeZone: name }) && name;
  } catch {
    timezone = 'UTC'; // The browser's list of zones is older than ours.
  }
}

function timeOf(time) {
  return h('time', { datetime: time, title: when(time, 'full') }, when(time));
}

function lasting(seconds) {
  const [days, hours, minutes] = [seconds / 86400, (seconds / 3600) % 24, (seconds / 60) % 60].map(Math.floor);
  if (days) return `${days} d ${hours} h`;
  if (hours) return `${hours} h ${minutes} min`;
  return minutes ? `${minutes} min ${Math.floor(seconds % 60)} s` : `${Math.floor(seconds)} s`;
}

function notice(tone, title, ...text) {
  return h(`div.notice.${tone}`, { role: tone === 'bad' ? 'alert' : 'status' }, h('strong', title), ' ', text);
}

function card(title, aside, ...content) {
  return h('section.card', h('header', h('h3', title), aside && h('span.faint', aside)), content);
}

/** A modal dialog, which Escape shuts and which gives the focus back. */
function openDialog(kind, title, ...content) {
  const close = h('button', { type: 'button', onclick: () => dialog.close() }, 'Close');
  const dialog = h(
    `dialog.${kind}`,
    { 'aria-label': title, onclose: () => dialog.remove() },
    h('header', h('h2', title), close),
    content,
  );
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}
