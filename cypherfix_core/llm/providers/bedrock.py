"""Amazon Bedrock, by ConverseStream."""

from typing import Any

import boto3
from anyio import to_thread
from botocore import UNSIGNED
from botocore.config import Config
from pydantic_ai.models.bedrock import BedrockConverseModel
from pydantic_ai.providers.bedrock import BedrockProvider

from cypherfix_core.llm.providers import CONNECT_SECONDS, MOST_CONNECTIONS, Connection
from cypherfix_core.llm.routes import ModelConfig


def connect(config: ModelConfig, idle_seconds: float) -> Connection:
    """boto3 is given its credentials or told to use none, so it never goes looking for any."""
    given = config.credentials
    client = boto3.Session().client(
        "bedrock-runtime",
        region_name=given.aws_region,
        endpoint_url=given.base_url,
        aws_access_key_id=given.aws_access_key_id,
        aws_secret_access_key=given.aws_secret_access_key,
        aws_session_token=given.aws_session_token,
        config=Config(
            signature_version=UNSIGNED if given.api_key else "v4",
            defaults_mode="standard",  # "auto", in the user's files, asks the metadata address
            retries={"total_max_attempts": 1},
            connect_timeout=CONNECT_SECONDS,
            read_timeout=idle_seconds,
            max_pool_connections=MOST_CONNECTIONS,
            parameter_validation=False,  # it walks every old turn on every call
        ),
    )

    def add_token(request: Any, **_: object) -> None:
        request.headers["Authorization"] = f"Bearer {given.api_key}"

    if given.api_key:
        client.meta.events.register("request-created", add_token)
    model = BedrockConverseModel(config.model, provider=BedrockProvider(bedrock_client=client))
    return model, lambda: to_thread.run_sync(client.close)
