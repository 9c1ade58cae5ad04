import pytest
from ray.exceptions import RayTaskError

from actors.calls import explained
from cypherfix_core.errors import CypherFixError


def test_error_inside_a_task_group_is_named():
    group = ExceptionGroup("outer", [ExceptionGroup("inner", [KeyError("branch")])])
    with pytest.raises(CypherFixError, match="KeyError: 'branch'"), explained("the campaign"):
        raise RayTaskError("run", "", group)
