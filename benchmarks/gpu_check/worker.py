"""A step's own process: `python -m benchmarks.gpu_check.worker REQUEST ANSWER_FILE`."""

import faulthandler
import json
import pkgutil
import sys
import traceback
from pathlib import Path
from typing import Any

from benchmarks.gpu_check.context import Context


def answer(request: dict[str, Any]) -> dict[str, Any]:
    """Returns the step's `figures`, or its `error`."""
    try:
        function = pkgutil.resolve_name(request["function"])
        return {"figures": function(Context(**request["context"]), *request["arguments"])}
    except Exception as error:
        traceback.print_exc()
        return {"error": f"{type(error).__name__}: {error!s:.500}"}


if __name__ == "__main__":
    faulthandler.enable()
    Path(sys.argv[2]).write_text(json.dumps(answer(json.loads(sys.argv[1]))))
