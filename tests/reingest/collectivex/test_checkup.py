import psycopg
import pytest

from reingest.collectivex.access import Access
from reingest.collectivex.checkup import check_database
from reingest.errors import BadInput

pytest_plugins = ["tests.collectivex"]


def test_no_database_is_no_fault():
    assert check_database(Access()).startswith("no database is set")


@pytest.mark.slow
def test_looks_at_the_schema_and_creates_nothing(postgres_url):
    access = Access(collectivex_database_url=postgres_url)
    assert check_database(access).id == "cache-not-purged"
    with psycopg.connect(postgres_url) as database:
        database.execute("create table of_another_app (id int)")
    with pytest.raises(BadInput, match="the table cx_runs is missing"):
        check_database(access)
