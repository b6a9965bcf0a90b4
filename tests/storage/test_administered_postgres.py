"""PostgreSQL as administrators run it: with logical replication, and with more than one role."""

import re

import pytest

import worktray
from tests.formats import make
from tests.support.databases import query


def test_every_table_has_a_primary_key(postgres_url):
    keyless = """
        SELECT relname FROM pg_class WHERE relnamespace = 'worktray'::regnamespace AND relkind = 'r'
            AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = pg_class.oid AND indisprimary)
    """
    assert query(postgres_url, keyless) == []


def test_a_tray_is_made_and_used_under_a_publication_of_all_tables(cluster):
    query(url := cluster.new_database(), "CREATE PUBLICATION everything FOR ALL TABLES")
    with worktray.connect(url) as tray:
        queue = tray.create_queue("invoices")
        dependant = queue.add(after=queue.add())
        queue.take().succeed()
        assert dependant.refresh().status == "new"
        dependant.delete()
        assert queue.count() == 1


def test_a_refusal_that_waiting_cannot_mend_is_not_retried_as_an_outage(postgres_url):
    query(postgres_url, "CREATE PUBLICATION everything FOR ALL TABLES; ALTER TABLE queues REPLICA IDENTITY NOTHING")
    with worktray.connect(postgres_url) as tray, pytest.raises(worktray.Unavailable, match=r"^Cannot use .*replica"):
        tray.create_queue("invoices").pause()


@pytest.mark.parametrize("has_schema", [False, True])
def test_a_second_role_is_told_the_grants_that_it_needs(postgres_url, has_schema, key, tmp_path):
    role = f"Second-{has_schema}"
    query(postgres_url, f'CREATE USER "{role}"')
    if has_schema:
        query(postgres_url, f'GRANT USAGE ON SCHEMA worktray TO "{role}"')
    url = postgres_url.replace("//postgres@", f"//{role}@")
    with pytest.raises(worktray.InvalidInput) as error:
        worktray.connect(url)
    query(postgres_url, " ".join(re.findall(r"GRANT .*?;", str(error.value))))
    with worktray.connect(url) as tray:
        make.fill(tray)
        tray.backup(tmp_path / "backup.db")
        assert tray.queues()
