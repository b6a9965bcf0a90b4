from pathlib import Path

from psycopg.conninfo import conninfo_to_dict

from worktray.runner.connection import absolute_url


def test_the_files_that_a_postgresql_url_names_become_absolute():
    url = absolute_url("postgresql://db/work?sslrootcert=system&sslkey=my%20keys/a.key&application_name=a.key")
    options = conninfo_to_dict(url)
    assert options["sslkey"] == str(Path("my keys/a.key").absolute())
    assert (options["sslrootcert"], options["application_name"]) == ("system", "a.key")
