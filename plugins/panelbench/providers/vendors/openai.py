"""OpenAI, and any server that is compatible with it."""

from panelbench.providers.formats.chat_completions import ChatCompletions
from panelbench.providers.formats.responses import Responses
from panelbench.providers.http.credentials import Access, get_variable
from panelbench.providers.provider import Provider
from panelbench_core.errors import SetupError
from panelbench_core.spec.policy import SeatOptions

_HEADER_VARIABLES = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}


class _OpenAIProvider(Provider):
    key_variable = "OPENAI_API_KEY"
    default_url = "https://api.openai.com/v1"
    url_variables = ("OPENAI_BASE_URL", "OPENAI_API_BASE")
    takes_base_url = True

    def headers(self, key: str) -> dict[str, str]:
        headers = super().headers(key)
        if self.access.key_variable == self.key_variable:  # Do not send these with a partner's separate key.
            for header, variable in _HEADER_VARIABLES.items():
                if value := get_variable(variable):
                    if not (value.isascii() and value.isprintable()):
                        raise SetupError(f"{variable} must be printable ASCII, since it is sent as a header")
                    headers[header] = value
        return headers


class OpenAI(_OpenAIProvider, ChatCompletions):
    def __init__(self, model: str, access: Access, options: SeatOptions) -> None:
        super().__init__(model, access, options)
        if access.is_vendor:
            self.cap_field = "max_completion_tokens"


class OpenAIResponses(_OpenAIProvider, Responses):
    pass
