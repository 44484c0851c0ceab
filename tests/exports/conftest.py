import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from support.exported import DuckDB, Postgres, SQLite


def postgres_programs():
    """The folder of PostgreSQL's server programs, which Debian keeps off the PATH."""
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=0
    )
    if not found:
        pytest.skip("PostgreSQL is not installed")
    return Path(found).resolve().parent


@pytest.fixture(scope="session")
def postgres():
    """A server of this test run's own, which listens only on a socket in a private folder."""
    programs = postgres_programs()
    psycopg = pytest.importorskip("psycopg")
    # The server refuses to run as root, and pytest's own folders are closed to other users.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(prefix="hornbeam-") as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [programs / program, "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "--no-sync", "--auth=trust", "--username=test", "-EUTF8", "--locale=C")
        settings = (
            f"-k {folder} -c listen_addresses= -c fsync=off -c jit=off -c timezone=Asia/Seoul"
        )
        run("pg_ctl", "start", "--wait", "--log=log", "-o", settings)
        try:
            with psycopg.connect(
                host=folder, user="test", dbname="postgres", autocommit=True
            ) as db:
                yield Postgres(db)
        finally:
            run("pg_ctl", "stop", "--mode=immediate")


@pytest.fixture(scope="session")
def duckdb():
    with pytest.importorskip("duckdb").connect() as connection:
        yield DuckDB(connection)


@pytest.fixture
def sqlite():
    database = SQLite()
    yield database
    database.connection.close()


@pytest.fixture(params=["sqlite", "duckdb", "postgres"])
def database(request):
    return request.getfixturevalue(request.param)
