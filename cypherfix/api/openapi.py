"""Prints the API's description, from which the web app's types are made."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

from cypherfix.api.app import create_app
from cypherfix_core.home import Home

if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        print(json.dumps(create_app(Home.at(Path(folder))).openapi()))
