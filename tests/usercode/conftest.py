import json
import shutil
from pathlib import Path
from textwrap import dedent

import pytest
import tomli_w

from jobs.ledger import registration
from jobs.queueing import inline
from kernel import consent
from tests.samples import sample_spec


@pytest.fixture
def write():
    """Writes files into the test's folder. One that is given as a dict is a spec, over the sample's settings."""

    def files(contents):
        for name, content in contents.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            is_spec = isinstance(content, dict)
            Path(name).write_text(tomli_w.dumps(sample_spec(**content)) if is_spec else dedent(content))

    return files


@pytest.fixture
def run(db, kg):
    """Runs a spec file or an id in this process, and returns `kg exp show --json`."""

    def shown(name):
        experiment = registration.register_named(db, name).id
        assert inline.run(db, experiment).state == "done"
        return json.loads(kg("exp", "show", experiment, "--json").out)

    return shown


@pytest.fixture
def become_another_user():
    return lambda: shutil.rmtree(consent.folder().parent)
