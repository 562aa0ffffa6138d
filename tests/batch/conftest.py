import pytest

from tests.batch.cases import write_case


@pytest.fixture(scope="session")
def case(tmp_path_factory):
    """The problem and the path of its applicants."""
    return write_case(tmp_path_factory.mktemp("case"))


@pytest.fixture
def problem(case):
    return case[0]
