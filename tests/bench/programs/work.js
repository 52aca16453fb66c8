// Recursion, sorting, JSON and regular expressions, for ever.
function fibonacci(n) {
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

function shuffleRows() {
  const rows = Array.from({ length: 2000 }, (_, i) => ({ id: i, name: `row ${(i * 7919) % 1000}` }));
  const text = JSON.stringify(rows.sort((a, b) => (a.name < b.name ? -1 : 1)));
  return JSON.parse(text).length + text.match(/row \d+5/g).length;
}

for (;;) fibonacci(24) + shuffleRows();
