import ast

import pytest

from tests.promises.mutations import MUTATIONS, PROJECT


@pytest.mark.parametrize("mutation", MUTATIONS, ids=lambda each: each.what)
def test_still_finds_what_it_removes(mutation):
    source = mutation.path_in(PROJECT).read_text()
    assert ast.dump(ast.parse(mutation.change(source))) != ast.dump(ast.parse(source))
