from http import HTTPStatus


class Refusal(Exception):
    """Why a participant's request was not carried out, in words for that participant."""

    def __init__(self, message: str, status: HTTPStatus = HTTPStatus.CONFLICT) -> None:
        super().__init__(message)
        self.status = status
