"""What a timing was measured on."""

import platform
import re
from contextlib import suppress
from pathlib import Path

from flipsets.batch.output.manifest import library_versions
from flipsets.processes import all_cores


def machine() -> dict[str, str]:
    processor = platform.processor() or platform.machine()
    with suppress(OSError, IndexError):
        processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0]
    return {
        "processor": processor,
        "cores": str(all_cores()),
        "system": f"{platform.system()} {platform.machine()}",
        "python": platform.python_version(),
        **library_versions(),
    }
