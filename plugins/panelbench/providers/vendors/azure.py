"""Azure OpenAI, with the variables that its SDK reads."""

from yarl import URL

from panelbench.providers.formats.chat_completions import ChatCompletions
from panelbench.providers.formats.responses import Responses
from panelbench.providers.http.credentials import Access, get_variable
from panelbench.providers.provider import Provider
from panelbench_core.spec.policy import SeatOptions

_V1_VERSIONS = ("v1", "preview", "latest")


class _AzureProvider(Provider):
    key_variable = "AZURE_OPENAI_API_KEY"
    token_variable = "AZURE_OPENAI_AD_TOKEN"
    url_variables = ("AZURE_OPENAI_ENDPOINT",)

    def __init__(self, model: str, access: Access, options: SeatOptions) -> None:
        super().__init__(model, access, options)
        # The portal shows a deployment's complete URL, which users paste.
        self._root_path, _, api_path = f"{access.base.path}/".partition("/openai/")
        version = get_variable("OPENAI_API_VERSION", "AZURE_OPENAI_API_VERSION") or access.base.query.get("api-version")
        self.dated_version = None if api_path.startswith("v1/") or version in _V1_VERSIONS else version
        """None selects the v1 API, which takes no version."""

    def headers(self, key: str) -> dict[str, str]:
        return {"api-key": key} if key and not self.access.is_token else super().headers(key)

    def url(self) -> URL:
        path = self._get_dated_path() if self.dated_version else f"v1/{self.path}"
        url = self.access.base.with_path(f"{self._root_path.rstrip('/')}/openai/{path}", keep_query=True)
        return url.update_query({"api-version": self.dated_version}) if self.dated_version else url

    def _get_dated_path(self) -> str:
        return self.path


class Azure(_AzureProvider, ChatCompletions):
    def __init__(self, model: str, access: Access, options: SeatOptions) -> None:
        super().__init__(model, access, options)
        if self.dated_version is None or self.dated_version >= "2024-09":  # Earlier versions reject the field.
            self.cap_field = "max_completion_tokens"

    def _get_dated_path(self) -> str:
        return f"deployments/{self.model}/{self.path}"


class AzureResponses(_AzureProvider, Responses):
    pass
