import subprocess
import sys

import pytest

from tests.support.homes import nightfill, write_home


def test_help_loads_no_heavy_library():
    script = "import sys, nightfill.cli as cli; cli.build_app(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"airflow", "numpy", "pandas", "pyspark", "sqlalchemy"} & set(loaded)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run --date 03/06/2024", "expected a date such as"),
        ("run --date 9999-12-31", "expected a year"),
        ("job ingest --run nothing", 'no run "nothing"'),
        ("replay --date 2024-06-03", "nightfill backfill --from 2024-06-03"),
        ("backfill --from 2024-06-03 --to 2024-06-01", "is after"),
        ("backfill --from 1990-01-01 --to 2024-06-01", "at most 1,100"),
        ("backfill --from 2024-06-01 --to 2199-01-01", "in the future"),
    ],
)
def test_a_mistake_in_a_command_is_exit_2_without_a_traceback(tmp_path, arguments, message):
    result = nightfill(*arguments.split(), "--home", write_home(tmp_path).path)
    assert (result.returncode, "Traceback" in result.stderr) == (2, False)
    assert message in result.stderr


@pytest.mark.parametrize("name", ["run", "airflow"])
def test_a_folder_that_is_no_home_is_left_as_it_was(tmp_path, name):
    result = nightfill(name, cwd=tmp_path)
    assert (result.returncode, list(tmp_path.iterdir())) == (2, [])
    assert "nightfill init" in result.stderr


def test_a_job_refuses_to_run_ahead_of_those_that_it_needs(tmp_path):
    run_id = nightfill("start", "--home", write_home(tmp_path).path).stdout.strip()
    result = nightfill("job", "publish", "--run", run_id, env={"NIGHTFILL_HOME": str(tmp_path)})
    assert result.returncode == 2
    assert "first: ingest" in result.stderr
    assert not (tmp_path / "outputs").exists()
