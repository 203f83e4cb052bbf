"""Models in users' own files."""

from ils_agents.model import Model
from ils_gym import user_code


def import_model(reference: str) -> type[Model]:
    """The model at "FILE.py:Class". The class may be left out where the file has only one."""
    model: type[Model] = user_code.load(reference, "model", _is_model)
    return model


def _is_model(value: object) -> bool:
    return isinstance(value, type) and issubclass(value, Model)


def describe(error: BaseException) -> str:
    """An error in words, with the line of the user's model that it came from."""
    return user_code.describe(error, Model)
