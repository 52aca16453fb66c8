// Clicks and types in a flame graph, and leaves what it saw in a <metadata> element.
const graph = document.documentElement;
const boxes = [...graph.querySelectorAll('.frame')];
const nameOf = box => box.querySelector('desc').textContent;
const widthOf = box => box.querySelector('rect').getBoundingClientRect().width;
const widths = () => Object.fromEntries(boxes.filter(widthOf).map(
  box => [nameOf(box), Math.round(100 * widthOf(box) / graph.getBoundingClientRect().width)]));

const seen = {whole: widths(), scripts: graph.querySelectorAll('script').length, id: graph.id};
boxes.find(box => nameOf(box) === 'parse').dispatchEvent(new MouseEvent('click'));
seen.zoomed = widths();
dispatchEvent(new KeyboardEvent('keydown', {key: 'Escape'}));
seen.reset = widths();

const input = document.getElementById('search');
input.value = 'WALK';
input.dispatchEvent(new Event('input'));
seen.matches = graph.querySelectorAll('.match').length;
seen.found = document.getElementById('found').textContent;

graph.appendChild(document.createElementNS(graph.namespaceURI, 'metadata')).textContent =
  btoa(String.fromCharCode(...new TextEncoder().encode(JSON.stringify(seen))));
