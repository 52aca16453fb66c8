"""What the benchmarks share: real programs to profile, and a terminal to watch a profiler on."""
import contextlib
import fcntl
import os
import pty
import re
import select
import shlex
import signal
import struct
import subprocess
import sys
import tempfile
import termios
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
PROGRAMS = HERE / "programs"
PYTHON = os.environ.get("PYTHON", sys.executable)  # should have debug info
ESCAPES = re.compile(rb"\x1b(\[[0-9;?]*[ -/]*[@-~]|[()].|.)")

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


def sqlite3_command(folder):
    (folder / "work.sql").write_text(SQLITE_WORK)
    return ["sqlite3", ":memory:", f".read {folder / 'work.sql'}"]


def rust_command(folder):
    subprocess.run(["rustc", "-O", "-g", PROGRAMS / "work.rs", "-o", folder / "words"], check=True)
    return [folder / "words"]


def memcached_command(folder):
    """The server picks a free port of the loopback. Its client is no child of it, and so not profiled."""
    ports = shlex.quote(str(folder / "ports"))
    client = shlex.join([sys.executable, str(PROGRAMS / "client.py")])
    return ["sh", "-c", f"rm -f {ports}; ({client} {ports} &); MEMCACHED_PORT_FILENAME={ports} "
                        'exec memcached -u "$(id -un)" -l 127.0.0.1 -p -1 -U 0 -t 4']


REAL_PROGRAMS = {
    "CPython": lambda folder: [PYTHON, PROGRAMS / "work.py"],
    "cc1plus": lambda folder: cc1plus_command(folder, 600),
    "node": lambda folder: ["node", "--perf-basic-prof", "--no-logfile-per-isolate",
                            f"--logfile={folder}/node.log", PROGRAMS / "work.js"],
    "memcached": memcached_command,
    "Rust": rust_command,
    "sqlite3": sqlite3_command,
}


def build_workload(folder, name):
    source = next(path for place in (HERE.parent / "workloads", PROGRAMS) for path in place.glob(f"{name}.c*"))
    compiler = "g++" if source.suffix == ".cpp" else "gcc"
    subprocess.run([compiler, "-O2", "-g", "-pthread", source, "-o", folder / name], check=True)
    return str(folder / name)


@contextlib.contextmanager
def bench():
    """Gives the ptop in the build directory that the command line names, and a scratch folder."""
    sys.stdout.reconfigure(line_buffering=True)
    with tempfile.TemporaryDirectory() as scratch:
        yield str(Path(sys.argv[1], "ptop").resolve()), Path(scratch)


def judged(value, unit, least=None, most=None):
    """A figure with its goal beside it."""
    met = value >= least if least is not None else value <= most
    goal = f">= {least:g}" if least is not None else f"<= {most:g}"
    return f"{value:.{1 if value >= 10 else 2}f}{unit} ({goal} {'ok' if met else 'MISSED'})"


def family(pid):
    children = " ".join(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children"))
    return [pid] + [member for child in children.split() for member in family(int(child))]


def cpu_seconds(pid):
    reaped = Path(f"/proc/{pid}/stat").read_text().rsplit(")")[-1].split()[13:15]
    return time.clock_gettime(~pid << 3 | 2) + sum(map(int, reaped)) / os.sysconf("SC_CLK_TCK")


def total(measure, pid):
    """Over a process and its descendants."""
    try:
        return sum(map(measure, family(pid)))
    except OSError:  # a child has just ended
        return total(measure, pid) if Path(f"/proc/{pid}/task").exists() else 0


@contextlib.contextmanager
def running(command, warm_up=1.0):
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, start_new_session=True)
    try:
        time.sleep(warm_up)
        yield process
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        if command[0] == "node":
            Path(f"/tmp/perf-{process.pid}.map").unlink(missing_ok=True)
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

    def watch(self, seconds):
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            self.read(end - time.monotonic())

    def type(self, keys):
        os.write(self.descriptor, keys.encode())

    def close(self):
        os.killpg(self.pid, signal.SIGKILL)
        os.waitpid(self.pid, 0)
        os.close(self.descriptor)
