"""Start the helper from the modules that arrive on standard input, so that nothing is written to disk."""

import importlib.machinery
import importlib.util
import json
import sys


def main() -> None:
    # Under -c the working directory comes first, and a user's "queue.py" would shadow the real one.
    sys.path[:] = [entry for entry in sys.path if entry]
    for name, source in json.load(sys.stdin):
        module = sys.modules[name] = importlib.util.module_from_spec(importlib.machinery.ModuleSpec(name, None))
        exec(compile(source, f"<{name}.py>", "exec"), module.__dict__)
    sys.modules["allcheck_server"].serve()


if __name__ == "__main__":
    main()
