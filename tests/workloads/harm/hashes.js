// Compiled code, garbage, timers and child processes, folded into one digest.
const { execFileSync } = require("child_process");
const digest = require("crypto").createHash("sha256");

function round(left) {
	const words = Array.from({ length: 40000 }, (_, i) => String((i * 7919 + left) % 10007));
	digest.update(words.sort().join());
	digest.update(execFileSync("echo", [String(left)]));
	if (left > 0) setTimeout(round, 2, left - 1);
	else console.log(digest.digest("hex"));
}
round(15);
