"""What the benchmarks share: real programs to profile, and a terminal to watch a profiler on."""
import contextlib
import fcntl
import os
import pty
import re
import select
import signal
import struct
import subprocess
import sys
import termios
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
ESCAPES = re.compile(rb"\x1b(\[[0-9;?]*[ -/]*[@-~]|[()].|.)")

PYTHON_WORK = """
import json, re
def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)
while True:
    fibonacci(21)
    rows = [{"id": i, "name": f"row {i * 7919 % 1000}"} for i in range(2000)]
    text = json.dumps(sorted(rows, key=lambda row: row["name"]))
    len(json.loads(text)) + len(re.findall(r"row \\d+5", text))
"""

SQLITE_WORK = """
create table t as with recursive n(i) as (select 1 union all select i + 1 from n where i < 200000)
  select i, hex(i * 2654435761 % 1000003) as k, i % 977 as g from n;
create index by_k on t(k);
""" + "select count(*), max(b.k) from t a join t b on a.k = b.k where a.k like '%3%' group by a.g % 3;\n" * 1000


def cc1plus_command(folder, instances):
    source = folder / f"templates-{instances}.cpp"
    source.write_text("""#include <algorithm>
#include <map>
#include <string>
#include <variant>
#include <vector>
template <int N> struct Key { int value; bool operator<(const Key &k) const { return value < k.value; } };
template <int N> int work(std::vector<Key<N>> keys) {
  std::map<Key<N>, std::variant<std::string, std::vector<Key<N>>>> index;
  std::stable_sort(keys.begin(), keys.end());
  for (auto &key : keys) index[key] = keys;
  return index.size();
}
""" + "".join(f"template int work(std::vector<Key<{i}>>);\n" for i in range(instances)))
    expanded = source.with_suffix(".ii")
    subprocess.run(["g++", "-std=c++17", "-E", source, "-o", expanded], check=True)
    compiler = subprocess.check_output(["g++", "-print-prog-name=cc1plus"], text=True).strip()
    return [compiler, "-quiet", "-fpreprocessed", "-std=c++17", "-O2", expanded, "-o", "/dev/null"]


def real_programs(folder):
    """PYTHON should name an interpreter with debug info."""
    (folder / "work.sql").write_text(SQLITE_WORK)
    return {
        "CPython": [os.environ.get("PYTHON", sys.executable), "-c", PYTHON_WORK],
        "cc1plus": cc1plus_command(folder, 600),
        "sqlite3": ["sqlite3", ":memory:", f".read {folder / 'work.sql'}"],
    }


def build_workload(folder, name):
    source = next((HERE.parent / "workloads").glob(f"{name}.c*"))
    compiler = "g++" if source.suffix == ".cpp" else "gcc"
    subprocess.run([compiler, "-O2", "-g", "-pthread", source, "-o", folder / name], check=True)
    return str(folder / name)


@contextlib.contextmanager
def running(command, warm_up=1.0):
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, start_new_session=True)
    try:
        time.sleep(warm_up)
        yield process
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


class Terminal:
    """Runs a command on a pty of 120 by 40."""

    def __init__(self, command):
        self.started = time.monotonic()
        self.pid, self.descriptor = pty.fork()
        if self.pid == 0:
            fcntl.ioctl(0, termios.TIOCSWINSZ, struct.pack("HHHH", 40, 120, 0, 0))
            os.execvpe(command[0], command, dict(os.environ, TERM="xterm-256color", LC_ALL="C.UTF-8"))

    def read(self, seconds):
        """What it draws next, without escape sequences; None if that takes longer."""
        if not select.select([self.descriptor], [], [], max(seconds, 0))[0]:
            return None
        return ESCAPES.sub(b" ", os.read(self.descriptor, 1 << 16)).decode(errors="replace")

    def drain(self, quiet_seconds):
        while self.read(quiet_seconds) is not None:
            pass

    def type(self, keys):
        os.write(self.descriptor, keys.encode())

    def close(self):
        os.killpg(self.pid, signal.SIGKILL)
        os.waitpid(self.pid, 0)
        os.close(self.descriptor)
