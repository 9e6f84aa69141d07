// The pane that describes a node, or the project. Only `prose` takes HTML, which dabble has made safe.

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), className ? { className } : {});
  for (const child of children.flat(Infinity)) if (child) made.append(child);
  return made;
}

const prose = (html) => html && Object.assign(element('div', 'prose'), { innerHTML: html });
const address = (node) => `#${encodeURIComponent(node.id)}`;
const link = (node, ...more) => Object.assign(element('a', `node ${node.tone}`, node.name, more), { href: address(node) });
const chips = (items) => items.length > 0 && element('div', 'chips', items);
const section = (title, items, wrap = (all) => all) => items.length > 0 && [element('h2', '', `${title} · ${items.length}`), wrap(items)];
const numbers = new Intl.NumberFormat('en');
const counted = (count, noun) => `${numbers.format(count)} ${noun}${count === 1 ? '' : 's'}`;
const moment = (at) => new Date(at).toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'short' });

function size(bytes) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(bytes, 1)) / 10));
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${['B', 'KiB', 'MiB', 'GiB', 'TiB'][power]}`;
}

function ago(at) {
  const minutes = (Date.now() - at) / 60000;
  const [length, unit] = [[1440, 'day'], [60, 'hour'], [1, 'minute']].find(([least]) => minutes >= least) ?? [];
  return unit ? `${counted(Math.floor(minutes / length), unit)} ago` : 'just now';
}

function figure(label, value, { className, title = '' } = {}) {
  return Object.assign(element('div', '', element('small', '', label), element('b', className, value)), { title });
}

const FRESHNESS = { pass: 'Fresh', warn: 'Late', error: 'Overdue', unknown: 'Unknown' };

function freshnessNote({ at, limits = [] }) {
  const limit = (it, index) => it?.count != null && `${['late', 'overdue'][index]} after ${counted(it.count, it.period)}`;
  const parts = [at && `Last loaded ${moment(at)}`, ...limits.map(limit)].filter(Boolean);
  return parts.length > 0 && element('small', '', parts.join(' · '));
}

const TOKENS = new RegExp([
  /(?<remark>--.*|\/\*[^]*?(?:\*\/|$)|\{#[^]*?(?:#\}|$)|# .*)/,
  /(?<tag>\{\{[^]*?(?:\}\}|$)|\{%[^]*?(?:%\}|$))/,
  /(?<text>'[^'\n]*')/,
  /\b(?<keyword>select|from|where|with|as|join|left|inner|full|on|using|group|order|by|having|union|all|case|when|then|else|end|and|or|not|in|is|null|over|partition|distinct|limit|update|set|alter|create|insert|into|table|def|return|import|if|for)\b/,
].map((it) => it.source).join('|'), 'gi');

function highlighted(code) {
  const block = element('pre');
  let done = 0;
  for (const match of code.matchAll(TOKENS)) {
    block.append(code.slice(done, match.index), element('span', Object.keys(match.groups).find((it) => match.groups[it]), match[0]));
    done = match.index + match[0].length;
  }
  block.append(code.slice(done));
  return block;
}

const RESULTS = { succeeded: ['✔ ', 'pass', 'Passed'], warned: ['! ', 'warn', 'Warned'], failed: ['✘ ', 'error', 'Failed'] };

function lastResult({ last }) {
  const [mark, className, word] = RESULTS[last?.status] ?? [];
  return mark && Object.assign(element('b', className, mark), { title: `${word} ${moment(last.at)}` });
}

function describeNode(node) {
  const chip = (test, label) => element('span', test.warns ? 'warn' : '', lastResult(test), label, test.warns && ' (warns)');
  const isOn = (column) => (test) => test.column?.replaceAll('"', '').toLowerCase() === column.name.toLowerCase();
  const column = (it) => element('div', 'column', element('code', '', it.name), element('code', 'muted', it.type?.toLowerCase()),
    prose(it.description), chips(node.tests.filter(isOn(it)).map((test) => chip(test, test.name))));
  const testName = (test) => (test.column ? `${test.name}(${test.column})` : test.kind === 'unit' ? `unit: ${test.name}` : test.name);
  const figures = [
    node.missing && figure('Warehouse', 'Not built'),
    node.rows != null && figure('Rows', numbers.format(node.rows)),
    node.bytes && figure('Size', size(node.bytes)),
    node.modified && figure('Modified', ago(node.modified), { title: moment(node.modified) }),
    node.freshness && figure('Freshness', FRESHNESS[node.freshness.status], { className: node.freshness.status }),
  ].filter(Boolean);
  return [
    element('div', `kind ${node.tone}`, node.resource === 'model' || node.resource === 'asset' ? `${node.resource} · ${node.kind}` : node.kind),
    element('h1', '', node.name),
    element('code', 'muted', node.relation),
    prose(node.description),
    figures.length > 0 && element('div', 'figures', figures),
    node.freshness && freshnessNote(node.freshness),
    section('Tags', node.tags.map((tag) => element('span', '', tag)), chips),
    section('Reads', node.parents.map((it) => link(it)), chips),
    section('Read by', node.children.map((it) => link(it)), chips),
    section('Tests', node.tests.map((test) => chip(test, testName(test))), chips),
    section('Columns', node.columns.map(column)),
    element('h2', '', 'File'),
    element('p', '', element('code', 'muted', node.path)),
    node.code && highlighted(node.code),
  ];
}

function describeProject({ project, overview, nodes, generated }, groups) {
  // An asset's table may be another node's too.
  const tables = [...new Map(nodes.filter((it) => it.rows != null).map((it) => [it.relation.toLowerCase(), it])).values()];
  const total = (items, measure) => items.reduce((sum, it) => sum + (measure(it) ?? 0), 0);
  const [tests, bytes] = [total(nodes, (it) => it.tests.length), total(tables, (it) => it.bytes)];
  const row = (note) => (node) => element('div', 'column', link(node), element('span', 'muted', note(node)));
  const largest = tables.sort((a, b) => b.rows - a.rows).slice(0, 8);
  return [
    element('div', 'kind', 'project'),
    element('h1', '', project),
    element('small', '', `As of ${moment(generated)}`),
    prose(overview),
    element('div', 'figures', groups.map(([title, members]) => figure(title, numbers.format(members.length))),
      tests > 0 && figure('Tests', numbers.format(tests)),
      tables.length > 0 && figure('Rows', numbers.format(total(tables, (it) => it.rows))),
      bytes > 0 && figure('Size', size(bytes))),
    section('Freshness', nodes.filter((it) => it.freshness).map(row(({ freshness: { status } }) => element('b', status, FRESHNESS[status])))),
    section('Largest tables', largest.map(row((it) => counted(it.rows, 'row')))),
  ];
}
