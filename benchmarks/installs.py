"""Install the last commit in fresh environments, and run smoke.py in each. It needs uv, and takes some minutes.

python benchmarks/installs.py 3.11 /path/to/newest/python

For each Python, the wheel is installed bare and with each extra, at the lowest and at the highest versions that have
wheels. Then the git URL is installed with all the extras.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from itertools import product
from pathlib import Path

from uv import find_uv_bin

ROOT = Path(__file__).resolve().parents[1]
EXTRAS = ["web", "dask", "sklearn"]


def uv(*arguments):
    subprocess.run([find_uv_bin(), "--quiet", *map(str, arguments)], check=True)


def works(python, source, extras, resolution):
    """Whether linewise with these extras installs from a URL, and passes their parts of the smoke run."""
    with tempfile.TemporaryDirectory() as folder:
        environment, versions = Path(folder, "environment"), Path(folder, "versions.txt")
        wanted = ["--python", environment, "--only-binary", ":all:", "--no-binary", "linewise"]
        try:
            uv("venv", environment, "--python", python)
            # To uv, linewise itself would be the only direct requirement. So its own are resolved first.
            named = [f"--extra={extra}" for extra in extras]
            uv("pip", "compile", ROOT / "pyproject.toml", *named, *wanted, "--resolution", resolution, "-o", versions)
            uv("pip", "install", f"linewise[{','.join(extras)}] @ {source}", *wanted[:2], "--constraints", versions)
            interpreter = environment / ("Scripts" if os.name == "nt" else "bin") / "python"
            subprocess.run([interpreter, ROOT / "benchmarks" / "smoke.py", *extras], check=True)
        except subprocess.CalledProcessError:
            return False
    return True


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("pythons", nargs="*", default=[sys.executable], help="versions or paths")
    parser.add_argument("--resolutions", nargs="+", default=["lowest-direct", "highest"])
    given = parser.parse_args()
    os.environ.pop("PYTHONPATH", None)
    failures = 0
    with tempfile.TemporaryDirectory() as folder:
        clone = Path(folder, "clone")
        subprocess.run(["git", "clone", "--quiet", ROOT, clone], check=True)
        # The wheel is built from the source distribution, which tries that too.
        uv("build", clone, "--out-dir", folder)
        (wheel,) = Path(folder).glob("*.whl")
        cases = [(wheel.as_uri(), *case) for case in product([[], *([extra] for extra in EXTRAS)], given.resolutions)]
        cases += [(f"git+{clone.as_uri()}", extras, "highest") for extras in ([], EXTRAS)]
        for python, (source, extras, resolution) in product(given.pythons, cases):
            is_fine = works(python, source, extras, resolution)
            failures += not is_fine
            origin = "git" if source.startswith("git") else "wheel"
            print("ok    " if is_fine else "FAILED", python, origin, resolution, *extras or ["bare"], flush=True)
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
