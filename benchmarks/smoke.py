"""Use an installed linewise once in every way. It needs nothing but the package, so that a missing dependency shows.

python benchmarks/smoke.py [core] [web] [dask] [sklearn]
"""

import json
import subprocess
import sys
import tempfile
import warnings
from contextlib import chdir
from importlib.util import find_spec
from pathlib import Path
from urllib.request import Request, urlopen

import numpy as np

import linewise as lw

FIXTURES = Path(__file__).resolve().parents[1] / "tests" / "fixtures"
COMMAND = str(Path(sys.executable).with_name("linewise"))
MODELS = [
    ("trial", "pressure ~ arm + age", {}),
    ("trial", "pressure ~ arm + age", {"method": "huber"}),
    ("trial", "pressure ~ arm + age", {"method": "quantile"}),
    ("trial", "pressure ~ arm + age + bmi", {"impute": 5}),
    ("trial", "event ~ arm + age", {"family": "binomial"}),
    ("trial", "event ~ arm + age", {"family": "binomial", "method": "firth"}),
    ("trial", "visits ~ arm + age", {"family": "poisson"}),
    ("trial", "visits ~ arm + age", {"family": "negative_binomial"}),
    ("growth", "weight ~ diet * week + (1 + week | animal)", {}),
    ("firms", "sales ~ adverts | firm + year", {"cluster": "firm"}),
    ("firms", "sales ~ adverts | firm | price ~ cost", {}),
    ("diabetes", "progression ~ .", {"method": "lasso"}),
    ("diabetes", "progression ~ .", {"method": "ridge"}),
    ("diabetes", "progression ~ age + bmi + bp", {"select": "bic"}),
    ("methods", "new ~ old", {"method": "deming"}),
    ("methods", "new ~ old", {"method": "passing_bablok"}),
    ("exercise", "lactate ~ watts + bend(watts)", {}),
]
# The slope of progression on bmi, as R gives it.
SLOPE = 10.233128


def require_slope(found):
    assert abs(found - SLOPE) < 1e-6, found


def command(*arguments, code=0):
    done = subprocess.run([COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=300)
    assert done.returncode == code and (code or not done.stderr), done.stderr
    return done.stdout + done.stderr


def core():
    for name, formula, options in MODELS:
        model = lw.fit(formula, lw.example(name), **options)
        assert str(model) and str(model.check()) and str(model.explain()) and model.table("latex")
        assert np.isfinite(model.predict(lw.example(name))["fit"].drop_nulls().to_numpy()).all()
        model.save("model.json")
        assert lw.load("model.json").coefficients.equals(model.coefficients), formula
    assert str(lw.explore(lw.example("trial"), by="arm"))
    assert str(lw.agreement(lw.example("methods"), "new", "old"))
    assert str(lw.calibrate("signal ~ conc", lw.example("standards"), y=[0.3]))
    for ending in ("html", "docx", "tex"):
        assert model.report(f"report.{ending}")[0].stat().st_size

    files = json.loads((FIXTURES / "files" / "cases.json").read_text(encoding="utf-8"))
    clean = lw.fit(files["formula"], FIXTURES / "files" / files["clean"]).stats.r_squared
    for case in files["cases"]:
        if case["expect"] == "same":
            assert np.isclose(lw.fit(files["formula"], FIXTURES / "files" / case["file"]).stats.r_squared, clean), case
    for name in ("marks.ods", "marks.xls", "marks.xlsb", "table.sas7bdat"):
        assert lw.explore(FIXTURES / "formats" / name, hidden_rows="keep" if "marks" in name else None).n

    fitted = json.loads(command("fit", lw.example("diabetes"), "progression ~ bmi", "--json"))
    require_slope(fitted["coefficients"][1]["estimate"])
    assert "glossary" in command("--help")
    assert command("glossary", "residual")
    if not find_spec("starlette"):
        assert "linewise[web]" in command("serve", code=2)


def web():
    with subprocess.Popen([COMMAND, "serve", "--no-browser"], stdout=subprocess.PIPE, text=True) as server:
        try:
            root, token = server.stdout.readline().split()[-1].split("?token=")

            def ask(route, body=None):
                request = Request(root + route, body and json.dumps(body).encode(), {"X-Linewise-Token": token})
                with urlopen(request, timeout=300) as answer:
                    return answer.read()

            assert b"page.js" in ask("") and ask("page.js") and ask("page.css")
            for example in json.loads(ask("api/state"))["examples"]:
                assert json.loads(ask("api/verdict", example))["overall"]
                for section in json.loads(ask("api/outline", example))["sections"]:
                    if section["open"] and section["tab"] == "answer":
                        blocks = json.loads(ask("api/section", {**example, "section": section["name"]}))["blocks"]
                        assert blocks and blocks[-1]["type"] != "Refusal", blocks
        finally:
            server.terminate()


def dask():
    import dask.dataframe
    from distributed import Client

    frame = dask.dataframe.read_csv(lw.example("diabetes"), assume_missing=True).repartition(npartitions=3)
    require_slope(lw.fit("progression ~ bmi", frame).coefficients["estimate"][1])
    with Client(n_workers=1, host="127.0.0.1", dashboard_address=None) as client:
        model = lw.fit("progression ~ bmi", lw.example("diabetes"), scheduler=client.scheduler.address)
        require_slope(model.coefficients["estimate"][1])


def sklearn():
    from linewise.sklearn import Lasso, LinearRegression, Ridge, StandardizedLasso

    table = np.genfromtxt(lw.example("diabetes"), delimiter=",", names=True)
    X, y = table["bmi"][:, None], table["progression"]
    require_slope(LinearRegression().fit(X, y).coef_[0])
    for estimator in (Lasso(), Ridge(), StandardizedLasso()):
        assert estimator.fit(X, y).score(X, y) > 0.3


if __name__ == "__main__":
    # A library's notice that it will break us is worth hearing now.
    warnings.filterwarnings("error", module="linewise")
    warnings.simplefilter("ignore", lw.LimitsWarning)
    warnings.simplefilter("ignore", lw.ReadingWarning)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for part in sys.argv[1:] or ["core"]:
            {"core": core, "web": web, "dask": dask, "sklearn": sklearn}[part]()
