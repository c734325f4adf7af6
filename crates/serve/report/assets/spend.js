// Spend in groups, by any keys. Each group opens to the decisions behind it.
/* global CHANNELS, counted, exact, fill, h, redraw, units, withUnits */
/* exported drillDown, spendCard, sumOf */

const FIRST_GROUPS = 30;
const NO_SPEND = { count: 0, amount: '0.000000', tokens: 0, input_tokens: 0, output_tokens: 0 };

/** A figure that opens the decisions behind it. */
function drillDown(source, search, ...content) {
  return h('button.link.opens', { type: 'button', 'data-key': `open ${JSON.stringify(search)}`, onclick: () => source.open(search) }, content);
}

function sumOf(sums) {
  const add = (total, sum) => Object.fromEntries(Object.entries(total).map(([name, value]) => [name, withUnits(value, units(value) + units(sum[name]))]));
  return sums.reduce(add, NO_SPEND);
}

/** `source.spend(by)` gives each channel's `{top, others, rest}`. */
function spendCard(source) {
  const [by, then] = ['Group by', 'Then by'].map((label) => h('select', { 'aria-label': label, onchange: () => choose([by.value, then.value]) }));
  const [body, status] = [h('div'), h('p.faint', { role: 'status' })];
  const download = source.downloadSpend && h('button', { type: 'button', onclick: save }, 'Spend as CSV');
  const element = h('section.card.groups', h('.filters', by, source.downloadSpend && then, download), status, body);
  let keys = (source.address.get('by') || 'team').split(',');
  let [offered, turn, isWhole] = [[], 0, false];

  function save() {
    source.downloadSpend(keys.join()).catch((error) => fill(status, `Nothing was downloaded: ${error.message}`));
  }

  function choose(chosen) {
    keys = [...new Set(chosen.filter(Boolean))];
    source.address.set({ by: keys.join() });
    fill(status, 'Adding up…');
    offer(offered);
    load();
  }

  function offer(names) {
    offered = names;
    const [first, second] = source.downloadSpend ? [keys[0], keys.slice(1).join()] : [keys.join()];
    const options = (chosen, word) => [...new Set([...names, chosen])].filter(Boolean).map((value) => h('option', { value, selected: value === chosen }, `${word} ${value}`));
    redraw(by, [names, first], () => options(first, 'By'));
    redraw(then, [names, second], () => [h('option', { value: '' }, 'And nothing else'), options(second, 'And')]);
  }

  async function load() {
    const [own, asked] = [++turn, keys.join()];
    try {
      const channels = await source.spend(asked);
      if (own !== turn) return;
      const spent = Object.entries(channels).filter(([, { top }]) => top.length > 0);
      fill(status, spent.length === 0 && 'Nothing was spent in this period.');
      redraw(body, [asked, spent, isWhole], () => spent.map(([channel, groups]) => groupsOf(channel, groups, asked.split(','))));
    } catch (error) {
      if (own !== turn) return;
      fill(status, error.message);
      redraw(body, null, () => null);
    }
  }

  function showAll() {
    isWhole = true;
    load();
  }

  function groupsOf(channel, { top, others, rest }, names) {
    const total = sumOf([rest, ...top.map(([, sum]) => sum)]);
    const shown = isWhole ? top : top.slice(0, FIRST_GROUPS);
    const hidden = top.slice(shown.length).map(([, sum]) => sum);
    const tokens = ({ tokens: all, input_tokens: input, output_tokens: output }) => h('span', { title: `${exact(input)} in, ${exact(output)} out` }, exact(all));
    const row = (name, sum, group) => {
      const cell = (content) => h('div', { role: 'cell' }, group ? drillDown(source, { channel, group: JSON.stringify(group) }, content) : content);
      return h('.row', { role: 'row' }, h('.name', { role: 'rowheader' }, name),
        [exact(sum.count), total.tokens > 0 && tokens(sum), exact(sum.amount)].filter(Boolean).map(cell));
    };
    const spell = (value, place) => [place > 0 && ' · ', value ? h('bdi', value) : h('span.faint', `no ${names[place]}`)];
    const group = ([values, sum]) => row(values.map(spell), sum, Object.fromEntries(names.map((name, place) => [name, values[place]])));
    const remainder = counted(others + hidden.length, 'other');
    const heads = [CHANNELS[channel].title, 'Actions', total.tokens > 0 && 'Tokens', 'Spent'].filter(Boolean);
    return h(
      `.table.${total.tokens > 0 ? 'with-tokens' : ''}`,
      { role: 'table', 'aria-label': `${CHANNELS[channel].title} by ${names.join(', ')}` },
      h('.row.faint', { role: 'row' }, heads.map((head) => h('div', { role: 'columnheader' }, head))),
      shown.map(group),
      hidden.length > 0 && row(h('button.link', { type: 'button', onclick: showAll }, `Show ${remainder}`), sumOf([rest, ...hidden])),
      hidden.length === 0 && others > 0 && row(h('span.faint', `${remainder}, which the CSV lists`), rest),
      row(h('strong', 'Total'), total, {}),
    );
  }

  function showBy(key) {
    isWhole = true;
    choose([key]);
    element.scrollIntoView({ block: 'start' });
  }

  return { element, load, offer, showBy };
}
