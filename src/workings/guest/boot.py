"""The script that starts a guest: `python boot.py MODULE SETTINGS_AS_JSON`.

It makes `workings.guest` importable and nothing else of the project, wherever that is installed.
"""

import importlib
import json
import site
import sys
from importlib.util import module_from_spec, spec_from_file_location
from types import ModuleType


def main() -> None:
    module, settings = sys.argv[1], json.loads(sys.argv[2])
    sys.argv[:] = ["program"]
    sys.path.extend(settings.pop("packages", ()))
    site.setquit()

    spec = spec_from_file_location("workings.guest", __file__.replace("boot.py", "__init__.py"))
    assert spec is not None
    project, guest = ModuleType("workings"), module_from_spec(spec)
    vars(project).update(__path__=[], guest=guest)
    sys.modules.update({"workings": project, "workings.guest": guest})
    importlib.import_module(f"workings.guest.{module}").main(**settings)


if __name__ == "__main__":
    main()
