function crunch(state) {
  for (let i = 0; i < 1e6; i++) state = (Math.imul(state, state) + 7) | 0;
  return state;
}

let state = 3;
for (const end = Date.now() + 700; Date.now() < end; ) state = crunch(state);
console.log(`/tmp/perf-${process.pid}.map`);
