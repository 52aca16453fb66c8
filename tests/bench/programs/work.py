"""work.py [SECONDS]: recursion, sorting, JSON and regular expressions. Prints when it ended."""
import json
import os
import re
import sys
import time


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


end = time.monotonic() + float(sys.argv[1] if sys.argv[1:] else "inf")
while time.monotonic() < end:
    fibonacci(21)
    rows = [{"id": i, "name": f"row {i * 7919 % 1000}"} for i in range(2000)]
    text = json.dumps(sorted(rows, key=lambda row: row["name"]))
    len(json.loads(text)) + len(re.findall(r"row \d+5", text))
print(time.monotonic(), flush=True)
os._exit(0)
