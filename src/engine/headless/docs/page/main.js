// The list, the search, and which node the address names.

const MOST_RESULTS = 100;
// In a bigger project, folders start closed.
const MOST_UNFOLDED = 150;
const GROUPS = { source: 'Sources', seed: 'Seeds', asset: 'Assets', model: 'Models', snapshot: 'Snapshots', other: 'Others' };

const byId = (id) => document.getElementById(id);
const site = JSON.parse(byId('data').textContent);
const [list, search] = [byId('list'), byId('search')];

for (const node of site.nodes) Object.assign(node, { children: [], tone: node.resource in GROUPS ? node.resource : 'other' });
for (const node of site.nodes) {
  node.parents = node.parents.map((index) => site.nodes[index]);
  node.parents.forEach((parent) => parent.children.push(node));
}
const collator = new Intl.Collator('en', { numeric: true });
const nodes = [...site.nodes].sort((a, b) => collator.compare(a.folder, b.folder) || collator.compare(a.name, b.name));
const groups = Object.entries(GROUPS).map(([tone, title]) => [title, nodes.filter((it) => it.tone === tone)]).filter(([, all]) => all.length);

const graph = new Graph(byId('graph'), {
  onPick: (node) => { location.hash = address(node); },
  onZoom: (scale) => { byId('scale').value = `${Math.round(scale * 100)}%`; },
});
let [selected, scope] = [undefined, 'lineage'];

const tree = element('div', '', groups.map(([title, members]) => {
  const folders = new Map();
  for (const node of members) {
    if (!folders.has(node.folder)) folders.set(node.folder, []);
    folders.get(node.folder).push(node.entry = link(node));
  }
  const fold = ([folder, entries]) => element(folder ? 'details' : 'div', '', folder && element('summary', '', folder), entries);
  return [element('h2', '', title), ...[...folders].map((it) => Object.assign(fold(it), { open: nodes.length <= MOST_UNFOLDED }))];
}));

/** What a node can be found by, the best first, each with what to say of a match in it. */
function facets(node) {
  const words = (html) => html.replace(/<[^>]*>/g, ' ').replace(/&lt;/g, '<').replace(/&gt;/g, '>').replace(/&amp;/g, '&');
  return node.facets ??= [
    [node.name, node.kind],
    ...node.columns.map((it) => [it.name, `column ${it.name}`]),
    ...node.tags.map((tag) => [tag, `tag ${tag}`]),
    [node.path, node.path],
    [words(node.description), 'in its description'],
    ...node.columns.map((it) => [words(it.description), `in the description of ${it.name}`]),
  ].map(([text, note]) => ({ text: text.toLowerCase(), note }));
}

function matches(query) {
  const terms = query.toLowerCase().split(/\s+/).filter(Boolean);
  const found = nodes.map((node) => ({ node, hits: terms.map((term) => facets(node).findIndex((it) => it.text.includes(term))) }));
  const rank = ({ hits }) => hits.filter(Boolean).length;
  return found.filter((it) => !it.hits.includes(-1)).sort((a, b) => rank(a) - rank(b) || a.node.name.length - b.node.name.length);
}

function showList() {
  if (!search.value.trim()) return list.replaceChildren(tree);
  const found = matches(search.value);
  const entry = ({ node, hits }) => link(node, element('small', '', facets(node)[Math.max(...hits)].note));
  const tally = found.length > MOST_RESULTS ? `The first ${MOST_RESULTS} of ${numbers.format(found.length)}` : counted(found.length, 'result');
  list.replaceChildren(element('p', 'muted', tally), ...found.slice(0, MOST_RESULTS).map(entry));
}

function reach(node, side) {
  const reached = new Set([node]);
  for (const next of reached) next[side].forEach((it) => reached.add(it));
  return reached;
}

function showGraph() {
  byId('scope').hidden = !selected;
  for (const button of byId('scope').children) button.setAttribute('aria-pressed', button.id === scope);
  if (!selected) return graph.show(nodes);
  const related = new Set(scope === 'nearby'
    ? [selected, ...selected.parents, ...selected.children]
    : [...reach(selected, 'parents'), ...reach(selected, 'children')]);
  graph.show(scope === 'everything' ? nodes : nodes.filter((it) => related.has(it)), selected, related);
}

function route() {
  selected?.entry.removeAttribute('aria-current');
  // dbt's links read `#!/model/ID`.
  const wanted = location.hash.replace(/^#!\/\w+\//, '#');
  selected = nodes.find((node) => address(node) === wanted);
  if (selected) {
    selected.entry.setAttribute('aria-current', 'page');
    selected.entry.parentElement.open = true;
    selected.entry.scrollIntoView({ block: 'nearest' });
  }
  document.title = selected ? `${selected.name} · ${site.project}` : site.project;
  byId('details').replaceChildren(...element('div', '', selected ? describeNode(selected) : describeProject(site, groups)).childNodes);
  byId('details').scrollTop = 0;
  showGraph();
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const links = [...list.querySelectorAll(':scope > a')];
  const step = (by) => (links[links.indexOf(document.activeElement) + by] ?? search).focus();
  const typing = { Enter: () => links[0]?.click() };
  const browsing = { '/': () => search.select(), '+': () => graph.zoom(1.3), '-': () => graph.zoom(1 / 1.3), 0: () => graph.fit() };
  const action = {
    ...(document.activeElement === search ? typing : browsing),
    ...(links.length ? { ArrowDown: () => step(1), ArrowUp: () => step(-1) } : {}),
    Escape: () => {
      search.value = '';
      search.blur();
      showList();
    },
  }[event.key];
  if (action) event.preventDefault();
  action?.();
}

byId('project').textContent = site.project;
byId('target').textContent = `${site.target} · ${site.engine}`;
byId('in').addEventListener('click', () => graph.zoom(1.3));
byId('out').addEventListener('click', () => graph.zoom(1 / 1.3));
byId('fit').addEventListener('click', () => graph.fit());
for (const button of byId('scope').children) {
  button.addEventListener('click', () => {
    scope = button.id;
    showGraph();
  });
}
search.addEventListener('input', showList);
addEventListener('keydown', onKey);
addEventListener('hashchange', route);
showList();
route();
