"""`azure/DEPLOYMENT`: Azure OpenAI, through its v1 API."""

import os
import re
from collections.abc import Callable

from ctx_pipeline.errors import BadInputError
from ctx_pipeline.llm.backends.openai import OpenAI
from ctx_pipeline.llm.settings import ModelSettings


class Azure(OpenAI):
    """With no deployment in its name, it takes the one in AZURE_DEPLOYMENT_NAME."""

    default_url = None
    url_variable = "AZURE_OPENAI_ENDPOINT"
    key_variables = ("AZURE_OPENAI_KEY", "AZURE_OPENAI_API_KEY")

    def __init__(self, model: str, settings: ModelSettings, note: Callable[[str], None]) -> None:
        deployment = model or os.environ.get("AZURE_DEPLOYMENT_NAME", "").strip()
        if not deployment:
            raise BadInputError("Write azure/DEPLOYMENT, or set AZURE_DEPLOYMENT_NAME.")
        super().__init__(deployment, settings, note)
        # The portal also offers the URL of one deployment, with its path and API version.
        resource = re.sub(r"(?<!/)/openai([/?].*)?$", "", self.url).rstrip("/")
        self.url = f"{resource}/openai/v1/"
